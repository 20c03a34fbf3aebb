package scenarios

import "github.com/saltup/saltup/internal/lab"

// packageFaults leave the daemons running. What stops is the package manager, and with it every upgrade and pkg state.
func packageFaults() []fault {
	const unfinished = "repository not-installed configuration service"
	return []fault{
		{
			// dpkg is killed as it starts the package's postinst.
			name: "half-configured", on: onDebs,
			put: `cd /tmp; apt-get download salt-minion=$release; dpkg --unpack salt-minion_$release*.deb
				postinst=/var/lib/dpkg/info/salt-minion.postinst
				sed -i '1a kill -9 $PPID; exit' $postinst; dpkg --configure salt-minion || :; sed -i 2d $postinst`,
			undo:  `dpkg --configure -a`,
			proof: `apt-get install --yes salt-minion`,
			kinds: unfinished, names: `salt-minion`, fixable: true,
		},
		{
			name: "half-upgraded", on: onDebs, skip: withTwoReleases(lab.Deb),
			put: `cd /tmp; apt-get download salt-minion=$release salt-minion=$other_release
				dpkg --unpack salt-minion_$other_release*.deb`,
			undo:  `dpkg --install /tmp/salt-minion_$release*.deb`,
			proof: `apt-get check`,
			kinds: unfinished, names: `salt-(minion|common)`,
		},
		{
			name: "postinst-fails-on-a-file-that-does-not-compile", on: onDebs,
			put:   `echo 'print "patched"' >$site/salt/modules/site_patch.py; ! apt-get install --yes --reinstall salt-common`,
			undo:  `rm -f $site/salt/modules/site_patch.py; dpkg --configure -a`,
			proof: `dpkg --configure -a`,
			kinds: unfinished + " incompatible-dependency", names: `site_patch\.py`,
		},
		{
			// The pin holds salt-minion at the oldest release, while salt-common follows the newest.
			name: "pin-on-salt-minion-alone", on: onDebs, skip: withTwoReleases(lab.Deb),
			put: `keep /etc/apt/preferences.d; oldest=$(printf '%s\n' $release $other_release | sort -V | head -n 1)
				write /etc/apt/preferences.d/salt-pin-1001 'Package: salt-minion' "Pin: version $oldest" 'Pin-Priority: 1001'`,
			proof: `apt-get install --simulate --no-remove --allow-downgrades --reinstall salt-minion salt-common salt-master`,
			kinds: "repository", names: `/etc/apt/preferences\.d/salt-pin-1001`, partly: true,
		},
		{
			name: "mirror-key-no-longer-fits", on: onDebs,
			put: `keep /etc/apt/keyrings
				cp /usr/share/keyrings/debian-archive-bookworm-stable.gpg /etc/apt/keyrings/salt-archive-keyring.pgp`,
			proof: `apt-get update --error-on=any`,
			kinds: "repository", names: `salt-archive-keyring\.pgp`, partly: true,
		},
		{
			// rpm was stopped after it had entered the new version, and before it had removed the old one.
			name: "two-versions-in-the-rpm-database", on: onRPMs, skip: withTwoReleases(lab.RPM), spoils: true,
			put: `dnf --assumeyes --setopt '*.includepkgs=' --downloadonly --downloaddir /tmp/rpms \
					--allowerasing install salt-minion-$other_release
				rpm --install --justdb --force --nodeps /tmp/rpms/salt-minion-*.rpm /tmp/rpms/salt-[0-9]*.rpm`,
			// This shows that the printed commands mend it.
			undo: `saltup doctor --json | python3 -c 'import json, sys; print(*json.load(sys.stdin)["findings"][0]["commands"], sep="\n")' |
					sed 's/^dnf/& --assumeyes/' >/tmp/commands; sh -e /tmp/commands; dnf check --duplicates; salt-call --local test.ping`,
			proof: `dnf check --duplicates`,
			kinds: unfinished, names: `salt`,
		},
	}
}

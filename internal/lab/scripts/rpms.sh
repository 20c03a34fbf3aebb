#!/bin/sh
# Makes the signed rpm repository, of the healthy releases, and the one that
# stands for the distribution's own. As upstream's do, the packages start nothing.
# shellcheck source-path=SCRIPTDIR source=common.sh
. /lab/scripts/common.sh

# build REPO NAME VERSION STAGE HEADER
build() {
	{
		printf 'Name: %s\nVersion: %s\nRelease: 0\nLicense: MIT\nAutoReqProv: no\n%s\n' "$2" "$3" "$5"
		printf "Summary: Stand-in for saltup's tests\n%%description\n%%install\ncp -al %s/. %%{buildroot}\n" "$4"
		[ "$2" != salt ] || printf '%%pre\nid salt >/dev/null 2>&1 || useradd --system salt\n'
		[ ! -d "$4/usr/lib/systemd" ] ||
			printf '%%preun\n[ "%s" != 0 ] || systemctl disable --now %s || :\n' "\$1" "$2"
		echo %files
		(cd "$4" && find . -path ./opt/saltstack/salt -prune -printf '/%P\n' -o -path './etc/*' -type f -printf '%%config(noreplace) /%P\n' -o ! -type d -printf '/%P\n')
	} >"$work/$2.spec"
	rpmbuild --quiet -bb -D "_topdir $work/rpmbuild" -D "_rpmdir $1" -D '_binary_payload w1.zstdio' \
		-D '__os_install_post %nil' -D '_build_id_links none' -D '__spec_install_post %nil' "$work/$2.spec"
}

repo=$out/mirror/artifactory/saltproject-rpm
for version in $latest $older $oldline; do
	for part in common $daemons; do
		stage_package "$work/rpm-$part-$version" "$version" "$part"
		if [ "$part" = common ]; then
			build "$repo" salt "$version" "$work/rpm-$part-$version" ''
		else
			build "$repo" "salt-$part" "$version" "$work/rpm-$part-$version" "Requires: salt = $version-0"
		fi
	done
done
index_rpms "$repo"

# One empty package provides all that Salt's own rpms require of the system.
mkdir "$work/empty"
build "$out/mirror/baseos" bash 5 "$work/empty" \
	'Provides: /bin/sh /bin/bash /usr/sbin/groupadd /usr/sbin/useradd /usr/sbin/usermod dmidecode openssl pciutils which'
createrepo_c --quiet "$out/mirror/baseos"

#!/bin/sh
# Makes the signed rpm repository, of the releases that start, and the one that
# stands for the distribution's own. As upstream's do, the packages start nothing.
# shellcheck source-path=SCRIPTDIR source=common.sh
. /lab/scripts/common.sh

# scriptlets NAME prints a package's scripts. As in upstream's, an upgrade stops the minion
# before any file changes, and starts it again when the whole transaction is over.
scriptlets() {
	case $1 in
	bash) return ;;
	salt)
		cat <<-SPEC
			%pre
			$(add_user_script)
			%preun
			[ \$1 != 0 ] || $(remove_bytecode_script)
			%posttrans
			$(compile_script)
		SPEC
		return
		;;
	salt-minion)
		cat <<-'SPEC'
			%pre
			if [ $1 -gt 1 ] && systemctl --quiet is-active salt-minion 2>/dev/null; then
			touch /run/salt-minion.was-running
			systemctl stop salt-minion || :
			fi
			%posttrans
			[ -e /var/log/salt/minion ] || install -m 640 /dev/null /var/log/salt/minion
			if [ -e /run/salt-minion.was-running ]; then
			rm /run/salt-minion.was-running
			systemctl start salt-minion || :
			fi
		SPEC
		;;
	salt-master) printf '%%posttrans\n%s\n' "$(give_to_salt_script master)" ;;
	esac
	cat <<-SPEC
		%preun
		[ \$1 != 0 ] || systemctl disable --now $1 2>/dev/null || :
		%postun
		systemctl daemon-reload 2>/dev/null || :
		[ \$1 = 0 ] || systemctl try-restart $1 2>/dev/null || :
	SPEC
}

# files lists the current directory for %files. Only root may read the configuration, and rpm keeps an edited one as .rpmsave.
files() {
	find . -path ./opt/saltstack/salt -prune -printf '/%P\n' \
		-o -path './etc/*' -type f -printf '%%config(noreplace) %%attr(640,root,root) /%P\n' \
		-o -type d -empty ! -name bin ! -name . -printf '%%dir /%P\n' \
		-o ! -type d -printf '/%P\n'
}

# build REPO NAME VERSION STAGE HEADER
build() {
	{
		printf 'Name: %s\nVersion: %s\nRelease: 0\nLicense: MIT\nAutoReqProv: no\n%s\n' "$2" "$3" "$5"
		printf "Summary: Stand-in for saltup's tests\n%%description\n%%install\ncp -al %s/. %%{buildroot}\n" "$4"
		scriptlets "$2"
		echo %files
		(cd "$4" && files)
	} >"$work/$2.spec"
	rpmbuild --quiet -bb -D "_topdir $work/rpmbuild" -D "_rpmdir $1" -D '_binary_payload w1.zstdio' \
		-D '__os_install_post %nil' -D '_build_id_links none' -D '__spec_install_post %nil' "$work/$2.spec"
}

repo=$out/mirror/artifactory/saltproject-rpm
for version in $latest $older $oldline $nosignin; do
	for part in common $daemons; do
		stage_package "$work/rpm-$part-$version" "$version" "$part"
		[ "$part" != minion ] || link_programs "$work/rpm-$part-$version" salt-call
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

#!/bin/sh
# Makes the signed apt repository. As upstream's do, the packages start their daemons.
# shellcheck source-path=SCRIPTDIR source=common.sh
. /lab/scripts/common.sh

arch=$(dpkg --print-architecture)
repo=$out/mirror/artifactory/saltproject-deb
mkdir -p "$repo/pool"

# hook NAME writes a maintainer script of $stage from standard input.
hook() {
	{ printf '#!/bin/sh\nset -e\n' && cat; } | install /dev/stdin "$stage/DEBIAN/$1"
}

# daemon_hooks UNIT ROLE does what debhelper adds to upstream's scripts. A unit that was disabled stays disabled.
daemon_hooks() {
	hook postinst <<-HOOK
		if [ -z "\$2" ]; then
			$(case $2 in master | minion) give_to_salt_script "$2" ;; *) echo : ;; esac)
		fi
		if deb-systemd-helper --quiet was-enabled $1.service; then
			deb-systemd-helper enable $1.service
		else
			deb-systemd-helper update-state $1.service
		fi
		[ -d /run/systemd/system ] || exit 0
		systemctl daemon-reload
		if [ -z "\$2" ]; then action=start; else action=restart; fi
		deb-systemd-invoke \$action $1.service || true
	HOOK
	hook prerm <<-HOOK
		[ "\$1" != remove ] || [ ! -d /run/systemd/system ] || deb-systemd-invoke stop $1.service
	HOOK
	hook postrm <<-HOOK
		[ "\$1" != purge ] || deb-systemd-helper purge $1.service
		[ ! -d /run/systemd/system ] || systemctl daemon-reload
	HOOK
}

for release in $versions; do
	[ "$release" != "$oldprotocol" ] || continue
	version=$(package_version "$release")
	for part in common $daemons cloud ssh; do
		stage=$work/deb-$part-$release
		stage_package "$stage" "$release" "$part"
		mkdir "$stage/DEBIAN"
		case $part in
		common) depends=libzmq5 ;;
		syndic | api | cloud) depends="salt-master (= $version)" ;;
		*) depends="salt-common (= $version)" ;;
		esac
		cat >"$stage/DEBIAN/control" <<-CONTROL
			Package: salt-$part
			Version: $version
			Architecture: $arch
			Depends: $depends
			Maintainer: saltup's lab
			Description: stand-in for Salt, for saltup's tests
		CONTROL
		(cd "$stage" && find . -path './etc/*' -type f -printf '/%P\n') >"$stage/DEBIAN/conffiles"
		if [ "$part" = common ]; then
			link_programs "$stage" salt-call
			add_user_script | hook preinst
			compile_script | hook postinst
			remove_bytecode_script | hook prerm
		elif is_daemon "$part"; then
			daemon_hooks "salt-$part" "$part"
			mkdir "$stage/lib"
			mv "$stage/usr/lib/systemd" "$stage/lib"
			rmdir "$stage/usr/lib"
		fi
		dpkg-deb --root-owner-group -Zzstd -z1 --build "$stage" "$repo/pool" >/dev/null
	done
done

index_debs "$repo"

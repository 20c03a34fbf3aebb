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

daemon_hooks() {
	hook postinst <<-HOOK
		deb-systemd-helper enable $1.service
		[ -d /run/systemd/system ] || exit 0
		systemctl daemon-reload
		deb-systemd-invoke restart $1.service || true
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
		[ ! -f "$stage/etc/salt/$part" ] || echo "/etc/salt/$part" >"$stage/DEBIAN/conffiles"
		if [ "$part" = common ]; then
			echo 'id salt >/dev/null 2>&1 || useradd --system --shell /usr/sbin/nologin salt' | hook preinst
			echo 'find /opt/saltstack/salt -name __pycache__ -prune -exec rm -r {} +' | hook prerm
		elif is_daemon "$part"; then
			daemon_hooks "salt-$part"
		fi
		dpkg-deb --root-owner-group -Zzstd -z1 --build "$stage" "$repo/pool" >/dev/null
	done
done

index_debs "$repo"

#!/bin/sh
# Usage: flavour.sh builder|debian|devuan|arch|rhel|suse
# Runs in a root that is about to boot, and makes it pass for that distribution.
set -eu

# release LINE... replaces os-release.
release() {
	printf '%s\n' "$@" >/usr/lib/os-release
	rm -r /etc/debian_version /etc/apt /var/lib/dpkg/status
	rm /usr/bin/apt* /usr/bin/dpkg*
}

case $1 in
builder) ;;
debian)
	rm /usr/bin/pacman* /usr/bin/dnf* /usr/bin/rpm* /usr/bin/zypper
	;;
devuan)
	printf '%s\n' 'NAME="Devuan GNU/Linux"' 'PRETTY_NAME="Devuan GNU/Linux 5"' ID=devuan ID_LIKE=debian VERSION_ID=5 >/usr/lib/os-release
	rm -r /usr/bin/pacman* /usr/bin/dnf* /usr/bin/rpm* /usr/bin/zypper /usr/bin/systemctl /usr/bin/systemd-* /usr/bin/journalctl /etc/systemd
	for deb in /srv/openrc/*.deb; do
		# Unlike dpkg-deb, tar can leave /lib and /sbin as the links that they are.
		dpkg-deb --fsys-tarfile "$deb" | tar -x --keep-directory-symlink -C /
	done
	mkdir -p /etc/runlevels/default /etc/runlevels/boot /etc/runlevels/sysinit /run/openrc
	touch /etc/insserv.conf
	# With this clean-up, stopping a service kills all that is left in its cgroup, as systemd does.
	printf '%s\n' rc_cgroup_mode=unified rc_cgroup_cleanup=YES rc_send_sigkill=YES rc_timeout_stopsec=1 >>/etc/rc.conf
	;;
arch)
	release 'NAME="Arch Linux"' 'PRETTY_NAME="Arch Linux"' ID=arch BUILD_ID=rolling
	rm /usr/bin/dnf* /usr/bin/rpm* /usr/bin/zypper /usr/bin/certbot /usr/bin/yamllint /usr/bin/ansible*
	printf '[options]\nArchitecture = auto\nSigLevel = Never\n' >/etc/pacman.conf
	for repo in core salt; do
		printf '\n[%s]\nServer = file:///lab/mirror/arch/%s\n' $repo $repo >>/etc/pacman.conf
	done
	mkdir -p /var/lib/pacman /var/cache/pacman/pkg
	pacman -Sy --noconfirm --overwrite '*' python python-pip >/dev/null
	;;
rhel)
	release 'NAME="Rocky Linux"' 'PRETTY_NAME="Rocky Linux 9.4"' ID=rocky 'ID_LIKE="rhel centos fedora"' VERSION_ID=9.4
	rm /usr/bin/pacman* /usr/bin/zypper /usr/lib/python3.11/EXTERNALLY-MANAGED
	mkdir -p /etc/dnf/vars /etc/rpm /etc/yum.repos.d
	echo 9 >/etc/dnf/vars/releasever
	echo '%_dbpath /var/lib/rpm' >/etc/rpm/macros
	printf '[baseos]\nname=baseos\nbaseurl=file:///lab/mirror/baseos\ngpgcheck=0\n' >/etc/yum.repos.d/baseos.repo
	;;
suse)
	release 'NAME="openSUSE Leap"' 'PRETTY_NAME="openSUSE Leap 15.6"' ID=opensuse-leap 'ID_LIKE="suse opensuse"' VERSION_ID=15.6
	rm /usr/bin/pacman* /usr/bin/dnf* /usr/lib/python3.11/EXTERNALLY-MANAGED
	mkdir -p /etc/rpm /etc/zypp/repos.d
	echo '%_dbpath /var/lib/rpm' >/etc/rpm/macros
	printf '[oss]\nname=oss\nbaseurl=file:///lab/mirror/baseos\ngpgcheck=0\nautorefresh=1\n' >/etc/zypp/repos.d/oss.repo
	;;
*)
	echo "no such flavour: $1" >&2
	exit 1
	;;
esac

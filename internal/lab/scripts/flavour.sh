#!/bin/sh
# Usage: flavour.sh builder|debian|arch|rhel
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
	rm /usr/bin/pacman* /usr/bin/dnf* /usr/bin/rpm*
	;;
arch)
	release 'NAME="Arch Linux"' 'PRETTY_NAME="Arch Linux"' ID=arch BUILD_ID=rolling
	rm /usr/bin/dnf* /usr/bin/rpm* /usr/bin/certbot /usr/bin/yamllint /usr/bin/ansible*
	printf '[options]\nArchitecture = auto\nSigLevel = Never\n' >/etc/pacman.conf
	for repo in core salt; do
		printf '\n[%s]\nServer = file:///lab/mirror/arch/%s\n' $repo $repo >>/etc/pacman.conf
	done
	mkdir -p /var/lib/pacman /var/cache/pacman/pkg
	pacman -Sy --noconfirm --overwrite '*' python python-pip >/dev/null
	;;
rhel)
	release 'NAME="Rocky Linux"' 'PRETTY_NAME="Rocky Linux 9.4"' ID=rocky 'ID_LIKE="rhel centos fedora"' VERSION_ID=9.4
	rm /usr/bin/pacman* /usr/lib/python3.11/EXTERNALLY-MANAGED
	mkdir -p /etc/dnf/vars /etc/rpm /etc/yum.repos.d
	echo 9 >/etc/dnf/vars/releasever
	echo '%_dbpath /var/lib/rpm' >/etc/rpm/macros
	printf '[baseos]\nname=baseos\nbaseurl=file:///lab/mirror/baseos\ngpgcheck=0\n' >/etc/yum.repos.d/baseos.repo
	;;
*)
	echo "no such flavour: $1" >&2
	exit 1
	;;
esac

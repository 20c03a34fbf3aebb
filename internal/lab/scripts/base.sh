#!/bin/sh
# Usage: base.sh DIR
# Builds in DIR the Debian 12 root that every flavour of the lab starts from.
# This is the only part of the lab that needs the network.
set -eu
root=$1

# shellcheck disable=SC2016 # apt expands $(REPO_URI).
mirror=${SALTUP_LAB_DEBIAN:-$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | head -n 1)}

system=systemd,systemd-sysv,dbus,procps,iproute2,ca-certificates,openssl,sudo,openssh-server,openssh-client
tools=curl,wget,busybox,xz-utils,tmux,tcsh,git,less,gpg,gpg-agent,apt-utils
managers=pacman-package-manager,dnf,zypper,rpm,createrepo-c
python=python3,python3-venv,python3-pip,libzmq5,certbot,yamllint,ansible-core
# Offered by the root's own apt repository, but not installed.
offered='python3-tornado python3-zmq python3-msgpack python3-psutil python3-pycryptodome python3-pymysql python3-py'
# Only the flavour that boots with OpenRC unpacks these. Installed, they would change what Debian's packages do with their services.
openrc='openrc libeinfo1 librc1'

# The hooks get the root as $1. The last ones keep the Python packages' own
# archives as a local repository, so that apt can reinstall them offline.
# shellcheck disable=SC2016
mmdebstrap --variant=apt --include="$system,$tools,$managers,$python" \
	--dpkgopt=force-unsafe-io \
	--dpkgopt='path-exclude=/usr/share/doc/*' \
	--dpkgopt='path-exclude=/usr/share/man/man*/*' \
	--dpkgopt='path-exclude=/usr/share/locale/*' \
	--aptopt='APT::Keep-Downloaded-Packages "true"' \
	--customize-hook="APT_CONFIG=\$MMDEBSTRAP_APT_CONFIG apt-get --yes --download-only install $offered" \
	--customize-hook="mkdir \"\$1/srv/openrc\" && cd \"\$1/srv/openrc\" && APT_CONFIG=\$MMDEBSTRAP_APT_CONFIG apt-get download $openrc" \
	--customize-hook='mkdir "$1/srv/debian" && cd "$1/var/cache/apt/archives" &&
		mv python3*.deb certbot_*.deb yamllint_*.deb ansible-core_*.deb "$1/srv/debian"' \
	--customize-hook='chroot "$1" sh -c "cd /srv/debian && apt-ftparchive packages . >Packages && apt-ftparchive release . >../Release && mv ../Release ."' \
	bookworm "$root" ${mirror:+"$mirror"}

echo 'deb [trusted=yes] file:/srv/debian ./' >"$root/etc/apt/sources.list"
echo 'nameserver 127.0.0.1' >"$root/etc/resolv.conf"
chroot "$root" sh -eu <<'INSIDE'
apt-get -qq update
# Timers would take apt's locks in the middle of a test.
rm -f /etc/systemd/system/timers.target.wants/* /etc/systemd/system/getty.target.wants/*
systemctl --quiet disable ssh e2scrub_reap
useradd --create-home --shell /bin/bash user
INSIDE

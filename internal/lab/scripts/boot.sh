#!/bin/sh
# Usage: boot.sh BASE FILES FLAVOUR INIT [HOSTDIR ROOTDIR]...
# Runs as PID 1 of new namespaces. It lays a throw-away layer over BASE, makes
# that the root, with FILES as /lab, and becomes INIT (systemd, openrc or none).
set -eu
base=$1 files=$2 flavour=$3 init=$4
shift 4

umask 022
mkdir -p "$base.mount"
mount -t tmpfs lab "$base.mount"
cd "$base.mount"
mkdir upper work root
mount -t overlay lab -o "lowerdir=$base,upperdir=upper,workdir=work" root
cd root

mount -t proc proc proc
mount --bind -o ro proc/sys proc/sys
mount -t sysfs -o ro sysfs sys
mount -t tmpfs -o mode=755 dev dev
for device in null zero full random urandom tty; do
	touch "dev/$device"
	mount --bind "/dev/$device" "dev/$device"
done
mkdir dev/pts dev/shm lab
mount -t devpts -o newinstance,ptmxmode=666 devpts dev/pts
mount -t tmpfs shm dev/shm
ln -s pts/ptmx dev/ptmx
ln -s /proc/self/fd dev/fd
ln -s fd/0 dev/stdin
ln -s fd/1 dev/stdout
ln -s fd/2 dev/stderr

mount --bind -o ro "$files" lab
while [ $# -gt 0 ]; do
	mkdir -p ".$2"
	mount --bind -o ro "$1" ".$2"
	shift 2
done

pivot_root . media
umount -l /media
cd /
# From here on the host's files are out of sight.

echo lab >/etc/hostname
hostname lab
echo '127.0.0.1 localhost lab mirror.test other.test' >/etc/hosts
ip link set lo up
[ ! -e /lab/tls ] || cat /lab/tls/ca.crt >>/etc/ssl/certs/ca-certificates.crt
sh /lab/scripts/flavour.sh "$flavour" >&2

echo ready
exec </dev/null >/dev/null 2>&1
if [ "$init" = none ]; then
	exec env -i sleep infinity
fi
mount -t cgroup2 cgroup2 /sys/fs/cgroup
if [ "$init" = openrc ]; then
	openrc default
	touch /run/openrc/booted
	# OpenRC leaves PID 1 to another program. This shell collects the orphans, which is all that is needed of one.
	exec env -i bash -c 'while :; do sleep infinity & wait; done'
fi
exec setpriv --bounding-set -sys_module,-sys_time,-sys_rawio,-mknod,-syslog,-audit_control,-audit_read \
	env -i container=lab /lib/systemd/systemd

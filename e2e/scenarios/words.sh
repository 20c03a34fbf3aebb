# shellcheck shell=sh
# The words in which the scenarios' scripts are written. They run in a lab root, as root.

top=/opt/saltstack/salt
site=$(echo $top/lib/python3.[0-9]*/site-packages | cut -d ' ' -f 1)
extras=$top/extras-$(basename "$(dirname "$site")" | sed 's/^python//')
minion_pki=/etc/salt/pki/minion master_pki=/etc/salt/pki/master
state=/var/lib/scenario
export top site extras minion_pki master_pki

# configure ROLE LINE... adds lines to ROLE.d/zz-site.conf. The first line added is line 2 of that file.
configure() {
	file=/etc/salt/$1.d/zz-site.conf
	shift
	[ -e "$file" ] || write "$file" '# What this site has changed.'
	printf '%s\n' "$@" >>"$file"
}

# write FILE LINE...
write() {
	mkdir -p "$(dirname "$1")"
	target=$1
	shift
	printf '%s\n' "$@" >"$target"
}

# override ROLE LINE... adds lines to the Service section of the role's unit.
override() {
	file=/etc/systemd/system/salt-$1.service.d/site.conf
	shift
	write "$file" '[Service]' "$@"
	systemctl daemon-reload
}

# halt ROLE... stops daemons at once. Asked politely, a real one takes several seconds.
halt() {
	for role; do
		systemctl stop --no-block "salt-$role" 2>/dev/null || :
		systemctl kill --signal KILL "salt-$role" 2>/dev/null || :
		systemctl stop "salt-$role" 2>/dev/null || :
		systemctl reset-failed "salt-$role" 2>/dev/null || :
	done
}

# restart ROLE... does not mind if a daemon fails: that may be the fault.
restart() {
	halt "$@"
	for role; do
		systemctl start "salt-$role" || :
		[ "$role" != master ] || await master_is_up_or_dead || :
	done
}

master_is_up_or_dead() {
	! systemctl is-active --quiet salt-master || [ "$(ss -Hltn 'sport >= 4505 and sport <= 4606' | wc -l)" -ge 2 ] ||
		journalctl --output cat "_SYSTEMD_INVOCATION_ID=$(systemctl show --value -p InvocationID salt-master)" | grep -q 'ERROR\|CRITICAL\|Error'
}

# await COMMAND... repeats a command until it succeeds, for a minute or two.
await() {
	for _ in $(seq 400); do
		! "$@" || return 0
		sleep 0.2
	done
	echo "gave up waiting for: $*" >&2
	return 1
}

# accept ID waits for a minion's key, and accepts it.
accept() {
	await test -e "$master_pki/minions_pre/$1"
	salt-key --yes --accept "$1"
}

# job TARGET FUNCTION ARGUMENT... runs a job from the master. It fails unless the minion answers, and with success.
# The exit status alone does not show that: real salt exits 0 when it cannot reach its master.
job() {
	answer=$(timeout 30 salt --timeout 4 "$@") && status=0 || status=$?
	echo "$answer"
	[ "$status" = 0 ] && echo "$answer" | grep -qx '[a-z0-9]*:'
}

# cut_short FILE keeps the first part of a file, as a full disk or a power cut would.
cut_short() { truncate --size $(($(stat --dereference --format %s "$1") / 2)) "$1"; }

# cut_source FILE ends a Python file in the middle of a statement, so that it cannot compile.
cut_source() {
	keep "$1"
	truncate --size $(($(grep --byte-offset --only-matching '^ *def ' "$1" | tail -n 1 | cut -d : -f 1) + 9)) "$1"
}

# new_key FILE.pem replaces an RSA key and the public key beside it.
new_key() {
	openssl genrsa -traditional 2048 >"$1"
	openssl rsa -in "$1" -pubout >"${1%.pem}.pub" 2>/dev/null
}

# own_disk DIR OPTIONS moves a folder to a small file system of its own.
own_disk() {
	mkdir -p "$state/disk"
	cp -a "$1/." "$state/disk"
	mount -t tmpfs -o "$2" cache "$1"
	cp -a "$state/disk/." "$1"
	rm -r "$state/disk"
}

# fill DIR leaves no room on the folder's file system.
fill() { ! cat /dev/zero >"$1/backup.tar" 2>/dev/null; }

# hold PORT... has another program listen on ports, which accepts connections and says nothing.
hold() {
	for port; do
		systemd-run --quiet --collect --unit "scenario-$port" python3 -c "
import socket
server, clients = socket.create_server(('', $port)), []
while True: clients.append(server.accept())"
		await listens "$port"
	done
}

listens() { [ -n "$(ss -Hltn "sport = $1")" ]; }

# run_minion_as USER has systemd start the minion as that user, who gets what the minion writes.
run_minion_as() {
	halt minion
	configure minion "user: $1" 'pidfile: /run/salt/minion/salt-minion.pid'
	override minion "User=$1"
	touch /var/log/salt/minion
	chown -R "$1:" $minion_pki /etc/salt/minion.d /var/cache/salt/minion /var/log/salt/minion /run/salt/minion
	chmod 755 /var/log/salt
	restart minion
}

# keep PATH... saves what a script is about to damage, for restore to put back.
keep() {
	for path; do
		echo "$path" >>"$state/kept"
		cp -a --parents "$path" "$state/files"
	done
}

# forget_logs keeps what one scenario has logged from the next.
forget_logs() {
	find /var/log/salt -type f -exec truncate --size 0 {} +
	journalctl --rotate
	rm -f /var/log/journal/*/*@* /run/log/journal/*/*@*
}

# remember_health notes what restore returns to.
remember_health() {
	mkdir -p "$state/files" "$extras"
	keep /etc/salt /etc/systemd/system "$extras"
	cp "$state/kept" "$state/always"
	forget_logs
	systemctl show --value -p MainPID salt-master >"$state/master-pid"
}

master_has_changed() {
	[ "$(systemctl show --value -p MainPID salt-master)" != "$(cat "$state/master-pid")" ] ||
		! diff -r /etc/salt/master.d "$state/files/etc/salt/master.d" >/dev/null
}

# restore ROLE... undoes what the words above can do, and starts the roles again.
# It leaves the master running if nothing has touched it, because a real one is slow to start.
restore() {
	systemctl kill --signal KILL 'scenario-*' 2>/dev/null || :
	systemctl stop 'scenario-*' ssh 2>/dev/null || :
	halt minion api 'proxy@*'
	case "$*" in *master*) ! master_has_changed || halt master ;; esac
	umount --lazy --quiet /var/cache/salt/minion /var/cache/salt/master || :
	while read -r path; do
		rm -rf "$path"
		cp -a "$state/files$path" "$path"
		grep -qxF "$path" "$state/always" || rm -r "$state/files$path"
	done <"$state/kept"
	cp "$state/always" "$state/kept"
	rm -rf /srv/salt /srv/second /var/cache/salt/minion /var/cache/salt/proxy /run/salt/minion /var/log/salt/minion
	systemctl daemon-reload
	forget_logs
	for wanted; do
		systemctl is-active --quiet "salt-$wanted" || restart "$wanted"
	done
	systemctl show --value -p MainPID salt-master >"$state/master-pid"
}

# daemons_said prints the journal of Salt's units, and Salt's own logs.
daemons_said() {
	journalctl --output short-precise --no-hostname --all --unit 'salt-*' --unit 'scenario-*' 2>/dev/null || :
	find /var/log/salt -type f -size +0 -exec tail -v -n +1 {} +
}

# describe_daemons prints what the machine shows of Salt, beside its logs.
describe_daemons() {
	set +e -x
	systemctl status --lines 0 --full --all 'salt-*'
	ps -eo pid,ppid,user,stat,nlwp,etimes,comm,args
	ss -tanp
	grep -H . /run/salt*.pid
	find /run/salt /run/salt*.pid /etc/salt /var/log/salt /var/cache/salt -maxdepth 4 -path '*/jobs/*' -prune -o \
		-printf '%M %u:%g %s %TT %p %l\n'
	df /var/cache/salt/*
	set +x
	pgrep --full 'salt-[m]inion' | while read -r pid; do
		echo "descriptors of $pid: $(readlink "/proc/$pid/fd/"* | tr '\n' ' ')"
	done
}

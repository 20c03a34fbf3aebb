# shellcheck shell=sh
# What the scripts for each format share. build.sh sets the variables.
: "${out:?}" "${work:?}" "${latest:?}" "${older:?}" "${oldline:?}" "${candidate:?}" "${noimport:?}" "${dies:?}"
: "${nosignin:?}" "${oldprotocol:?}"
# shellcheck source-path=SCRIPTDIR source=signing.sh
. /lab/scripts/signing.sh

versions="$latest $older $oldline $candidate $noimport $dies $nosignin $oldprotocol"
daemons='master minion syndic api'
launchers='salt spm salt-api salt-call salt-cloud salt-cp salt-key salt-master salt-minion salt-pip salt-proxy salt-run salt-ssh salt-syndic'
site=lib/python3.11/site-packages
export versions daemons launchers site

# entry_point LAUNCHER names its function in salt.scripts.
entry_point() {
	case $1 in
	salt) echo salt_main ;;
	spm) echo salt_spm ;;
	*) echo "$1" | tr - _ ;;
	esac
}

# write_launchers DIR FIRSTLINES
write_launchers() {
	mkdir -p "$1"
	for launcher in $launchers; do
		entry=$(entry_point "$launcher")
		printf '%s\nimport sys\nfrom salt.scripts import %s\nif __name__ == "__main__":\n    sys.exit(%s())\n' \
			"$2" "$entry" "$entry" >"$1/$launcher"
		chmod 755 "$1/$launcher"
	done
}

# write_unit ROOT ROLE writes a unit with the settings that Salt's own has.
write_unit() {
	case $2 in
	minion) settings='KillMode=mixed LimitNOFILE=8192' after=' salt-master.service' ;;
	master) settings='LimitNOFILE=100000' after= ;;
	*) settings='LimitNOFILE=8192' after= ;;
	esac
	install -D -m 644 /dev/stdin "$1/usr/lib/systemd/system/salt-$2.service" <<-UNIT
		[Unit]
		Description=The stand-in Salt $2
		After=network.target$after

		[Service]
		Type=notify
		NotifyAccess=all
		$(echo "$settings" | tr ' ' '\n')
		ExecStart=/usr/bin/salt-$2

		[Install]
		WantedBy=multi-user.target
	UNIT
}

# write_proxy_unit ROOT
write_proxy_unit() {
	install -D -m 644 /dev/stdin "$1/usr/lib/systemd/system/salt-proxy@.service" <<-UNIT
		[Unit]
		Description=The stand-in Salt proxy for %i
		After=network.target

		[Service]
		Type=simple
		ExecStart=/usr/bin/salt-proxy --proxyid=%i
		Restart=on-failure
		RestartSec=5s

		[Install]
		WantedBy=multi-user.target
	UNIT
}

# write_config ROOT ROLE
write_config() {
	mkdir -p "$1/etc/salt/$2.d"
	echo "# The stand-in $2's configuration." >"$1/etc/salt/$2"
}

# unpack_wheel NAME-VERSION DIR. NAME alone will do where there is one version.
unpack_wheel() {
	mkdir -p "$2"
	cp -a "$work/wheels/$1"*/. "$2"
}

# upstream_python ROOT writes Debian's Python with upstream's name for the
# directory of packages. The name is frozen into the program; both are as long.
upstream_python() {
	mkdir -p "$1/bin" "$1/lib/python3.11"
	sed 's/dist-packages/site-packages/g' /usr/bin/python3.11 >"$1/bin/python3.11"
	chmod 755 "$1/bin/python3.11"
	ln -s python3.11 "$1/bin/python3"
	sed "s/prefix_scheme = 'posix_local'/prefix_scheme = 'posix_prefix'/" \
		/usr/lib/python3.11/sysconfig.py >"$1/lib/python3.11/sysconfig.py"
}

# stage_package ROOT VERSION PART lays out what upstream's debs and rpms have in common:
# the onedir itself ("common"), or what a role adds to it. The caller adds salt-call.
stage_package() {
	mkdir -p "$1/usr/bin"
	case $3 in
	common)
		mkdir -p "$1/opt/saltstack" "$1/etc/salt" "$1/var/cache/salt" "$1/var/log/salt"
		cp -al "$work/runtime/salt" "$work/release-$2/salt" "$1/opt/saltstack"
		link_programs "$1" salt-pip
		;;
	master)
		write_config "$1" master
		echo 'user: salt' >>"$1/etc/salt/master"
		mkdir -p "$1/var/cache/salt/master"
		for keys in minions minions_autosign minions_denied minions_pre minions_rejected; do
			mkdir -p "$1/etc/salt/pki/master/$keys"
		done
		link_programs "$1" salt spm salt-cp salt-key salt-master salt-run
		;;
	minion)
		write_config "$1" minion
		write_config "$1" proxy
		write_proxy_unit "$1"
		link_programs "$1" salt-minion salt-proxy
		;;
	*) link_programs "$1" "salt-$3" ;;
	esac
	! is_daemon "$3" || write_unit "$1" "$3"
}

# link_programs ROOT PROGRAM...
link_programs() {
	bin=$1/usr/bin
	shift
	for program; do
		ln -s "/opt/saltstack/salt/$program" "$bin"
	done
}

# These print the parts of the packages' scripts that the debs and the rpms share.

add_user_script() {
	echo 'id salt >/dev/null 2>&1 || useradd --system --user-group --home-dir /opt/saltstack/salt --shell /usr/sbin/nologin salt'
}

# Upstream compiles all of lib. That would add ten seconds to every test that installs, so here it is Salt's own folder.
compile_script() { echo "/opt/saltstack/salt/bin/python3 -m compileall -qq /opt/saltstack/salt/$site/salt"; }

remove_bytecode_script() { echo 'find /opt/saltstack/salt -name __pycache__ -prune -exec rm -r {} +'; }

# give_to_salt_script ROLE makes the role's log, and gives its files and the whole onedir to the user salt.
give_to_salt_script() {
	echo "[ -e /var/log/salt/$1 ] || install -m 640 /dev/null /var/log/salt/$1"
	echo "chown -R salt:salt /etc/salt/pki/$1 /etc/salt/$1.d /var/log/salt/$1 /var/cache/salt/$1 /opt/saltstack/salt 2>/dev/null || :"
}

is_daemon() {
	case " $daemons " in *" $1 "*) ;; *) return 1 ;; esac
}

# package_version VERSION sorts a release candidate before its release.
package_version() { echo "$1" | sed 's/rc/~rc/'; }

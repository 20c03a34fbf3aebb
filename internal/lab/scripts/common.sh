# shellcheck shell=sh
# What the scripts for each format share. build.sh sets the variables.
: "${out:?}" "${work:?}" "${latest:?}" "${older:?}" "${oldline:?}" "${candidate:?}" "${noimport:?}" "${dies:?}"
# shellcheck source-path=SCRIPTDIR source=signing.sh
. /lab/scripts/signing.sh

versions="$latest $older $oldline $candidate $noimport $dies"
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

# write_unit ROOT ROLE
write_unit() {
	install -D -m 644 /dev/stdin "$1/usr/lib/systemd/system/salt-$2.service" <<-UNIT
		[Unit]
		Description=The stand-in Salt $2
		After=network.target

		[Service]
		Type=notify
		NotifyAccess=all
		ExecStart=/usr/bin/salt-$2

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

# stage_package ROOT VERSION PART lays out one of upstream's deb or rpm
# packages: the onedir itself ("common"), or what a role adds to it.
stage_package() {
	mkdir -p "$1/usr/bin"
	case $3 in
	common)
		mkdir -p "$1/opt/saltstack"
		cp -al "$work/runtime/salt" "$work/release-$2/salt" "$1/opt/saltstack"
		programs='salt-call salt-pip'
		;;
	master)
		write_config "$1" master
		echo 'user: salt' >>"$1/etc/salt/master"
		programs='salt spm salt-cp salt-key salt-master salt-run'
		;;
	minion)
		write_config "$1" minion
		programs='salt-minion salt-proxy'
		;;
	*) programs=salt-$3 ;;
	esac
	for program in $programs; do
		ln -s "/opt/saltstack/salt/$program" "$1/usr/bin"
	done
	! is_daemon "$3" || write_unit "$1" "$3"
}

is_daemon() {
	case " $daemons " in *" $1 "*) ;; *) return 1 ;; esac
}

# package_version VERSION sorts a release candidate before its release.
package_version() { echo "$1" | sed 's/rc/~rc/'; }

#!/bin/sh
# Downloads saltup, checks it, keeps it and runs it.
#
#   ... | sh -s -- doctor            a subcommand runs as it stands
#   ... | sh -s -- -A HOST stable    anything else goes to `saltup bootstrap`,
#                                    which takes the options of bootstrap-salt.sh
#
#   SALTUP_BASE_URL   where the release's files lie
#   SALTUP_BIN_DIR    where saltup is kept (root: /usr/local/bin; others: ~/.local/bin)
#
# salt-cloud renders this file as Jinja, so it holds no Jinja delimiter, and
# passes its options only to a script that has the word bootstrap-salt in it.
#
# Everything stands in one pair of braces, and the closing one is the file's
# last byte: a shell that gets only a part of the file runs none of it.
{
set -u

# A release writes its own URL here.
release_url=''

say() {
	printf 'saltup: %s\n' "$*" >&2
}

die() {
	say "$@"
	exit 1
}

have() {
	command -v "$1" >/dev/null 2>&1
}

# Prints a URL without its user, its password and its query, which may hold a token.
public_url() {
	case $1 in
	*://*@*) set -- "${1%%://*}://${1##*@}" ;;
	*@*) set -- "${1##*@}" ;;
	esac
	printf '%s' "${1%%\?*}"
}

# Prints this machine's OS and CPU as Go names them.
platform() {
	machine="$(uname -s) $(uname -m)"
	case $machine in
	'Linux x86_64' | 'Linux amd64') echo linux_amd64 ;;
	'Linux aarch64' | 'Linux arm64') echo linux_arm64 ;;
	'Linux armv'[678]*) echo linux_arm ;;
	'FreeBSD amd64' | 'FreeBSD x86_64') echo freebsd_amd64 ;;
	'FreeBSD arm64' | 'FreeBSD aarch64') echo freebsd_arm64 ;;
	*) die "there is no release for $machine, only for Linux (amd64, arm64, arm) and FreeBSD (amd64, arm64)" ;;
	esac
}

bin_dir() {
	if [ -n "${SALTUP_BIN_DIR:-}" ]; then
		printf '%s' "$SALTUP_BIN_DIR"
	elif [ "$(id -u)" = 0 ]; then
		printf /usr/local/bin
	elif [ -n "${HOME:-}" ]; then
		printf '%s/.local/bin' "$HOME"
	else
		die "HOME is not set: set it, or set SALTUP_BIN_DIR to the directory to keep saltup in"
	fi
}

# download URL FILE
download() {
	if have curl; then
		curl -fsSL --proto-redir "=https,${1%%:*}" --retry 3 --connect-timeout 30 --speed-time 60 -o "$2" "$1"
	elif have wget && wget --version >/dev/null 2>&1; then
		wget -q -t 3 -T 60 -O "$2" "$1"
	elif have wget; then
		# BusyBox's, which has no --version. Debian's build of it crashes on -T.
		wget -q -O "$2" "$1"
	elif have fetch; then
		HTTP_TIMEOUT=60 fetch -q -o "$2" "$1"
	else
		die "a download needs curl, wget or fetch: install one of them"
	fi || die "could not download $(public_url "$1"): check the network, the proxy and SALTUP_BASE_URL"
}

# Prints the SHA-256 of a file.
digest() {
	if have sha256sum; then
		line=$(sha256sum <"$1") && echo "${line%% *}"
	elif have sha256; then
		sha256 -q "$1"
	elif have openssl; then
		line=$(openssl dgst -sha256 <"$1") && echo "${line##* }"
	else
		die "the checksum needs sha256sum, sha256 or openssl: install one of them"
	fi
}

# listed_digest CHECKSUMS NAME prints the SHA-256 that the list gives for NAME.
listed_digest() {
	# A mirror's copy may have gained CRLF, a byte order mark or capitals.
	LC_ALL=C tr -d '\r\357\273\277' <"$1" | tr ABCDEF abcdef | while read -r sum name || [ -n "$sum" ]; do
		if [ "${name#\*}" = "$2" ]; then
			echo "$sum"
			break
		fi
	done
}

# keep_saltup URL DIR leaves a checked saltup in DIR. It works beside the target:
# /tmp may be noexec or full, and a rename there replaces even a running saltup.
keep_saltup() {
	archive=saltup_$(platform).tar.gz || exit 1
	work=$(umask 022 && mkdir -p "$2" && mktemp -d "$2/.saltup.XXXXXX") ||
		die "cannot write to $2: set SALTUP_BIN_DIR to another directory"
	trap 'rm -rf "$work"' EXIT
	trap 'exit 1' HUP INT TERM

	download "$1/checksums.txt" "$work/checksums.txt"
	expected=$(listed_digest "$work/checksums.txt" "$archive")
	[ -n "$expected" ] ||
		die "$(public_url "$1")/checksums.txt has no checksum for $archive: check that the URL is that of a saltup release"
	download "$1/$archive" "$work/$archive"
	actual=$(digest "$work/$archive") || exit 1
	[ "$actual" = "$expected" ] ||
		die "checksum mismatch: $archive has SHA-256 $actual, but checksums.txt says $expected. Nothing was installed: try again, or use another mirror"

	# With -O the file is ours, whatever owner and mode the archive records.
	tar -xzOf "$work/$archive" saltup >"$work/saltup" ||
		die "could not unpack saltup from $archive: check that tar and gzip are installed and that $2 has room"
	[ -s "$work/saltup" ] || die "$archive holds no saltup: check that the URL is that of a saltup release"
	chmod 755 "$work/saltup"
	[ -x "$work/saltup" ] || die "$2 is mounted noexec: set SALTUP_BIN_DIR to another directory"
	[ ! -d "$2/saltup" ] || die "$2/saltup is a directory: move it away, or set SALTUP_BIN_DIR to another directory"
	mv -f "$work/saltup" "$2/saltup" || die "could not replace $2/saltup: set SALTUP_BIN_DIR to another directory"

	rm -rf "$work"
	trap - EXIT HUP INT TERM
}

# The shell's flags hold "s" when it reads its commands from standard input.
# BusyBox sets it under -c too.
script_is_stdin() {
	case $- in
	*c*) return 1 ;;
	*s*) return 0 ;;
	*) return 1 ;;
	esac
}

main() {
	url=${SALTUP_BASE_URL:-$release_url}
	[ -n "$url" ] ||
		die "this copy of install.sh has no release URL: set SALTUP_BASE_URL to the URL of the directory that holds checksums.txt and the archives"
	dir=$(bin_dir) || exit 1
	keep_saltup "${url%/}" "$dir" </dev/null
	case :${PATH:-}: in
	*:"$dir":*) say "kept as $dir/saltup" ;;
	*) say "kept as $dir/saltup; that directory is not on PATH" ;;
	esac

	case ${1:-} in
	bootstrap | completion | detect | doctor | explain | help | install | manual | mirror | preflight | rollback | status | summarize | uninstall) ;;
	*) set -- bootstrap "$@" ;;
	esac
	if ! script_is_stdin; then
		exec "$dir/saltup" "$@"
	elif (: </dev/tty) 2>/dev/null; then
		exec "$dir/saltup" "$@" </dev/tty
	else
		exec "$dir/saltup" "$@" </dev/null
	fi
}

main "$@"
}
#!/bin/sh
# Usage: download-salt.sh DIR RELEASE onedir|deb|rpm...
# Downloads a release of Salt for x86-64 into DIR, for the lab to serve: see docs/testing.md.
# SALTUP_REPO names a mirror. The files are only ever run in the lab, so their signatures are not checked.
set -eu
if [ $# -lt 3 ]; then
	sed -n '2s/^# //p' "$0" >&2
	exit 2
fi
dir=$1 release=$2 repo=${SALTUP_REPO:-https://packages.broadcom.com/artifactory}
shift 2
roles='common\|master\|minion\|api'

get() { curl --fail --silent --show-error --location --retry 3 "$@"; }

# paths FORMAT prints where the release's files are under the repository. Those of packages come from its indexes.
paths() {
	case $1 in
	onedir) echo "saltproject-generic/onedir/$release/salt-$release-onedir-linux-x86_64.tar.xz" ;;
	deb)
		get "$repo/saltproject-deb/dists/stable/main/binary-amd64/Packages" | sed -n 's|^Filename: |saltproject-deb/|p' |
			grep "/salt-\($roles\)_${release}_amd64.deb$"
		;;
	rpm)
		primary=$(get "$repo/saltproject-rpm/repodata/repomd.xml" | grep -o 'repodata/[^"]*primary.xml.gz')
		get "$repo/saltproject-rpm/$primary" | gunzip | grep -o 'href="[^"]*"' | sed 's|href="|saltproject-rpm/|; s|"||' |
			grep "/salt\(-\($roles\)\)\?-$release-0.x86_64.rpm$"
		;;
	*) return 1 ;;
	esac
}

mkdir -p "$dir"
for format; do
	if ! found=$(paths "$format"); then
		echo "download-salt.sh: the repository lists no $format of Salt $release. The formats are onedir, deb and rpm." >&2
		exit 1
	fi
	for path in $found; do
		get --output "$dir/.partial" "$repo/$path"
		mv "$dir/.partial" "$dir/${path##*/}"
		echo "$dir/${path##*/}"
	done
done

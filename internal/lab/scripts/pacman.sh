#!/bin/sh
# Makes two pacman repositories: "core", with Python and the libraries under
# Arch's names, and "salt", whose one package forgets that it needs tornado.
# shellcheck source-path=SCRIPTDIR source=common.sh
. /lab/scripts/common.sh

# package REPO NAME VERSION DEPENDENCY... packs $work/pacman-NAME and enters it in the database.
package() {
	repo=$out/mirror/arch/$1 entry=$work/db-$1/$2-$3-1 stage=$work/pacman-$2 name=$2 version=$3-1
	file=$name-$version-any.pkg.tar.gz
	shift 3
	mkdir -p "$repo" "$entry"
	{
		printf 'pkgname = %s\npkgver = %s\narch = any\n' "$name" "$version"
		[ $# = 0 ] || printf 'depend = %s\n' "$@"
		[ "$name" != salt ] || printf 'backup = etc/salt/%s\n' master minion
	} >"$stage/.PKGINFO"
	(cd "$stage" && tar -c .PKGINFO -- *) | gzip -1 >"$repo/$file"
	{
		printf '%%%s%%\n%s\n\n' FILENAME "$file" NAME "$name" VERSION "$version" ARCH any \
			CSIZE "$(stat -c %s "$repo/$file")" SHA256SUM "$(sha256sum <"$repo/$file" | cut -d ' ' -f 1)"
		printf '%s\n' %DEPENDS% "$@" ''
	} >"$entry/desc"
}

# library WHEEL NAME DEPENDENCY...
library() {
	wheel=$(echo "$work/wheels/$1"-*) name=python-$2
	shift 2
	unpack_wheel "${wheel##*/}" "$work/pacman-$name/usr/$site"
	package core "$name" "${wheel##*-}" python "$@"
}

upstream_python "$work/pacman-python/usr"
ln -s python3 "$work/pacman-python/usr/bin/python"
printf "[externally-managed]\nError=To install Python packages system-wide, try 'pacman -S python-xyz'.\n" \
	>"$work/pacman-python/usr/lib/python3.11/EXTERNALLY-MANAGED"
package core python 3.11.2

install -D -t "$work/pacman-python-pip/usr/bin" /usr/bin/pip /usr/bin/pip3
for name in certifi cffi chardet distro idna markupsafe msgpack packaging pip psutil pycryptodomex pymysql pyzmq six tornado; do
	library "$name" "$name"
done
library cryptography cryptography python-cffi
library jinja2 jinja python-markupsafe
library looseversion looseversion python-packaging
library pyyaml yaml
library requests requests python-certifi python-chardet python-idna python-urllib3
library urllib3 urllib3 python-six

stage=$work/pacman-salt
unpack_wheel "salt-$latest" "$stage/usr/$site"
write_launchers "$stage/usr/bin" '#!/usr/bin/python'
write_config "$stage" master
write_config "$stage" minion
for role in $daemons; do
	write_unit "$stage" "$role"
done
package salt salt "$latest" python-cryptography python-distro python-jinja python-looseversion python-msgpack \
	python-psutil python-pycryptodomex python-pyzmq python-requests python-yaml

for repo in core salt; do
	(cd "$work/db-$repo" && tar -czf "$out/mirror/arch/$repo/$repo.db" -- *)
done

#!/bin/sh
# Usage: packages.sh VERSION...
# Runs in the lab, and writes a tar of the stand-in's debs. It makes salt-common as heavy as Salt's own: it adds the
# root's Python files until there are as many bytes to compile, and has the package compile all of lib.
set -eu
# A onedir of Salt 3008 has about this much Python.
source_bytes=63000000

mkdir /srv/debs
for version in "$@"; do
	cp /lab/mirror/artifactory/saltproject-deb/pool/*_"$version"_*.deb /srv/debs
	stage=/srv/$version
	dpkg-deb --raw-extract /srv/debs/salt-common_"$version"_*.deb "$stage"
	lib=$stage/opt/saltstack/salt/lib
	find "$lib" -name __pycache__ -prune -exec rm -r {} +
	mkdir "$lib/padding"
	room=$((source_bytes - $(find "$lib" -name '*.py' -exec cat {} + | wc -c)))
	# A file that has bytecode is known to compile.
	find /usr/lib/python3* -name '*.cpython-311.pyc' | sed 's,/__pycache__/\(.*\)\.cpython-311\.pyc,/\1.py,' | sort |
		xargs stat --format '%s %n' 2>/dev/null | awk -v room="$room" '$1 <= room { room -= $1; print $2 }' |
		tar -c --dereference --verbatim-files-from -T - 2>/dev/null | tar -xC "$lib/padding"
	sed -i 's,\(compileall -qq /opt/saltstack/salt/lib\).*,\1,' "$stage/DEBIAN/postinst"
	dpkg-deb --root-owner-group -Zxz -z0 --build "$stage" /srv/debs >&2
done
tar -cC /srv/debs .

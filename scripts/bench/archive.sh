#!/bin/sh
# Usage: archive.sh VERSION COPIES XZ-OPTION...
# Runs in the lab. It pads the stand-in's onedir to the size of a real one with
# the root's own programs and sources, and writes COPIES of that as one archive.
set -eu
version=$1 copies=$2
shift 2

pad() { tar -c --hard-dereference --verbatim-files-from -T - 2>/dev/null | tar -xC salt/padding; }

cd /srv
tar -xf /lab/onedirs/salt-"$version"-onedir-*
mkdir salt/padding
find /usr -type f -size -32k | sort | head -n $((9000 - $(find salt -type f | wc -l))) | pad
find /usr -type f -size +256k ! -path '/usr/local/*' ! -name '*.whl' ! -name '*.gz' -printf '%s %p\n' | sort -k2 |
	awk -v room=$((200000000 - $(du -sb salt | cut -f1))) '$1 <= room { room -= $1; print $2 }' | pad

mkdir more
for copy in $(seq 2 "$copies"); do
	cp -al salt "more/$copy"
done
mv more salt
tar -c --hard-dereference --sort=name salt | xz "$@"

#!/bin/sh
# stamp.sh URL FILE writes install.sh to FILE, with URL as its release URL.
# An empty URL gives a script that needs SALTUP_BASE_URL.
set -eu

url=${1?usage: stamp.sh URL FILE}
file=${2:?usage: stamp.sh URL FILE}

case $url in
*[!A-Za-z0-9:/._~%+=-]*)
	echo "stamp.sh: the URL may hold only letters, digits and :/._~%+=- (no password; percent-encode the rest)" >&2
	exit 1
	;;
'' | http://* | https://*) ;;
*)
	echo "stamp.sh: $url does not start with https:// or http://" >&2
	exit 1
	;;
esac

# Through a variable, since some seds would add a line feed after the last brace.
script=$(sed "s|^release_url=''\$|release_url='$url'|" "$(dirname "$0")/install.sh")
mkdir -p "$(dirname "$file")"
printf '%s' "$script" >"$file"
chmod 755 "$file"

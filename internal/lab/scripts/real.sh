#!/bin/sh
# Usage: real.sh OUT IN
# Runs in a lab root. It lays out in OUT an apt and an rpm repository of Salt's own packages, which it takes from IN.
set -eu
out=$1 work=/tmp/work
# shellcheck source-path=SCRIPTDIR source=signing.sh
. /lab/scripts/signing.sh
make_repository_key

debs=$out/mirror/artifactory/saltproject-deb rpms=$out/mirror/artifactory/saltproject-rpm
mkdir -p "$debs/pool" "$rpms" "$work/dctrl-tools/DEBIAN"
find "$2" -name '*.deb' -exec mv -t "$debs/pool" {} +
find "$2" -name '*.rpm' -exec mv -t "$rpms" {} +

# salt-minion depends on dctrl-tools, which the root's own repository lacks. Its scripts run none of those tools.
cat >"$work/dctrl-tools/DEBIAN/control" <<CONTROL
Package: dctrl-tools
Version: 0
Architecture: all
Maintainer: saltup's lab
Description: empty package that meets a dependency of salt-minion
CONTROL
dpkg-deb --root-owner-group --build "$work/dctrl-tools" "$debs/pool" >/dev/null

index_debs "$debs"
index_rpms "$rpms"

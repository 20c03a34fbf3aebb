#!/bin/sh
# Usage: build.sh OUT LATEST OLDER OLDLINE CANDIDATE NOIMPORT DIES NOSIGNIN OLDPROTOCOL
# Runs in a lab root. It packages the stand-in Salt, in these versions and in
# every format, and lays out in OUT what the mirror serves.
set -eu
export out="$1" latest="$2" older="$3" oldline="$4" candidate="$5" noimport="$6" dies="$7" nosignin="$8" oldprotocol="$9"
export work=/tmp/work PIP_ROOT_USER_ACTION=ignore PIP_DISABLE_PIP_VERSION_CHECK=1
# shellcheck source-path=SCRIPTDIR source=signing.sh
. /lab/scripts/signing.sh
make_repository_key
mkdir -p "$out/tls"

certificate() {
	name=$1
	shift
	openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 3650 \
		-subj "/CN=lab $name" -keyout "$name.key" -out "$name.crt" "$@"
}
cd "$out/tls"
certificate ca -addext keyUsage=keyCertSign
certificate server -CA ca.crt -CAkey ca.key -addext basicConstraints=CA:FALSE \
	-addext subjectAltName=DNS:mirror.test,DNS:other.test,DNS:localhost,IP:127.0.0.1
rm ca.key

for format in wheels onedirs debs rpms pacman; do
	sh -eu "/lab/scripts/$format.sh"
done

# shellcheck shell=sh
# Makes the key and the signed indexes of Salt's repository under $out, for the stand-in and for real Salt alike.
: "${out:?}" "${work:?}"
export GNUPGHOME="$work/gnupg"

make_repository_key() {
	keys=$out/mirror/artifactory/api/security/keypair/SaltProjectKey
	mkdir -p "$keys" "$work"
	mkdir -m 700 "$GNUPGHOME"
	gpg --quiet --batch --passphrase '' --quick-gen-key "The lab's Salt repository" rsa2048 sign never
	gpg --armor --export >"$keys/public"
	gpg --list-keys --with-colons | awk -F: '$1 == "fpr" { print $10; exit }' >"$out/fingerprint"
}

# index_debs DIR makes an apt repository of the packages in DIR/pool.
index_debs() (
	cd "$1" || exit
	arch=$(dpkg --print-architecture) option=APT::FTPArchive::Release
	mkdir -p "dists/stable/main/binary-$arch"
	apt-ftparchive packages pool >"dists/stable/main/binary-$arch/Packages"
	apt-ftparchive -o $option::Codename=stable -o $option::Suite=stable -o $option::Components=main \
		-o "$option::Architectures=$arch" release dists/stable >"$work/Release"
	gpg --clearsign --output dists/stable/InRelease "$work/Release"
)

# index_rpms DIR signs the packages under DIR, in place of any signature they have, and makes a repository of them.
index_rpms() {
	find "$1" -name '*.rpm' -exec rpmsign -D "_gpg_name $(cat "$out/fingerprint")" -D '__gpg /usr/bin/gpg' --resign {} + >/dev/null
	createrepo_c --quiet "$1"
}

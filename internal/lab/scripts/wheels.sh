#!/bin/sh
# Makes wheels of the stand-in and of Debian's builds of the real libraries,
# an index of them, and a git repository of the stand-in. The other formats
# are made from the unpacked wheels in $work/wheels.
# shellcheck source-path=SCRIPTDIR source=common.sh
. /lab/scripts/common.sh

index=$out/mirror/simple
needs='tornado jinja2 markupsafe pyyaml msgpack pyzmq distro looseversion packaging cryptography pycryptodomex requests psutil'

# describe NAME VERSION REQUIREMENT... starts a wheel in $dir, with its metadata in $info.
describe() {
	dir=$work/wheels/$1-$2 info=$work/wheels/$1-$2/$1-$2.dist-info
	mkdir -p "$info"
	printf 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n' >"$info/WHEEL"
	printf 'Metadata-Version: 2.1\nName: %s\nVersion: %s\n' "$1" "$2" >"$info/METADATA"
	shift 2
	for requirement; do
		echo "Requires-Dist: $requirement" >>"$info/METADATA"
	done
}

# publish NAME packs $dir for the index, whose pages are the server's own listings.
publish() {
	mkdir -p "$index/$1"
	python3 -m wheel pack --dest-dir "$index/$1" "$dir" >/dev/null
	(cd "$dir" && find . -type f -printf '%P,,\n') >"$work/RECORD"
	mv "$work/RECORD" "$info"
}

# library NAME DEBIAN-NAME REQUIREMENT...
library() {
	name=$1 deb=$(echo "/srv/debian/python3-$2"_*.deb)
	shift 2
	describe "$name" "$(dpkg-deb --field "$deb" Version | sed 's/[-+].*//')" "$@"
	dpkg-deb --extract "$deb" "$work/$name"
	find "$work/$name" -name entry_points.txt -exec cp {} "$info" \;
	(cd "$work/$name/usr/lib/python3/dist-packages" && rm -rf ./*-info ./*/test ./*/tests ./*/SelfTest && cp -a . "$dir")
	publish "$name"
}

library certifi certifi
library cffi cffi-backend
library chardet chardet
library cryptography cryptography cffi
library distro distro
library idna idna
library jinja2 jinja2 markupsafe
library markupsafe markupsafe
library msgpack msgpack
library packaging packaging
library pip pip
library psutil psutil
library pycryptodomex pycryptodome
library pymysql pymysql
library pyyaml yaml
library pyzmq zmq
library requests requests certifi chardet idna urllib3
library six six
library tornado tornado
library urllib3 urllib3 six
library wheel wheel
install -D -t "$index/setuptools" /usr/share/python-wheels/setuptools-*.whl

# stub MODULE NAME VERSION REQUIREMENT... publishes one of the stand-in's own libraries.
stub() {
	module=$1
	shift
	describe "$@"
	cp -r "/lab/standin/$module" "$dir"
	publish "$1"
}

stub looseversion looseversion 1.3.0 packaging
stub cherrypy cherrypy 18.10.0
stub git gitpython 3.1.50

for version in $versions; do
	# shellcheck disable=SC2086 # One argument a name.
	describe salt "$version" $needs
	cp -r /lab/standin/salt "$dir"
	echo "$version" >"$dir/salt/_version.txt"
	case $version in
	"$noimport") echo no-import ;;
	"$dies") echo dies ;;
	"$nosignin") echo no-sign-in ;;
	esac >"$dir/salt/_flaw.txt"
	{
		echo '[console_scripts]'
		for launcher in $launchers; do
			echo "$launcher = salt.scripts:$(entry_point "$launcher")"
		done
	} >"$info/entry_points.txt"
	publish salt
done

git init --quiet --initial-branch master "$work/git"
cd "$work/git" || exit
for version in $older $latest; do
	cp -r "$work/wheels/salt-$version/salt" .
	cat >setup.cfg <<-CFG
		[metadata]
		name = salt
		version = $version
		[options]
		packages = find:
		install_requires = $(echo "$needs" | tr ' ' ';')
		[options.package_data]
		salt = *.txt
		[options.entry_points]
		console_scripts =
		$(sed '1d; s/^/  /' "$info/entry_points.txt")
	CFG
	printf '[build-system]\nrequires = ["setuptools", "wheel"]\nbuild-backend = "setuptools.build_meta"\n' >pyproject.toml
	git add .
	git -c user.name=lab -c user.email=lab@mirror.test commit --quiet --message "Stand-in $version"
	git tag "v$version"
done
git clone --quiet --bare . "$out/mirror/salt.git"
git -C "$out/mirror/salt.git" update-server-info

#!/bin/sh
# Makes the onedirs: a relocatable Python with the libraries ($work/runtime),
# and on top of it each release of the stand-in ($work/release-VERSION).
# shellcheck source-path=SCRIPTDIR source=common.sh
. /lab/scripts/common.sh

top=$work/runtime/salt
mkdir -p "$top/lib" "$out/onedirs"
cp -rL /usr/lib/python3.11 "$top/lib"
upstream_python "$top"
(cd "$top/lib/python3.11" && rm -rf EXTERNALLY-MANAGED sitecustomize.py ensurepip lib2to3 pydoc_data test config-*)
for wheel in "$work"/wheels/*; do
	case ${wheel##*/} in
	salt-* | pymysql-* | wheel-*) ;;
	*) unpack_wheel "${wheel##*/}" "$top/$site" ;;
	esac
done
echo 'import sys, pathlib; sys.RELENV = pathlib.Path(sys.prefix); extras = str(sys.RELENV / "extras-3.11"); extras in sys.path or sys.path.insert(0, extras)' \
	>"$top/$site/_salt_onedir_extras.pth"
# Every start of an official onedir makes relenv's data folder.
cat >"$top/$site/relenv.pth" <<'PTH'
import os; exec("try: os.makedirs(os.environ.get('RELENV_DATA') or os.path.expanduser('~/.local/relenv'), exist_ok=True)\nexcept OSError: pass")
PTH
write_launchers "$top" "#!/bin/sh
\"true\" ''''
\"exec\" \"\$(dirname \"\$(readlink -f \"\$0\")\")/bin/python3\" \"\$0\" \"\$@\"
'''"

# Upstream ships no bytecode. Here it saves seconds a test, so what the programs
# import is compiled, in the form that notices an edit whatever the file's time.
find "$top" -name __pycache__ -prune -exec rm -r {} +
PYTHONPATH=$work/wheels/salt-$latest "$top/bin/python3" -B - <<'PYTHON'
import py_compile, sys
import salt.cli.call, salt.cli.daemons, salt.keepalive, salt.master, salt.netapi, salt.utils.rsa_cryptodome
import importlib.metadata, psutil, sysconfig, pip._internal.commands.install
for module in list(sys.modules.values()):
    path = getattr(module, "__file__", None) or ""
    if path.startswith(sys.prefix) and path.endswith(".py"):
        py_compile.compile(path, invalidation_mode=py_compile.PycInvalidationMode.CHECKED_HASH)
PYTHON

# xz streams can be joined, and so can tar archives once the first has lost its
# two closing blocks: the runtime is compressed once for all releases.
tar -C "$work/runtime" --blocking-factor 1 -c salt | head -c -1024 | xz -0 -T1 >"$work/runtime.xz"
case $(uname -m) in
aarch64) arch=arm64 ;;
*) arch=$(uname -m) ;;
esac
for version in $versions; do
	unpack_wheel "salt-$version" "$work/release-$version/salt/$site"
	(cd "$work/release-$version" && tar -c "salt/$site"/* | xz -0 -T1) |
		cat "$work/runtime.xz" - >"$out/onedirs/salt-$version-onedir-linux-$arch.tar.xz"
done

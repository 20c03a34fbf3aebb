"""Prepares a daemon's folders for its user, and becomes that user."""

import contextlib
import os
import pwd
import sys
from pathlib import Path

from salt.config import Opts

_NO_USER = 67


def account(opts: Opts) -> pwd.struct_passwd:
    try:
        return pwd.getpwnam(opts["user"])
    except KeyError:
        print(f"Failed to prepare the Salt environment for user {opts['user']}. The user is not available.", file=sys.stderr)
        sys.exit(_NO_USER)


def folders(opts: Opts, paths: list[str]) -> None:
    """Make the folders. Root gives them to the user, and like Salt leaves out the files that lie directly in them."""
    user = account(opts)
    for path in map(Path, paths if opts["verify_env"] else []):
        try:
            path.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            print(f'Failed to create directory path "{path}" - {error}', file=sys.stderr)
            sys.exit(error.errno)
        for owned in [path, *path.glob("*/**/*")]:
            give(opts, owned, user)
    with contextlib.suppress(OSError):
        if os.stat(opts["pki_dir"]).st_mode & 0o777 not in (0o700, 0o750):
            os.chmod(opts["pki_dir"], 0o700)


def give(opts: Opts, path: Path, user: pwd.struct_passwd | None = None) -> None:
    user = user or account(opts)
    with contextlib.suppress(OSError):
        if os.getuid() == 0 and path.lstat().st_uid != user.pw_uid:
            os.chown(path, user.pw_uid, user.pw_gid, follow_symlinks=False)


def become_user(opts: Opts) -> None:
    user = account(opts)
    if user.pw_uid == os.getuid():
        return
    try:
        os.initgroups(user.pw_name, user.pw_gid)
        os.setgid(user.pw_gid)
        os.setuid(user.pw_uid)
    except OSError:
        sys.exit(f'[CRITICAL] Salt configured to run as user "{user.pw_name}" but unable to switch.')
    os.environ["HOME"] = user.pw_dir

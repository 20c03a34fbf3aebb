"""The master's files: those of file_roots, and those that gitfs has fetched with the git program."""

import hashlib
import logging
import os
import shlex
import subprocess
import time
from pathlib import Path

from salt.config import Opts

log = logging.getLogger("salt.utils.gitfs")


def _checkouts(opts: Opts) -> dict[str, Path]:
    remotes = opts["gitfs_remotes"] if {"git", "gitfs"} & set(opts["fileserver_backend"]) else []
    return {url: Path(opts["cachedir"], "gitfs", hashlib.sha256(url.encode()).hexdigest()) for url in remotes}


def read(opts: Opts, prefix: str) -> dict[str, bytes]:
    """Return the files of the base environment whose names begin with a prefix. Where two roots have one, the first wins."""
    files: dict[str, bytes] = {}
    for root in [*map(Path, opts["file_roots"].get("base", [])), *_checkouts(opts).values()]:
        for path in sorted(root.rglob("*")):
            name = str(path.relative_to(root))
            if name.startswith(prefix) and not name.startswith(".git") and path.is_file():
                files.setdefault(name, path.read_bytes())
    return files


def update(opts: Opts) -> bool:
    environment = dict(os.environ)
    if key := opts.get("gitfs_privkey"):
        environment["GIT_SSH_COMMAND"] = f"ssh -i {shlex.quote(key)}"
    fetched = True
    for url, checkout in _checkouts(opts).items():
        command = ["-C", str(checkout), "pull"] if checkout.exists() else ["clone", url, str(checkout)]
        git = subprocess.run(["git", *command], env=environment, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False)
        if git.returncode:
            log.error("Exception caught while fetching gitfs remote '%s': %s", url, git.stderr.strip())
            fetched = False
    return fetched


def keep_updating(opts: Opts) -> None:
    while True:
        update(opts)
        time.sleep(60)

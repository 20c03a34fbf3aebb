"""RSA keys in files, through the library that this release of Salt uses."""

import hashlib
import importlib
import os
from pathlib import Path

from salt import version

rsa = importlib.import_module("salt.utils.rsa_cryptodome" if version.IS_OLD else "salt.utils.rsa_cryptography")


def ensure_keys(private: Path) -> None:
    """Make a pair unless the private key exists. The public one is written first, so a kill leaves no half pair."""
    if not private.exists():
        secret, public = rsa.generate()
        _store(private.with_suffix(".pub"), public)
        _store(private, secret)


def _store(path: Path, content: bytes) -> None:
    partial = path.with_name(f".{path.name}.{os.getpid()}")
    partial.write_bytes(content)
    partial.chmod(0o400)
    partial.rename(path)


def fingerprint(public: str) -> str:
    """Return what `salt-key --finger` shows: a digest of the lines between the armor."""
    body = "".join(line + "\n" for line in public.strip().splitlines()[1:-1])
    return hashlib.sha256(body.encode()).digest().hex(":")

"""The minion: it has a key and stays connected to its master."""

import importlib
from typing import Any

from salt import crypt, state, version
from salt.transport import zeromq

__all__ = ["start", "state"]

if version.FLAW == "no-import":
    importlib.import_module("aiohttp")


def start(opts: dict[str, Any]) -> list[object]:
    crypt.ensure_keys(opts["pki_dir"], "minion")
    masters = opts["master"] if isinstance(opts["master"], list) else [opts["master"]]
    return [zeromq.connect(host, opts.get("publish_port", 4505)) for host in masters]

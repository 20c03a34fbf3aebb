"""The master: it has a key and listens."""

from typing import Any

from salt import crypt
from salt.transport import zeromq


def start(opts: dict[str, Any]) -> list[object]:
    crypt.ensure_keys(opts["pki_dir"], "master")
    return [zeromq.bind(opts.get("publish_port", 4505)), zeromq.bind(opts.get("ret_port", 4506))]

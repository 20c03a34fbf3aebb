"""Packs messages. It also imports what every Salt program does, however little it is asked."""

from typing import Any

import distro
import looseversion
import msgpack
import packaging.version
import tornado.gen

__all__ = ["distro", "dumps", "loads", "looseversion", "packaging", "tornado"]


def dumps(message: Any) -> bytes:
    return bytes(msgpack.packb(message))


def loads(data: bytes) -> Any:
    return msgpack.unpackb(data)

"""Imports what every Salt program does, however little it is asked."""

import distro
import looseversion
import msgpack
import packaging.version
import tornado.gen

__all__ = ["distro", "looseversion", "msgpack", "packaging", "tornado"]

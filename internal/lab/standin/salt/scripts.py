"""What the launchers call."""

import importlib
import os
import sys
from functools import partial
from typing import Any


def _load(module: str) -> Any:
    """Import late, as Salt does: this file must import whatever else is broken."""
    return importlib.import_module(f"salt.{module}")


def _daemon(role: str) -> None:
    if role in ("minion", "proxy"):
        _load("keepalive").supervise(role)
    else:
        if role == "api":
            _load("utils.process").notify_systemd()
        getattr(_load("cli.daemons"), role)(_load("cli.daemons").parse_args())


def salt_call() -> None:
    _load("cli.call").run()


def salt_key() -> None:
    _load("cli.key").run()


def salt_main() -> None:
    _load("cli.jobs").salt()


def salt_run() -> None:
    _load("cli.jobs").salt_run()


def _only_version() -> None:
    _load("cli.options").parser().parse_args()
    sys.exit("This program of the stand-in Salt only knows --version.")


# An official onedir's pip is not plain `pip --target`. It takes the bundled libraries for installed and writes
# straight into the extras, so it deletes the bundled copy of any library whose version it changes.
_PIP_INTO_EXTRAS = """
import os, sys
from pip._internal.cli.main import main
from pip._internal.models.scheme import Scheme
from pip._internal.req import req_install

extras = os.environ["PYTHONPATH"]
req_install.get_scheme = lambda *args, **kwargs: Scheme(
    platlib=extras, purelib=extras, headers=extras + "/include", scripts=extras + "/bin", data=extras
)
sys.exit(main(sys.argv[1:]))
"""


def salt_pip() -> None:
    """Run pip so that it installs into the onedir's extras. Like the real one, it fails unless Salt imports."""
    importlib.import_module("salt.config")
    onedir = getattr(sys, "RELENV", None)
    if onedir is None:
        sys.exit("'salt-pip' is only meant to be used from a Salt onedir.")
    extras = f"{onedir}/extras-{sys.version_info.major}.{sys.version_info.minor}"
    command = [sys.executable, "-c", _PIP_INTO_EXTRAS, *sys.argv[1:]]
    os.execve(sys.executable, command, {**os.environ, "PYTHONPATH": extras})


salt_api = partial(_daemon, "api")
salt_master = partial(_daemon, "master")
salt_minion = partial(_daemon, "minion")
salt_syndic = partial(_daemon, "syndic")
salt_proxy = partial(_daemon, "proxy")
salt_cloud = salt_cp = salt_spm = salt_ssh = _only_version

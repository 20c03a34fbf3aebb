"""What the launchers call."""

import importlib
import os
import sys
from functools import partial


def _daemon(role: str) -> None:
    importlib.import_module("salt.cli.daemons").run(role)


def salt_call() -> None:
    importlib.import_module("salt.cli.call").run()


def salt_main() -> None:
    importlib.import_module("salt.cli.options").parser().parse_args()
    sys.exit("This program of the stand-in Salt only knows --version.")


def salt_pip() -> None:
    """Run pip so that it installs into the onedir's extras."""
    onedir = getattr(sys, "RELENV", None)
    if onedir is None:
        sys.exit("'salt-pip' is only meant to be used from a Salt onedir.")
    extras = f"{onedir}/extras-{sys.version_info.major}.{sys.version_info.minor}"
    args = sys.argv[1:]
    if "install" in args:
        args.append(f"--target={extras}")
    os.execve(sys.executable, [sys.executable, "-m", "pip", *args], {**os.environ, "PYTHONPATH": extras})


salt_api = partial(_daemon, "api")
salt_master = partial(_daemon, "master")
salt_minion = partial(_daemon, "minion")
salt_syndic = partial(_daemon, "syndic")
salt_cloud = salt_cp = salt_key = salt_proxy = salt_run = salt_spm = salt_ssh = salt_main

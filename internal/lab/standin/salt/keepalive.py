"""The minion's two processes: a supervisor, which the service manager knows, and the minion as its child."""

import argparse
import contextlib
import importlib
import logging
import os
import pwd
import signal
import sys
import time
from typing import NoReturn

from salt.utils import process

# A thread of Salt's wakes this often, and the process cannot end while that thread sleeps.
_LINGER = 5


def supervise(role: str) -> NoReturn:
    # This comes before anything that can fail, so "ready" proves nothing.
    process.notify_systemd()
    daemons = importlib.import_module("salt.cli.daemons")
    args = daemons.parse_args()
    child = process.spawn("MinionKeepAlive", lambda: _minion(role, args))
    signal.signal(signal.SIGTERM, lambda number, _: os.kill(child, number))
    _drop_privileges(role, args)
    sys.exit(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))


def _drop_privileges(role: str, args: argparse.Namespace) -> None:
    """Become the minion's user too. Whatever is wrong with the configuration is for the child to report."""
    logging.disable()
    with contextlib.suppress(Exception):
        opts = importlib.import_module("salt.config").minion_config(f"{args.config_dir}/{role}", args.proxyid)
        pwd.getpwnam(opts["user"])
        importlib.import_module("salt.utils.verify").become_user(opts)
    logging.disable(logging.NOTSET)


def _minion(role: str, args: argparse.Namespace) -> None:
    started = time.monotonic()
    try:
        importlib.import_module("salt.cli.daemons").minion(args, role)
    except SystemExit as stop:
        if signal.getsignal(signal.SIGTERM) == signal.SIG_IGN:
            raise  # It was asked to stop. Salt may linger then too, but that would only slow the tests.
        status = process.report_exit(stop)
    except Exception:  # noqa: BLE001
        status = process.report_crash("MinionKeepAlive")
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    time.sleep(_LINGER - (time.monotonic() - started) % _LINGER)
    sys.exit(status)

"""Logs to standard error and to a file, in Salt's two formats."""

import logging
import os
import sys
import traceback
from pathlib import Path
from types import TracebackType

from salt.config import Opts

_FILE_FORMAT = "%(asctime)s,%(msecs)03d [%(name)-17s:%(lineno)-4d][%(levelname)-8s][%(process)d] %(message)s"
_LEVELS = {"debug": logging.DEBUG, "info": logging.INFO, "error": logging.ERROR, "quiet": logging.CRITICAL + 1}


def to_console() -> None:
    logging.basicConfig(format="[%(levelname)-8s] %(message)s")
    sys.excepthook = report_unhandled


def set_level(name: str) -> None:
    logging.getLogger().setLevel(_LEVELS.get(name, logging.WARNING))


def to_file(opts: Opts) -> None:
    """Open the log file, which stays open. A user who cannot write it gets Salt's message, and its exit status."""
    path = Path(opts["log_file"])
    mask = os.umask(0o027)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        handler = logging.FileHandler(path)
    except PermissionError:
        print(f'No permissions to access "{path}", are you running as the correct user?', file=sys.stderr)
        sys.exit(1)
    finally:
        os.umask(mask)
    handler.setFormatter(logging.Formatter(_FILE_FORMAT, "%Y-%m-%d %H:%M:%S"))
    logging.getLogger().addHandler(handler)


def report_unhandled(kind: type[BaseException], error: BaseException, trace: TracebackType | None) -> None:
    """Salt logs an exception that nothing caught, and then prints it again."""
    text = "".join(traceback.format_exception(kind, error, trace))
    logging.getLogger("salt._logging.impl").error(
        "An un-handled exception was caught by Salt's global exception handler:\n%s: %s\n%s", kind.__name__, error, text.strip()
    )
    sys.stderr.write(text)

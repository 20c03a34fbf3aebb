"""What a daemon does to its own process: titles, children, the pidfile, and systemd's notice."""

import contextlib
import ctypes
import functools
import logging
import os
import signal
import socket
import sys
import time
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import NoReturn

_PR_SET_NAME = 15


def notify_systemd() -> None:
    if address := os.environ.get("NOTIFY_SOCKET"):
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
            systemd.sendto(b"READY=1", address.replace("@", "\0", 1))


@functools.cache
def _title_area() -> tuple[int, int]:
    """Return the memory that holds the arguments and the environment, after moving the environment out of it."""
    for name, value in os.environb.items():
        os.putenv(name, value)
    fields = Path("/proc/self/stat").read_text().rpartition(")")[2].split()
    return int(fields[45]), int(fields[48])


def set_title(suffix: str) -> None:
    """Do what setproctitle does for Salt, which also wipes what /proc shows of the environment."""
    start, end = _title_area()
    title = os.fsencode(" ".join([*sys.orig_argv, suffix]))[: end - start - 1]
    ctypes.memmove(start, title.ljust(end - start, b"\0"), end - start)
    ctypes.CDLL(None).prctl(_PR_SET_NAME, title, 0, 0, 0)


def spawn(name: str, work: Callable[[], object]) -> int:
    """Run work in a child, which reports a failure as one of multiprocessing's would."""
    if pid := os.fork():
        return pid
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    status = 0
    try:
        work()
    except SystemExit as stop:
        status = report_exit(stop)
    except BaseException:  # noqa: BLE001
        status = report_crash(name)
    sys.stdout.flush()
    os._exit(status)


def report_exit(stop: SystemExit) -> int:
    """Print the message that sys.exit was given, if any, and return the exit status."""
    if isinstance(stop.code, str):
        print(stop.code, file=sys.stderr)
        return 1
    return stop.code or 0


def report_crash(name: str) -> int:
    """Print the exception that is being handled, and return the exit status."""
    print(f"Process {name}:", file=sys.stderr)
    traceback.print_exc()
    return 1


def supervise(role: str, parts: dict[str, Callable[[], object]]) -> NoReturn:
    """Keep a titled child running for each part, until SIGTERM."""

    def start(name: str) -> int:
        def work() -> None:
            set_title(name)
            try:
                parts[name]()
            except Exception:
                message = "An un-handled exception from the multiprocessing process '%s' was caught:\n"
                logging.getLogger("salt.utils.process").exception(message, name)
                sys.exit(1)

        return spawn(name, work)

    exit_on_sigterm(role, f"The salt {role.lower()} is shutdown.")
    children = {start(name): name for name in parts}
    try:
        while True:
            if not children:
                signal.pause()
            name = children.pop(os.wait()[0])
            time.sleep(10)
            children[start(name)] = name
    finally:
        for pid in children:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGTERM)


def exit_on_sigterm(role: str, farewell: str) -> None:
    def stop(*_: object) -> None:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        logging.getLogger("salt.utils.parsers").warning("%s received a SIGTERM. Exiting.", role)
        print(f"{farewell} {role} received a SIGTERM. Exited.", file=sys.stderr)
        sys.exit(0)

    signal.signal(signal.SIGTERM, stop)


def detach() -> None:
    if os.fork():
        os._exit(0)
    os.setsid()
    null = os.open(os.devnull, os.O_RDWR)
    for stream in range(3):
        os.dup2(null, stream)


def write_pidfile(path: str) -> None:
    """A user who may not write it goes on without."""
    with contextlib.suppress(OSError):
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        Path(path).write_text(str(os.getpid()))


def remove_pidfile(path: str) -> None:
    with contextlib.suppress(OSError):
        if Path(path).read_text() == str(os.getpid()):
            os.unlink(path)


def runs_already(pidfile: str, program: str) -> bool:
    with contextlib.suppress(OSError, ValueError):
        return program.encode() in Path(f"/proc/{int(Path(pidfile).read_text())}/cmdline").read_bytes()
    return False


def listen_at(path: str) -> socket.socket:
    """Open one of the event bus's sockets. Nothing is sent over them."""
    with contextlib.suppress(FileNotFoundError):
        os.unlink(path)
    server = socket.socket(socket.AF_UNIX)
    server.bind(path)
    os.chmod(path, 0o600)
    server.listen()
    return server

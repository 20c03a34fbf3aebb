"""The life of a daemon. As in Salt, importing this does not prove that one can start."""

import importlib
import os
import pwd
import signal
import socket
import sys
import time
from pathlib import Path

from salt import config, syspaths, version
from salt.cli import options


def run(role: str) -> None:
    parser = options.parser()
    parser.add_argument("-d", "--daemon", action="store_true")
    args = parser.parse_args()
    if role == "minion":
        opts = config.minion_config(f"{args.config_dir}/minion")
    else:
        opts = config.master_config(f"{args.config_dir}/master")
    module = importlib.import_module("salt.minion" if role == "minion" else "salt.master")

    if args.daemon:
        _detach()
    Path(syspaths.PIDFILE_DIR, f"salt-{role}.pid").write_text(str(os.getpid()))
    Path(syspaths.LOGS_DIR).mkdir(exist_ok=True)
    Path(syspaths.LOGS_DIR, role).touch()
    _become(opts["user"], opts["pki_dir"])
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    sockets = module.start(opts) if role in ("master", "minion") else []
    print(f"The stand-in salt-{role} {version.__version__} is up, with {len(sockets)} sockets", flush=True)
    _notify_ready()

    if version.FLAW == "dies":
        time.sleep(1)
        raise RuntimeError("the event bus went away")
    while True:
        signal.pause()


def _detach() -> None:
    if os.fork():
        os._exit(0)
    os.setsid()
    null = os.open(os.devnull, os.O_RDWR)
    for stream in range(3):
        os.dup2(null, stream)


def _become(name: str, pki_dir: str) -> None:
    """Switch to the configured user, who gets the keys first."""
    user = pwd.getpwnam(name)
    if user.pw_uid == os.getuid():
        return
    Path(pki_dir).mkdir(mode=0o700, parents=True, exist_ok=True)
    for path in [Path(pki_dir), *Path(pki_dir).rglob("*")]:
        os.chown(path, user.pw_uid, user.pw_gid)
    os.setgid(user.pw_gid)
    os.setuid(user.pw_uid)


def _notify_ready() -> None:
    if address := os.environ.get("NOTIFY_SOCKET"):
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
            systemd.sendto(b"READY=1", address.replace("@", "\0", 1))

"""The master: one process publishes jobs, and another answers requests."""

import datetime
import fnmatch
import hashlib
import importlib.util
import logging
import os
from pathlib import Path
from typing import Any, NoReturn

import zmq

from salt import fileserver, keys, payload, state
from salt.config import Opts
from salt.transport.zeromq import open_socket
from salt.utils import process

__all__ = ["run", "state"]

log = logging.getLogger("salt.channel.server")


def run(master_keys: keys.MasterKeys) -> NoReturn:
    opts = master_keys.opts
    process.set_title("MainProcess")
    process.supervise("Master", {
        "PubServerChannel._publish_daemon": lambda: _publish(opts),
        "RequestServer MWorkerQueue": lambda: _Worker(master_keys).serve(),
        "FileServerUpdate": lambda: fileserver.keep_updating(opts),
    })


def _publish_address(opts: Opts) -> str:
    return f"ipc://{opts['sock_dir']}/publish_pull.ipc"


def _publish(opts: Opts) -> None:
    events = [process.listen_at(f"{opts['sock_dir']}/master_event_{end}.ipc") for end in ("pub", "pull")]
    jobs, minions = open_socket(zmq.PULL), open_socket(zmq.PUB)
    minions.bind(f"tcp://{opts['interface']}:{opts['publish_port']}")
    jobs.bind(_publish_address(opts))
    while events:
        minions.send(jobs.recv())


class _Worker:
    """Has a method for each command of a request."""

    def __init__(self, master_keys: keys.MasterKeys) -> None:
        self.opts, self.doorkeeper = master_keys.opts, keys.Doorkeeper(master_keys)
        self.cache = Path(self.opts["cachedir"])
        # Once the publisher has taken a message, its port is open: as in Salt, that port opens first.
        self.publisher = open_socket(zmq.PUSH)
        self.publisher.immediate = 1
        self.publisher.reconnect_ivl = 10
        self.publisher.connect(_publish_address(self.opts))
        self.publisher.send(payload.dumps(None))

    def serve(self) -> None:
        requests = open_socket(zmq.ROUTER)
        requests.bind(f"tcp://{self.opts['interface']}:{self.opts['ret_port']}")
        while True:
            if requests.poll(2000):
                *route, message = requests.recv_multipart()
                requests.send_multipart([*route, payload.dumps(self._answer(message))])
            self.doorkeeper.secret()

    def _answer(self, message: bytes) -> Any:
        try:
            request = payload.loads(message)
            load, protocol = request["load"], request.get("version", 0)
            command = getattr(self, "do_" + load["cmd"].lstrip("_"))
        except (ValueError, KeyError, TypeError, AttributeError):
            log.warning("bad load received on socket")
            return "bad load"
        if protocol < self.opts["minimum_auth_version"]:
            log.warning(
                "Rejected authentication attempt from minion '%s' using protocol version %d (minimum required: %d)",
                load.get("id", "unknown minion"), protocol, self.opts["minimum_auth_version"],
            )
            return "bad load"
        try:
            return command(load)
        except Exception:
            log.exception("Some exception handling a payload from minion")
            return "Some exception handling minion payload"

    def do_ping(self, load: dict[str, Any]) -> Any:
        return load

    def do_auth(self, load: dict[str, Any]) -> Any:
        return self.doorkeeper.sign_in(load)

    def do_grains(self, load: dict[str, Any]) -> None:
        folder = self.cache / "grains"
        folder.mkdir(exist_ok=True)
        (folder / f"{load['id']}.p").write_bytes(payload.dumps(load["grains"]))

    def do_files(self, load: dict[str, Any]) -> Any:
        return fileserver.read(self.opts, load["prefix"])

    def do_publish(self, load: dict[str, Any]) -> Any:
        jid = datetime.datetime.now(datetime.UTC).strftime("%Y%m%d%H%M%S%f")
        returner = self.opts.get("master_job_cache", "local_cache")
        if not importlib.util.find_spec(f"salt.returners.{returner}"):
            refusal = f"Failed to allocate a jid. The requested returner '{returner}' could not be loaded."
            log.error(refusal)
            return refusal
        # Salt names a job's folder by this hash.
        getattr(hashlib, self.opts.get("hash_type", "sha256"))
        accepted = sorted(os.listdir(Path(self.opts["pki_dir"], keys.ACCEPTED)))
        minions = [name for name in accepted if self._matches(name, load)]
        job = {"jid": jid, "minions": minions, "fun": load["fun"], "arg": load["arg"]}
        (self.cache / "jobs" / jid).mkdir(parents=True)
        (self.cache / "jobs" / jid / ".load.p").write_bytes(payload.dumps(job))
        self.publisher.send(payload.dumps({**job, "secret": self.doorkeeper.secret(), "labelled": self.opts.get("zmq_filtering")}))
        return job

    def _matches(self, minion: str, load: dict[str, Any]) -> bool:
        if load["tgt_type"] == "list":
            return minion in load["tgt"].split(",")
        if load["tgt_type"] == "glob":
            return fnmatch.fnmatch(minion, load["tgt"])
        name, _, pattern = load["tgt"].partition(":")
        cached = self.cache / "grains" / f"{minion}.p"
        return cached.exists() and fnmatch.fnmatch(str(payload.loads(cached.read_bytes()).get(name)), pattern)

    def do_return(self, load: dict[str, Any]) -> None:
        partial = self.cache / "jobs" / load["jid"] / ".partial"
        partial.write_bytes(payload.dumps(load))
        partial.rename(partial.with_name(load["id"]))

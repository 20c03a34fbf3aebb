"""The minion: for each master, a thread that signs in and then starts a process for each job."""

import contextlib
import hashlib
import importlib
import logging
import os
import queue
import signal
import socket
import sys
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn

from salt import auth, jobs, loader, payload, state, transport, version
from salt.config import Opts
from salt.exceptions import SaltClientError
from salt.transport import zeromq
from salt.utils import process

__all__ = ["master_uri", "run", "state", "stay_signed_in"]

log = logging.getLogger(__name__)

if version.FLAW == "no-import":
    importlib.import_module("aiohttp")


def run(opts: Opts) -> NoReturn:
    """Serve the masters until a thread ends the daemon. Most faults end only their thread, or nothing."""
    bus = f"{opts['sock_dir']}/minion_event_{hashlib.sha256(opts['id'].encode()).hexdigest()[:10]}"
    events = [process.listen_at(f"{bus}_{end}.ipc") for end in ("pub", "pull")]
    opts["grains"] = loader.grains(opts)
    process.set_title("MultiMinionProcessManager MinionProcessManager")
    if opts["master_type"] not in ("str", "failover", "disable"):
        log.error("Invalid keyword '%s' for variable 'master_type'", opts["master_type"])
        sys.exit(0)
    masters = opts["master"] if isinstance(opts["master"], list) else [opts["master"]]
    groups = {"str": [[master] for master in masters], "failover": [masters], "disable": []}[opts["master_type"]]
    if not groups:
        log.warning("Master is set to disable, skipping connection")
        _note_release(opts)

    endings: queue.Queue[SystemExit] = queue.Queue()
    links = [_Link(opts, group) for group in groups]
    for link in links:
        threading.Thread(target=link.keep_up, args=(endings,), daemon=True).start()
    with contextlib.suppress(queue.Empty):
        raise endings.get(timeout=60)
    if events and links and not any(link.signed_in for link in links):
        log.error("Minion unable to successfully connect to a Salt Master.")
    raise endings.get()


def _note_release(opts: Opts) -> None:
    """Tell the tests which release this daemon is, and that it has got as far as it can alone. Real Salt has no such file."""
    with contextlib.suppress(OSError):
        Path(opts["sock_dir"], "stand-in").write_text(f"{os.getppid()} {version.__version__}\n")


def _await_source_address(opts: Opts) -> None:
    """Wait until the source address is one of this machine's. ZeroMQ does that without a word."""
    while opts.get("source_address"):
        with socket.socket() as trial, contextlib.suppress(OSError):
            return trial.bind((opts["source_address"], 0))
        time.sleep(1)
    return None


def master_uri(opts: Opts, master: str, before_waiting: Callable[[], None] = lambda: None) -> str:
    """Return the address of a master's request port, when its name resolves."""
    host, colon, port = str(master).partition(":")
    number = int(port if colon else opts["master_port"])
    while True:
        try:
            return f"tcp://{socket.gethostbyname(host)}:{number}"
        except OSError:
            log.error("DNS lookup or connection check of '%s' failed.", host)
            if not opts["retry_dns"]:
                raise SaltClientError(f"Unable to resolve {host}") from None
            log.error("Master hostname: '%s' not found or not responsive. Retrying in %s seconds", host, opts["retry_dns"])
            before_waiting()
            time.sleep(opts["retry_dns"])


def stay_signed_in(opts: Opts) -> NoReturn:
    """Sign in as a syndic does, and hold both connections open."""
    uri = master_uri(opts, opts["master"])
    master = zeromq.Requests(uri, opts["auth_timeout"], opts["auth_tries"])
    while True:
        try:
            sign_in = auth.SignIn(opts)
            sign_in.until_accepted(master)
            with zeromq.subscribe(f"{uri.rpartition(':')[0]}:{sign_in.publish_port}") as published:
                while True:
                    published.recv()
        except SaltClientError:
            log.exception("Error while bringing up syndic for multi-syndic. Is the master at %s responding?", opts["master"])
            time.sleep(opts["acceptance_wait_time"])


class _Link:
    """The connection to one master, or to the first that answers of a list for failover."""

    def __init__(self, opts: Opts, masters: list[str]) -> None:
        self.opts, self.masters, self.signed_in = dict(opts), masters, False

    def keep_up(self, endings: "queue.Queue[SystemExit]") -> None:
        try:
            while True:
                for master in self.masters:
                    self.opts["master"] = master
                    try:
                        return self._serve()
                    except SaltClientError as error:
                        log.exception(
                            f"Error while bringing up minion for multi-master. Is master at {master} responding? "
                            "The error message was " + str(error)  # noqa: TRY401
                        )
                time.sleep(self.opts["acceptance_wait_time"])
        except SystemExit:
            # Salt loses the status of an exit during the sign-in, so systemd takes it for a clean stop.
            endings.put(SystemExit(0))
        except Exception:
            log.critical("Unexpected error while connecting to %s", self.opts["master"], exc_info=True)

    def _serve(self) -> None:
        opts = self.opts
        # As in Salt, a minion whose master's name does not resolve never makes a key.
        self.uri = master_uri(opts, opts["master"], lambda: _note_release(opts))
        if opts["transport"] not in transport.NAMES:
            raise Exception(f"Transport type not found: {opts['transport']}")  # noqa: TRY002
        try:
            sign_in = auth.SignIn(opts)
        finally:
            _note_release(opts)
        with contextlib.closing(zeromq.Requests(self.uri, opts["auth_timeout"], opts["auth_tries"])) as master:
            _await_source_address(opts)
            try:
                sign_in.until_accepted(master)
            except SaltClientError as error:
                raise SaltClientError(f"Unable to sign_in to master: {error}")
            except Exception as error:
                # Salt signs in from a task that nobody watches. The daemon stays up, and never tries again.
                task = "<Task finished name='Task-7' coro=<AsyncAuth._authenticate() done>"
                logging.getLogger("asyncio").exception("Task exception was never retrieved\nfuture: %s exception=%r>", task, error)  # noqa: TRY401
                return
            with zeromq.subscribe(f"{self.uri.rpartition(':')[0]}:{sign_in.publish_port}") as published:
                self._finish_start(master)
                while True:
                    job = payload.loads(published.recv())
                    if job and job["secret"] != sign_in.secret:
                        sign_in.until_accepted(master)
                    if job and opts["id"] in job["minions"] and (job["labelled"] or not opts.get("zmq_filtering")):
                        self._start(job)

    def _finish_start(self, master: zeromq.Requests) -> None:
        opts = self.opts
        if "proxy_id" in opts and "proxy" not in opts:
            log.error(
                "No proxy key found in pillar or opts for id %s. Check your pillar/opts configuration and contents.  Salt-proxy aborted.",
                opts["id"],
            )
            sys.exit(-1)
        if "config" not in (opts.get("whitelist_modules") or ["config"]):
            log.error("Failed to load function config.merge because its module (config) is not in the whitelist")
            raise KeyError("sys.doc")
        self.signed_in = True
        master.send({"cmd": "_grains", "id": opts["id"], "grains": opts["grains"]})
        # Salt saves its schedule at this point, which leaves a trace of every sign-in.
        with contextlib.suppress(OSError):
            Path(opts["conf_file"] + ".d", "_schedule.conf").write_text("schedule: {}\n")
        loader.minion_mods(opts).load_all()

    def _start(self, job: dict[str, Any]) -> None:
        child = process.spawn(f"ProcessPayload(jid={job['jid']})", lambda: self._run(job))
        threading.Thread(target=os.waitpid, args=(child, 0), daemon=True).start()

    def _run(self, job: dict[str, Any]) -> None:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        process.set_title(f"ProcessPayload(jid={job['jid']}) Minion._thread_return")
        opts, running = self.opts, Path(self.opts["cachedir"], "proc", job["jid"])
        try:
            running.write_bytes(payload.dumps({**job, "pid": os.getpid()}))
        except OSError:
            log.exception("An un-handled exception from the multiprocessing process 'ProcessPayload(jid=%s)' was caught:\n", job["jid"])
            return
        master = zeromq.Requests(self.uri, 10, 3)
        try:
            # Salt loads the grains again after a sync. Each job here has a process of its own, so each does.
            opts["grains"] = {**opts["grains"], **loader.grains(opts)} if job["fun"].startswith("grains.") else opts["grains"]
            value, code = jobs.run(opts, job["fun"], job["arg"], lambda prefix: master.send({"cmd": "_files", "prefix": prefix}))
            master.send({"cmd": "_return", "id": opts["id"], "jid": job["jid"], "return": value, "retcode": code})
        finally:
            running.unlink(missing_ok=True)

"""salt, which sends a job to minions and waits for their answers, and salt-run."""

import argparse
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from salt import fileserver, payload
from salt.cli import options
from salt.config import Opts
from salt.exceptions import SaltReqTimeoutError
from salt.transport import zeromq
from salt.utils import verify

_SILENT = {"return": "Minion did not return. [No response]", "retcode": 1}


def salt() -> None:
    parser = options.parser()
    parser.add_argument("-t", "--timeout", type=float)
    parser.add_argument("-b", "--batch", "--batch-size")
    parser.add_argument("--batch-wait", type=float, default=0)
    parser.add_argument("--failhard", action="store_true")
    parser.add_argument("--async", dest="detached", action="store_true")
    parser.add_argument("-s", "--static", action="store_true")
    parser.add_argument("-L", "--list", dest="tgt_type", action="store_const", const="list", default="glob")
    parser.add_argument("-G", "--grain", dest="tgt_type", action="store_const", const="grain")
    parser.add_argument("target")
    parser.add_argument("function")
    parser.add_argument("words", nargs="*")
    args = parser.parse_intermixed_args()
    client = _Client(options.read_config(args, "master"), args.timeout)
    if args.detached:
        print("Executed command with job ID:", client.publish(args.target, args.tgt_type, args.function, args.words)["jid"])
        return

    answers: dict[str, Any] = {}
    for minion, answer in _in_batches(client, args) if args.batch else client.run(args.target, args.tgt_type, args.function, args.words):
        answers[minion] = answer
        if not args.static:
            options.show(args, {minion: answer["return"]})
    if args.static:
        options.show(args, {minion: answer["return"] for minion, answer in answers.items()})
    if any(answer["retcode"] for answer in answers.values()):
        sys.exit("ERROR: Minions returned with non-zero exit code")


def _in_batches(client: "_Client", args: argparse.Namespace) -> Iterator[tuple[str, Any]]:
    """Ping first, as Salt does, and then run the job on a few of those that answered at a time."""
    alive = []
    for minion, answer in client.run(args.target, args.tgt_type, "test.ping", []):
        if answer is _SILENT:
            print(f"Minion {minion} did not respond. No job will be sent.")
        else:
            alive.append(minion)
    size = max(1, int(len(alive) * float(args.batch[:-1]) / 100) if args.batch.endswith("%") else int(args.batch))
    for start in range(0, len(alive), size):
        time.sleep(args.batch_wait if start else 0)
        print(f"\nExecuting run on {alive[start : start + size]}\n")
        for minion, answer in client.run(",".join(alive[start : start + size]), "list", args.function, args.words):
            yield minion, answer
            if args.failhard and answer["retcode"]:
                return


class _Client:
    """Publishes through the master's request port, and reads the answers from its job cache."""

    def __init__(self, opts: Opts, timeout: float | None) -> None:
        self.opts, self.timeout = opts, timeout or opts["timeout"]
        host = "127.0.0.1" if opts["interface"] == "0.0.0.0" else opts["interface"]
        self.master = zeromq.Requests(f"tcp://{host}:{opts['ret_port']}", self.timeout)

    def publish(self, target: str, kind: str, function: str, words: list[str]) -> dict[str, Any]:
        if not Path(self.opts["sock_dir"], "publish_pull.ipc").exists():
            sys.exit(f"[ERROR   ] Unable to connect to the salt master publisher at {self.opts['sock_dir']}")
        try:
            job = self.master.send({"cmd": "publish", "tgt": target, "tgt_type": kind, "fun": function, "arg": words})
        except SaltReqTimeoutError:
            # Salt 3008.2 exits 0 here.
            print("[ERROR   ] Message timed out", file=sys.stderr)
            sys.exit(0)
        if not isinstance(job, dict):
            sys.exit(str(job))
        if not job["minions"]:
            print("No minions matched the target. No command was sent, no jid was assigned.", file=sys.stderr)
            sys.exit(2)
        return job

    def run(self, target: str, kind: str, function: str, words: list[str]) -> Iterator[tuple[str, Any]]:
        """Yield each minion's answer. After the timeout, go on waiting for those that say that the job still runs."""
        job = self.publish(target, kind, function, words)
        waiting = set(job["minions"])
        while True:
            yield from self._collect(job["jid"], waiting, self.timeout)
            if not waiting:
                return
            asked = self.publish(",".join(waiting), "list", "saltutil.find_job", [job["jid"]])
            replies = dict(self._collect(asked["jid"], set(waiting), self.opts["gather_job_timeout"]))
            yield from self._collect(job["jid"], waiting, 0)
            for minion in sorted(waiting):
                if not replies.get(minion, {}).get("return"):
                    waiting.remove(minion)
                    yield minion, _SILENT

    def _collect(self, jid: str, waiting: set[str], seconds: float) -> Iterator[tuple[str, Any]]:
        """Yield the answers that arrive in time, and take their minions out of the set."""
        deadline, folder = time.monotonic() + seconds, Path(self.opts["cachedir"], "jobs", jid)
        while True:
            for minion in sorted(waiting):
                if (folder / minion).exists():
                    waiting.remove(minion)
                    yield minion, payload.loads((folder / minion).read_bytes())
            if not waiting or time.monotonic() > deadline:
                return
            time.sleep(0.03)


def salt_run() -> None:
    parser = options.parser()
    parser.add_argument("function", choices=["fileserver.update", "fileserver.file_list"])
    args = parser.parse_args()
    opts = options.read_config(args, "master")
    verify.become_user(opts)
    if args.function == "fileserver.update":
        print(fileserver.update(opts))
    else:
        print(*(f"- {name}" for name in fileserver.read(opts, "")), sep="\n")

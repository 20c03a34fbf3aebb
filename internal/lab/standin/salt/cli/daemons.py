"""The start of each daemon. As in Salt, importing this does not prove that one can start."""

import argparse
import importlib
import logging
import socket
import sys
import time
from pathlib import Path

from salt import logs, version
from salt.cli import options
from salt.config import Opts
from salt.utils import process, verify

log = logging.getLogger(__name__)

_PORTS_TAKEN = 4


def parse_args() -> argparse.Namespace:
    parser = options.parser()
    parser.add_argument("-d", "--daemon", action="store_true")
    parser.add_argument("--proxyid", default="")
    parser.add_argument("--pid-file")
    return parser.parse_args()


def _configure(args: argparse.Namespace, role: str, own_name: str = "") -> Opts:
    """Read a role's configuration, and open the log. The API and the syndic read the master's, under their own names."""
    opts = options.read_config(args, role)
    if own_name:
        opts["log_file"] = str(Path(opts["log_file"]).with_name(own_name))
        opts["pidfile"] = str(Path(opts["pidfile"]).with_name(f"salt-{own_name}.pid"))
    opts["pidfile"] = args.pid_file or opts["pidfile"]
    verify.account(opts)
    logs.to_file(opts)
    verify.give(opts, Path(opts["log_file"]))
    return opts


def _settle_in(args: argparse.Namespace, opts: Opts) -> None:
    if args.daemon:
        process.detach()
    process.write_pidfile(opts["pidfile"])
    verify.give(opts, Path(opts["pidfile"]))
    verify.become_user(opts)
    if version.FLAW == "dies":
        # This flawed release's daemons start well, report ready, and fail a second later.
        process.notify_systemd()
        time.sleep(1)
        raise RuntimeError("the event bus went away")


def minion(args: argparse.Namespace, role: str) -> None:
    """Run a minion, or with the role "proxy" a proxy minion."""
    opts = _configure(args, role)
    if role == "proxy":
        opts["proxy_id"] = args.proxyid
    elif opts["id_is_guessed"]:
        Path(args.config_dir).mkdir(parents=True, exist_ok=True)
        Path(args.config_dir, "minion_id").write_text(opts["id"])
    verify.folders(opts, [
        opts["pki_dir"], opts["cachedir"], f"{opts['cachedir']}/proc", opts["sock_dir"], opts["extension_modules"],
        opts["conf_file"] + ".d",
    ])
    # Salt keeps a second file beside the pidfile, and does not start if its user cannot.
    claim = Path(opts["pidfile"]).with_name("process_responsibility_" + Path(opts["pidfile"]).name)
    claim.parent.mkdir(parents=True, exist_ok=True)
    claim.touch()
    if process.runs_already(opts["pidfile"], f"salt-{role}"):
        sys.exit("The Salt Minion is shutdown.")
    try:
        module = importlib.import_module("salt.minion")
    except Exception:
        log.exception("An error occured while setting up the minion manager")
        sys.exit("The Salt Minion is shutdown.")
    _settle_in(args, opts)
    process.exit_on_sigterm("Minion", "The Salt Minion is shutdown.")
    try:
        module.run(opts)
    finally:
        process.remove_pidfile(opts["pidfile"])


def master(args: argparse.Namespace) -> None:
    opts = _configure(args, "master")
    states = ["minions", "minions_pre", "minions_denied", "minions_autosign", "minions_rejected"]
    verify.folders(opts, [
        opts["pki_dir"], *(f"{opts['pki_dir']}/{state}" for state in states),
        opts["cachedir"], f"{opts['cachedir']}/jobs", f"{opts['cachedir']}/proc", opts["sock_dir"],
    ])
    _check_ports(opts)
    module = importlib.import_module("salt.master")
    made_before = set(Path(opts["pki_dir"]).iterdir())
    master_keys = module.keys.MasterKeys(opts)
    for path in set(Path(opts["pki_dir"]).iterdir()) - made_before:
        verify.give(opts, path)
    _settle_in(args, opts)
    # Salt reports ready before its ports are open.
    process.notify_systemd()
    try:
        module.run(master_keys)
    finally:
        process.remove_pidfile(opts["pidfile"])


def _check_ports(opts: Opts) -> None:
    for port in (opts["publish_port"], opts["ret_port"]):
        try:
            with socket.socket() as trial:
                trial.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
                trial.bind((opts["interface"], int(port)))
        except OSError as error:
            logging.getLogger("salt.utils.verify").warning(
                "Unable to bind socket %s:%s, error: %s; Is there another salt-master running?", opts["interface"], port, error
            )
            print("The salt master is shutdown. The ports are not available to bind", file=sys.stderr)
            sys.exit(_PORTS_TAKEN)


def api(args: argparse.Namespace) -> None:
    opts = _configure(args, "master", "api")
    module = importlib.import_module("salt.netapi")
    _settle_in(args, opts)
    module.run(opts)


def syndic(args: argparse.Namespace) -> None:
    """The syndic signs in to the master above it, with the minion's id and keys. It passes on no job."""
    opts = _configure(args, "master", "syndic")
    importlib.import_module("salt.master")
    upward = {
        **options.read_config(args, "minion"), "master_pub": "syndic_master.pub",
        "master": opts.get("syndic_master", "masterofmasters"), "master_port": opts.get("syndic_master_port", 4506),
    }
    verify.folders(opts, [upward["pki_dir"]])
    _settle_in(args, opts)
    process.notify_systemd()
    process.exit_on_sigterm("Syndic", "The Salt Syndic is shutdown.")
    importlib.import_module("salt.minion").stay_signed_in(upward)

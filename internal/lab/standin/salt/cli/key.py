"""salt-key: lists, accepts, rejects and deletes the minions' keys."""

import fnmatch
import os
import sys
from pathlib import Path

from salt import crypt
from salt.cli import options
from salt.config import Opts
from salt.keys import ACCEPTED, DENIED, PENDING, REJECTED

_HEADINGS = {ACCEPTED: "Accepted Keys", DENIED: "Denied Keys", PENDING: "Unaccepted Keys", REJECTED: "Rejected Keys"}


def run() -> None:
    parser = options.parser()
    for verb in ("accept", "reject", "delete"):
        parser.add_argument(f"-{verb[0]}", f"--{verb}")
        parser.add_argument(f"-{verb[0].upper()}", f"--{verb}-all", dest=verb, action="store_const", const="*")
    for flag in ("--include-accepted", "--include-rejected", "--include-denied"):
        parser.add_argument(flag, action="store_true")
    parser.add_argument("-y", "--yes", action="store_true")
    parser.add_argument("-L", "--list-all", action="store_true")
    parser.add_argument("-F", "--finger-all", action="store_true")
    args = parser.parse_args()
    opts = options.read_config(args, "master")
    folder = Path(opts["pki_dir"])
    included = [ACCEPTED] * args.include_accepted + [REJECTED] * args.include_rejected + [DENIED] * args.include_denied

    if (args.accept or args.reject or args.delete) and not args.yes and input("Proceed? [n/Y] ").lower().startswith("n"):
        return
    if args.accept:
        _move(opts, args.accept, [PENDING, *included], ACCEPTED)
    elif args.reject:
        _move(opts, args.reject, [PENDING, *included], REJECTED)
    elif args.delete:
        _move(opts, args.delete, list(_HEADINGS), None)
    elif args.finger_all:
        options.show(args, {"local": {"master.pub": crypt.fingerprint((folder / "master.pub").read_text())}})
    elif args.out == "json":
        options.show(args, {state: sorted(os.listdir(folder / state)) for state in _HEADINGS})
    else:
        for state, heading in _HEADINGS.items():
            print(f"{heading}:", *sorted(os.listdir(folder / state)), sep="\n")


def _move(opts: Opts, pattern: str, states: list[str], target: str | None) -> None:
    """Give the keys that match another state, or with None delete them."""
    folder = Path(opts["pki_dir"])
    paths = [folder / state / name for state in states for name in fnmatch.filter(os.listdir(folder / state), pattern)]
    if not paths:
        sys.exit(f"The key glob '{pattern}' does not match any unaccepted keys.")
    for path in paths:
        if target:
            path.rename(folder / target / path.name)
        else:
            path.unlink()
        print(f"Key for minion {path.name} { {ACCEPTED: 'accepted', REJECTED: 'rejected', None: 'deleted'}[target] }.")
    if target != ACCEPTED:
        # This file has the master change its secret, so that every minion must sign in again.
        Path(opts["cachedir"], ".dfn").touch()

"""salt-call. Unless it is local, it signs in first, and so submits the minion's key."""

import sys
from collections.abc import Callable
from functools import partial

from salt import auth, fileserver, jobs, loader, minion
from salt.cli import options
from salt.config import Opts
from salt.exceptions import SaltClientError
from salt.transport import zeromq
from salt.utils import verify


def run() -> None:
    parser = options.parser()
    parser.add_argument("--local", action="store_true")
    parser.add_argument("--retcode-passthrough", action="store_true")
    parser.add_argument("function")
    parser.add_argument("words", nargs="*")
    args = parser.parse_intermixed_args()
    opts = options.read_config(args, "minion")
    opts["grains"] = loader.grains(opts)
    files = partial(fileserver.read, {**opts, "gitfs_remotes": [], "fileserver_backend": []})
    value, code = jobs.run(opts, args.function, args.words, files if args.local or opts["file_client"] == "local" else _sign_in(opts))
    if code == jobs.NOT_AVAILABLE:
        print(value, file=sys.stderr)
        sys.exit(255)
    options.show(args, {"local": value})
    sys.exit(code if args.retcode_passthrough else bool(code))


def _sign_in(opts: Opts) -> Callable[[str], dict[str, bytes]]:
    verify.folders(opts, [opts["pki_dir"]])
    first = opts["master"][0] if isinstance(opts["master"], list) else opts["master"]
    try:
        master = zeromq.Requests(minion.master_uri(opts, first), opts["auth_timeout"], opts["auth_tries"])
        auth.SignIn(opts).attempt(master)
    except auth.KeyPending:
        print("Minion failed to authenticate with the master, has the minion key been accepted?")
        sys.exit(2)
    except SaltClientError as error:
        sys.exit(f"Unable to sign_in to master: {error}")
    return lambda prefix: master.send({"cmd": "_files", "prefix": prefix})

"""Reads a role's file, then its drop-ins in order. The last value of a key wins.

As in Salt, a value of the wrong type is kept without a word, and fails where it is used.
"""

import logging
import socket
from pathlib import Path
from typing import Any

import yaml

from salt import version
from salt.exceptions import SaltConfigurationError

log = logging.getLogger(__name__)

Opts = dict[str, Any]

_SIGNING_ALGORITHMS = ("PKCS1v15-SHA1", "PKCS1v15-SHA224")
_SHARED: Opts = {
    "user": "root",
    "root_dir": "/",
    "transport": "zeromq",
    "log_level": "warning",
    "verify_env": True,
    "file_roots": {"base": ["/srv/salt"]},
}
DEFAULT_MINION_OPTS: Opts = {
    **_SHARED,
    "master": "salt",
    "master_port": 4506,
    "master_type": "str",
    "master_finger": "",
    "file_client": "remote",
    "grains": {},
    "auth_timeout": 5,
    "auth_tries": 7,
    "acceptance_wait_time": 10,
    "random_reauth_delay": 10,
    "rejected_retry": False,
    "retry_dns": 30,
    "verify_master_pubkey_sign": False,
    "always_verify_signature": False,
    "signing_algorithm": "PKCS1v15-SHA1",
}
DEFAULT_MASTER_OPTS: Opts = {
    **_SHARED,
    "interface": "0.0.0.0",
    "publish_port": 4505,
    "ret_port": 4506,
    "worker_threads": 5,
    "timeout": 5,
    "gather_job_timeout": 10,
    "auto_accept": False,
    "minimum_auth_version": 0 if version.IS_OLD else 3,
    "master_sign_pubkey": False,
    "master_use_pubkey_signature": False,
    "fileserver_backend": ["roots"],
    "gitfs_remotes": [],
}


def minion_config(path: str, minion_id: str = "") -> Opts:
    """Read the configuration of a minion, or with an id that of a proxy."""
    opts = _load(Path(path), DEFAULT_MINION_OPTS, minion_id)
    if opts["signing_algorithm"] not in _SIGNING_ALGORITHMS:
        raise ValueError(
            f"The signging algorithm '{opts['signing_algorithm']}' is not valid. "
            f"Please specify one of {','.join(_SIGNING_ALGORITHMS)}."
        )
    id_file = Path(path).with_name("minion_id")
    opts["id_is_guessed"] = not (minion_id or opts.get("id") or id_file.exists())
    if not (minion_id or opts.get("id")):
        opts["id"] = id_file.read_text().strip() if id_file.exists() else host_id()
    opts["id"] = str(minion_id or opts["id"])
    return opts


def master_config(path: str) -> Opts:
    opts = {"id": host_id(), **_load(Path(path), DEFAULT_MASTER_OPTS, "")}
    if opts["worker_threads"] < 3 and opts.get("peer"):
        opts["worker_threads"] = 3
    return opts


def host_id() -> str:
    """Return the machine's name. As Salt does, prefer one with a dot."""
    name = socket.gethostname()
    try:
        canonical, aliases, _ = socket.gethostbyaddr(name)
    except OSError:
        return name
    return next((found for found in [name, canonical, *aliases] if "." in found), name)


def _load(main: Path, defaults: Opts, proxy_id: str) -> Opts:
    written: Opts = {}
    for path in [main, *sorted(main.with_suffix(".d").glob("*.conf"))]:
        if path.exists():
            written.update(_read(path))
    opts = {**defaults, **_default_paths(main.name, proxy_id), **written, "conf_file": str(main)}
    opts.setdefault("extension_modules", f"{opts['cachedir']}/extmods")
    for name in ("pki_dir", "cachedir", "sock_dir", "log_file", "pidfile", "extension_modules"):
        opts[name] = str(Path(opts["root_dir"], opts[name].lstrip("/")))
    return opts


def _default_paths(role: str, proxy_id: str) -> Opts:
    own = f"{role}/{proxy_id}" if proxy_id else role
    return {
        "pki_dir": f"/etc/salt/pki/{own}",
        "cachedir": f"/var/cache/salt/{own}",
        "sock_dir": f"/var/run/salt/{own}",
        "log_file": f"/var/log/salt/{role}",
        "pidfile": f"/var/run/{proxy_id}/salt-{role}.pid",
    }


def _read(path: Path) -> Opts:
    with path.open("rb") as file:
        try:
            content = yaml.safe_load(file) or {}
        except yaml.YAMLError as error:
            problem = str(error)
        else:
            if isinstance(content, dict):
                return content
            problem = f"conf should be a document, not {type(content)}."
    message = f"Error parsing configuration file: {path} - {problem}"
    log.error(message)
    raise SaltConfigurationError(message)

"""Reads a role's file, then its drop-ins in order. The last value of a key wins."""

import socket
from pathlib import Path
from typing import Any

import yaml


def minion_config(path: str) -> dict[str, Any]:
    id_file = Path(path).with_name("minion_id")
    name = id_file.read_text().strip() if id_file.exists() else socket.gethostname()
    return {"master": "salt", "id": name, **_load(Path(path))}


def master_config(path: str) -> dict[str, Any]:
    return _load(Path(path))


def _load(main: Path) -> dict[str, Any]:
    opts = {"user": "root", "pki_dir": str(main.parent / "pki" / main.name)}
    for path in [main, *sorted(main.with_suffix(".d").glob("*.conf"))]:
        if path.exists():
            with path.open("rb") as file:
                opts.update(yaml.safe_load(file) or {})
    return opts

"""Copies the site's own modules from the master, and finds running jobs."""

import os
from pathlib import Path
from typing import Any

from salt import payload

__opts__: dict[str, Any] = {}
__files__: Any = None


def find_job(jid: int | str) -> dict[str, Any]:
    """Go by the job's process, as Salt does: a job that was killed has left its file behind."""
    try:
        job = payload.loads(Path(__opts__["cachedir"], "proc", str(jid)).read_bytes())
        os.kill(job["pid"], 0)
    except OSError:
        return {}
    return {"jid": str(jid)}


def sync_modules() -> list[str]:
    return _sync("modules")


def sync_grains() -> list[str]:
    return _sync("grains")


def sync_all() -> dict[str, list[str]]:
    return {"grains": sync_grains(), "modules": sync_modules()}


def _sync(kind: str) -> list[str]:
    folder = Path(__opts__["extension_modules"], kind)
    folder.mkdir(parents=True, exist_ok=True)
    wanted = {folder / Path(name).name: content for name, content in __files__(f"_{kind}/").items()}
    for path in set(folder.glob("*.py")) - set(wanted):
        path.unlink()
    changed = [path for path, content in wanted.items() if not path.exists() or path.read_bytes() != content]
    for path in changed:
        path.write_bytes(wanted[path])
    return [f"{kind}.{path.stem}" for path in changed]

"""Copies the site's own modules from the master, and finds running jobs."""

from pathlib import Path
from typing import Any

__opts__: dict[str, Any] = {}
__files__: Any = None


def find_job(jid: int | str) -> dict[str, Any]:
    return {"jid": str(jid)} if Path(__opts__["cachedir"], "proc", str(jid)).exists() else {}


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

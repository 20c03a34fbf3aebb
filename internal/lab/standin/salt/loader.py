"""Loads execution modules and grains: Salt's own, those that were synced, and those of extensions."""

import importlib.metadata
import importlib.util
import logging
import platform
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

import yaml

from salt import version
from salt.config import DEFAULT_MINION_OPTS, Opts

log = logging.getLogger("salt.loader.lazy")


class Loader:
    """Loads the files of one kind on demand, and keeps the reason for each that did not load."""

    def __init__(self, opts: Opts, kind: str, tag: str, **given: Any) -> None:
        self.tag, self.given = tag, {"__opts__": opts, "__salt__": self, **{f"__{k}__": v for k, v in given.items()}}
        self.missing_modules: dict[str, object] = {}
        self.loaded: dict[str, ModuleType] = {}
        folders = [Path(__file__).with_name(kind), *_extension_folders(kind)]
        if synced := opts.get("extension_modules"):
            folders.append(Path(synced, kind))
        self.files = {path.stem: path for folder in folders for path in sorted(folder.glob("[!_]*.py"))}

    def _load_module(self, name: str) -> bool:
        spec = importlib.util.spec_from_file_location(f"salt.loaded.ext.{self.tag}.{name}", self.files[name])
        assert spec and spec.loader
        module = importlib.util.module_from_spec(spec)
        try:
            spec.loader.exec_module(module)
        except ImportError as error:
            log.debug("Failed to import %s %s:\n", self.tag, name, exc_info=True)
            self.missing_modules[name] = error
            return False
        except Exception as error:
            log.exception("Failed to import %s %s, this is due most likely to a syntax error:\n", self.tag, name)
            self.missing_modules[name] = error
            return False
        vars(module).update(self.given)
        verdict = getattr(module, "__virtual__", lambda: True)()
        if isinstance(verdict, tuple) or not verdict:
            self.missing_modules[name] = verdict[1] if verdict else None
            return False
        self.loaded[verdict if isinstance(verdict, str) else name] = module
        return True

    def load_all(self) -> None:
        for name in self.files:
            if name not in self.loaded and name not in self.missing_modules:
                self._load_module(name)

    def get(self, function: str) -> Callable[..., Any] | None:
        module, _, name = function.partition(".")
        if module not in self.loaded:
            self.load_all()
        return None if name.startswith("_") else getattr(self.loaded.get(module), name, None)

    def __getitem__(self, function: str) -> Callable[..., Any]:
        if found := self.get(function):
            return found
        raise KeyError(function)


def _extension_folders(kind: str) -> list[Path]:
    folders = []
    for entry in importlib.metadata.entry_points(group="salt.loader"):
        try:
            folders += [Path(path, kind) for path in entry.load().__path__]
        except Exception as error:  # noqa: BLE001
            assert entry.dist
            logging.getLogger(__name__).error(
                "Error processing Salt Extension %s(version: %s): %s", entry.dist.name, entry.dist.version, error
            )
    return folders


def utils(opts: Opts) -> None:
    """The stand-in has no utility modules, but those who use Salt's loader ask for them."""


def minion_mods(opts: Opts, utils: None = None, **given: Any) -> Loader:
    return Loader({**DEFAULT_MINION_OPTS, **opts}, "modules", "module", grains=opts.get("grains", {}), **given)


def grains(opts: Opts) -> dict[str, Any]:
    found = {"id": opts["id"], "saltversion": version.__version__, "kernel": platform.system(), **_grains_file(opts)}
    custom = Loader(opts, "grains", "grains")
    custom.load_all()
    for name, module in custom.loaded.items():
        for key, function in vars(module).items():
            if key.startswith("_") or getattr(function, "__module__", None) != module.__name__:
                continue
            try:
                found.update(function() or {})
            except Exception:
                logging.getLogger(__name__).critical(
                    "Failed to load grains defined in grain file %s.%s in function <LoadedFunc name='%s.%s'>, error:\n",
                    name, key, name, key, exc_info=True,
                )
    found.update(opts["grains"])
    return found


def _grains_file(opts: Opts) -> dict[str, Any]:
    path = Path(opts["conf_file"]).with_name("grains")
    try:
        return dict(yaml.safe_load(path.read_bytes()) or {}) if path.is_file() else {}
    except yaml.YAMLError:
        logging.getLogger("salt.loaded.int.grains.extra").warning("Bad syntax in grains file! Skipping.")
        return {}

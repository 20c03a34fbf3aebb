"""Runs one function of an execution module, for the minion and for salt-call."""

import importlib.util
import traceback
from collections.abc import Callable
from typing import Any

import yaml

from salt import loader
from salt.config import Opts

NOT_AVAILABLE = 254


def run(opts: Opts, function: str, words: list[str], files: Callable[[str], dict[str, bytes]]) -> tuple[Any, int]:
    """Return the function's value and the job's return code."""
    if opts.get("grains", {}).get("minion_blackout"):
        return f"ERROR executing '{function}': Minion in blackout mode.", 1
    for executor in opts.get("module_executors", []):
        if not importlib.util.find_spec(f"salt.executors.{executor}"):
            return f"ERROR executing '{function}': Executor '{executor}' is not available", 1
    context = {"retcode": 0}
    found = loader.minion_mods(opts, context=context, files=files).get(function)
    if not found:
        return f"'{function}' is not available.", NOT_AVAILABLE
    args, keywords = [], {}
    for word in words:
        name, equals, value = word.partition("=")
        if equals and name.isidentifier():
            keywords[name] = _value(value)
        else:
            args.append(_value(word))
    try:
        return found(*args, **keywords), context["retcode"]
    except Exception:  # noqa: BLE001
        return f"The minion function caused an exception: {traceback.format_exc()}", 1


def _value(word: str) -> Any:
    """Read an argument as Salt does: as YAML where it is a number, a truth value or in brackets, and else as text."""
    try:
        value = yaml.safe_load(word)
    except yaml.YAMLError:
        return word
    return value if isinstance(value, (int, float)) or word.startswith(("{", "[")) else word

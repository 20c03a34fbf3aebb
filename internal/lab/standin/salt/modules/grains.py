"""Shows the grains."""

from typing import Any

__grains__: dict[str, Any] = {}


def items() -> dict[str, Any]:
    return __grains__


def get(key: str, default: Any = "") -> Any:
    return __grains__.get(key, default)


def item(*keys: str) -> dict[str, Any]:
    return {key: get(key) for key in keys}

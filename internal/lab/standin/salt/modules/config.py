"""Shows the configuration as the minion has read it."""

from typing import Any

__opts__: dict[str, Any] = {}


def get(key: str, default: Any = "") -> Any:
    return __opts__.get(key, default)

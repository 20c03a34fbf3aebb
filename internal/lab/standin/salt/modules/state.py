"""Applies one state file from the master."""

from typing import Any

import salt.state

__salt__: Any = None
__grains__: dict[str, Any] = {}
__context__: dict[str, Any] = {}
__files__: Any = None


def apply(mods: str, pillar: dict[str, Any] | None = None) -> Any:
    name = mods.replace(".", "/")
    files = __files__(name)
    source = files.get(f"{name}.sls", files.get(f"{name}/init.sls"))
    if source is None:
        __context__["retcode"] = 1
        return [f"No matching sls found for '{mods}' in env 'base'"]
    results = salt.state.run(salt.state.render(source, grains=__grains__, pillar=pillar or {}), mods, __salt__)
    __context__["retcode"] = 0 if all(result["result"] for result in results.values()) else 2
    return results


sls = apply

"""The least of a state system: Jinja, then YAML, then each cmd.run in the order of the file."""

from typing import Any

import jinja2
import markupsafe
import requests
import yaml

__all__ = ["markupsafe", "render", "requests", "run"]


def render(source: bytes, **names: Any) -> dict[str, Any]:
    return dict(yaml.safe_load(jinja2.Template(source.decode(), undefined=jinja2.StrictUndefined).render(names)) or {})


def run(states: dict[str, Any], sls: str, modules: Any) -> dict[str, dict[str, Any]]:
    results = {}
    for state_id, functions in states.items():
        for function, listed in functions.items():
            args = {"name": state_id, **{key: value for pair in listed or [] for key, value in pair.items()}}
            module, _, name = function.partition(".")
            if function == "cmd.run":
                result = _cmd_run(args, modules)
            else:
                comment = f"State '{function}' was not found in SLS '{sls}'\nReason: '{function}' is not available.\n"
                result = {"result": False, "comment": comment, "changes": {}}
            results[f"{module}_|-{state_id}_|-{args['name']}_|-{name}"] = {"name": args["name"], "__id__": state_id, **result}
    return results


def _cmd_run(args: dict[str, Any], modules: Any) -> dict[str, Any]:
    if "onlyif" in args and modules["cmd.retcode"](args["onlyif"]) != 0:
        return {"result": True, "comment": "onlyif condition is false", "changes": {}}
    if "unless" in args and modules["cmd.retcode"](args["unless"]) == 0:
        return {"result": True, "comment": "unless condition is true", "changes": {}}
    changes = modules["cmd.run_all"](args["name"], bg=args.get("bg", False))
    return {"result": changes["retcode"] == 0, "comment": f'Command "{args["name"]}" run', "changes": changes}

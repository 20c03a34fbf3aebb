"""Runs shell commands. They stay in the minion's cgroup, so stopping the minion kills them."""

import subprocess
from typing import Any

__context__: dict[str, Any] = {}


def __virtual__() -> str:
    return "cmd"


def run_all(cmd: str, bg: bool = False) -> dict[str, Any]:
    return _run(cmd, bg, subprocess.PIPE)


def run(cmd: str, bg: bool = False) -> str:
    return str(_run(cmd, bg, subprocess.STDOUT)["stdout"])


def retcode(cmd: str) -> int:
    return int(run_all(cmd)["retcode"])


def _run(cmd: str, bg: bool, errors: int) -> dict[str, Any]:
    if bg:
        child = subprocess.Popen(cmd, shell=True, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        return {"pid": child.pid, "retcode": 0, "stdout": "", "stderr": ""}
    child = subprocess.Popen(cmd, shell=True, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=errors)
    out, err = (text.decode(errors="replace").rstrip() if text else "" for text in child.communicate())
    __context__["retcode"] = child.returncode
    return {"pid": child.pid, "retcode": child.returncode, "stdout": out, "stderr": err}

"""Usage: in_lab.py PROGRAM MUTATION...

Runs a few of the sweep's mutants in a root of the lab, which needs none of the sweep's own cache. Each is mended before
the next is made. It breaks the machine that it runs on, so it starts only with SWEEP_THROW_AWAY_ROOT=1.
"""

from __future__ import annotations

import os
import re
import sys
from random import Random

from mutations import MUTATIONS, Program
from trial import call, doctor, locate, mentions, problems, statement

# A mutation that leaves the program working is undone by the doctor, or is harmless, and another seed is tried.
SEEDS = range(8)


def survey(name: str) -> Program:
    """The lab has no strace, so Python itself says which files it loads."""
    argv = [name, "--version"]
    files = re.findall(r"^# code object from '?(/[^'\n]+)", call("user", argv, {"PYTHONVERBOSE": "1"}).err, re.MULTILINE)
    modules = [module for module in map(locate, sorted(set(files))) if module and module[0].startswith("/usr/lib/python3/")]
    return Program(argv, "user", "/usr/bin/python3", modules, ["/usr/lib/x86_64-linux-gnu/libyaml-0.so.2"])


def trial(p: Program, mutation: str) -> str:
    """Gives what the doctor failed to do, or nothing."""
    for seed in SEEDS:
        damage = MUTATIONS[mutation](p, Random(seed))
        if call(p.user, p.argv).status:
            break
    else:
        return "no seed broke the program"
    ran, report = doctor(p)
    if ran.status != 1 or not mentions(statement(problems(report)[0]), damage.names):
        return f"{damage.target} was not named: {ran.out}"
    if mutation.startswith("library"):
        return ""  # The lab's repository has no package of a shared library, so this mutation must come last.
    fix = call("root", ["saltup", "doctor", "--program", p.argv[0], "--fix", "--yes"])
    if fix.status or call(p.user, p.argv).status:
        return f"{damage.target} was not mended: {fix.out}{fix.err}"
    return ""


if __name__ == "__main__":
    if os.environ.get("SWEEP_THROW_AWAY_ROOT") != "1":
        sys.exit(__doc__)
    program = survey(sys.argv[1])
    for kind in sys.argv[2:]:
        if miss := trial(program, kind):
            sys.exit(f"{kind}: {miss}")

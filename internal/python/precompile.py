"""Compiles one share of the Python files under a directory, as compileall would, but from the last file to the first.

The arguments are the directory, the share's number, the number of shares, and the id of a compileall that works on the
same directory, or 0. That compileall starts at the first file and passes over those that are done, so the two meet.
"""

import compileall
import os
import sys
from collections.abc import Iterator


def sources(directory: str) -> Iterator[str]:
    """Yield the files in the order in which compileall takes them."""
    try:
        entries = sorted(os.scandir(directory), key=lambda entry: entry.name)
    except OSError:
        return
    for entry in entries:
        if entry.is_dir(follow_symlinks=False):
            yield from sources(entry.path)
        elif entry.name.endswith(".py"):
            yield entry.path


def main(arguments: list[str]) -> None:
    share, shares, partner = (int(word) for word in arguments[1:])
    for path in list(sources(arguments[0]))[::-1][share::shares]:
        if partner and not os.path.exists(f"/proc/{partner}"):
            return
        compileall.compile_file(path, quiet=2)


main(sys.argv[1:])

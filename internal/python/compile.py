"""Prints, as lines of JSON, the files under a directory that do not compile. It writes nothing, and runs none of them."""

import importlib.util
import json
import os
import sys
import warnings


def has_current_bytecode(path: str) -> bool:
    try:
        source = os.stat(path)
        with open(importlib.util.cache_from_source(path), "rb") as cache:
            header = cache.read(12)
    except OSError:
        return False
    # This is the test by which compileall passes a file over.
    return header == importlib.util.MAGIC_NUMBER + bytes(4) + (int(source.st_mtime) & 0xFFFFFFFF).to_bytes(4, "little")


def main(top: str) -> None:
    warnings.simplefilter("ignore")
    for directory, _, names in os.walk(top):
        for name in sorted(names):
            path = os.path.join(directory, name)
            if not name.endswith(".py") or not os.path.isfile(path) or has_current_bytecode(path):
                continue
            try:
                with open(path, "rb") as source:
                    compile(source.read(), path, "exec", dont_inherit=True)
            except (SyntaxError, ValueError) as error:
                line, reason = getattr(error, "lineno", 0) or 0, getattr(error, "msg", str(error))
                print(json.dumps({"path": path, "line": line, "reason": reason}), flush=True)
            except OSError:
                continue


main(sys.argv[1])

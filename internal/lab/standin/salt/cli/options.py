"""The options that all programs share."""

import argparse
import os

from salt import payload, syspaths, version

__all__ = ["parser", "payload"]


def parser() -> argparse.ArgumentParser:
    options = argparse.ArgumentParser(description="A stand-in for Salt, for saltup's tests.")
    options.add_argument("--version", action="version", version=f"%(prog)s {version.__version__} (stand-in)")
    options.add_argument("-c", "--config-dir", default=os.environ.get("SALT_CONFIG_DIR", syspaths.CONFIG_DIR))
    options.add_argument("-l", "--log-level")
    return options

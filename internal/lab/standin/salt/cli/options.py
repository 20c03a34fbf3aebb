"""The options that all programs share, and how they print."""

import argparse
import json
import logging
import os
import sys
from typing import Any

import yaml

from salt import config, logs, payload, syspaths, version
from salt.exceptions import SaltConfigurationError

__all__ = ["parser", "payload", "read_config", "show"]

_USAGE_ERROR = 64


def parser() -> argparse.ArgumentParser:
    options = argparse.ArgumentParser(description="A stand-in for Salt, for saltup's tests.")
    options.add_argument("--version", action="version", version=f"%(prog)s {version.__version__} (stand-in)")
    options.add_argument("-c", "--config-dir", default=os.environ.get("SALT_CONFIG_DIR", syspaths.CONFIG_DIR))
    options.add_argument("-l", "--log-level")
    options.add_argument("--out", "--output")
    return options


def read_config(args: argparse.Namespace, role: str) -> config.Opts:
    logs.to_console()
    path = f"{args.config_dir}/{role}"
    try:
        opts = config.master_config(path) if role == "master" else config.minion_config(path, getattr(args, "proxyid", ""))
    except SaltConfigurationError:
        sys.exit(1)
    except (TypeError, ValueError, PermissionError) as error:
        print(f"Usage: {os.path.basename(sys.argv[0])} [options]", file=sys.stderr)
        logging.getLogger("salt.utils.parsers").exception(str(error))  # noqa: TRY401
        sys.exit(_USAGE_ERROR)
    logs.set_level(args.log_level or opts["log_level"])
    return opts


def show(args: argparse.Namespace, answers: dict[str, Any]) -> None:
    if args.out == "json":
        print(json.dumps(answers, indent=4), flush=True)
        return
    for name, value in answers.items():
        text = yaml.safe_dump(value) if isinstance(value, (dict, list)) else str(value)
        print(f"{name}:", *(f"    {line}" for line in text.splitlines()), sep="\n", flush=True)

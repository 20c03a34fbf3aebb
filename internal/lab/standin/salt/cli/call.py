"""salt-call, with three functions that always run locally."""

import json

import yaml

from salt import config, minion, version
from salt.cli import options

__all__ = ["minion", "run"]


def run() -> None:
    parser = options.parser()
    parser.add_argument("--local", action="store_true")
    parser.add_argument("--out", "--output")
    parser.add_argument("function", choices=["test.ping", "test.version", "config.get"])
    parser.add_argument("key", nargs="?")
    args = parser.parse_args()
    opts = config.minion_config(f"{args.config_dir}/minion")
    value = {"test.ping": True, "test.version": version.__version__, "config.get": opts.get(args.key, "")}[args.function]
    if args.out == "json":
        print(json.dumps({"local": value}))
    else:
        text = yaml.safe_dump(value) if isinstance(value, (dict, list)) else value
        print(f"local:\n    {text}")

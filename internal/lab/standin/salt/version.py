"""The release, and the flaw if it has one, that the build wrote beside this file."""

from pathlib import Path

__version__ = Path(__file__).with_name("_version.txt").read_text().strip()
FLAW = Path(__file__).with_name("_flaw.txt").read_text().strip()
LINE = int(__version__.partition(".")[0])

# Salt 3007.1 speaks the protocol from before 3006.12 and 3007.4, and uses Cryptodome in place of cryptography.
IS_OLD = __version__ == "3007.1"
PROTOCOL = 2 if IS_OLD else 3

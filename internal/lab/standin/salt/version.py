"""The release, and the flaw if it has one, that the build wrote beside this file."""

from pathlib import Path

__version__ = Path(__file__).with_name("_version.txt").read_text().strip()
FLAW = Path(__file__).with_name("_flaw.txt").read_text().strip()

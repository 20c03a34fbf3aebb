"""A stand-in for the looseversion library, which Debian 12 does not have."""

from packaging.version import Version as LooseVersion

__all__ = ["LooseVersion"]

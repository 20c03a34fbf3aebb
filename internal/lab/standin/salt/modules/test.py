"""Functions that show that a minion answers."""

import time

import salt.version


def ping() -> bool:
    return True


def version() -> str:
    return salt.version.__version__


def sleep(length: float) -> bool:
    time.sleep(length)
    return True

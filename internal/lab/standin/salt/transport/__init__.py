"""How the daemons of the stand-in reach each other."""

NAMES = ("zeromq", "tcp", "ws")

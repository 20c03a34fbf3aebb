"""Real ZeroMQ sockets, of the types that Salt has on its two ports."""

from typing import Any

import zmq

from salt import payload, version
from salt.exceptions import SaltReqTimeoutError


def open_socket(kind: int) -> zmq.Socket:
    socket = zmq.Context.instance().socket(kind)
    socket.linger = 0
    return socket


def subscribe(uri: str) -> zmq.Socket:
    socket = open_socket(zmq.SUB)
    socket.subscribe(b"")
    socket.connect(uri)
    return socket


class Requests:
    """A connection to a master's request port, which stays open until it is closed."""

    def __init__(self, uri: str, timeout: Any, tries: int = 1) -> None:
        self.uri, self.timeout, self.tries = uri, timeout, tries
        self.socket = self._connect()

    def _connect(self) -> zmq.Socket:
        socket = open_socket(zmq.REQ)
        socket.connect(self.uri)
        return socket

    def send(self, load: dict[str, Any], *, understood: bool = True) -> Any:
        """Return the master's answer. A request that it would not understand gets none."""
        deadline = 0.0 + self.timeout
        for _ in range(max(1, self.tries)):
            if understood:
                self.socket.send(payload.dumps({"enc": "clear", "load": load, "version": version.PROTOCOL}))
            if self.socket.poll(int(deadline * 1000)):
                return payload.loads(self.socket.recv())
            self.socket.close()
            self.socket = self._connect()
        raise SaltReqTimeoutError("Message timed out")

    def close(self) -> None:
        self.socket.close()

"""Real ZeroMQ sockets on Salt's ports. Nothing is sent over them."""

import zmq


def bind(port: int) -> zmq.Socket:
    socket = zmq.Context.instance().socket(zmq.ROUTER)
    socket.bind(f"tcp://0.0.0.0:{port}")
    return socket


def connect(host: str, port: int) -> zmq.Socket:
    socket = zmq.Context.instance().socket(zmq.DEALER)
    socket.connect(f"tcp://{host}:{port}")
    return socket

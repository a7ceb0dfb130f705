"""A socket between a process of the job and the hub. It carries Python's values, and open files with them."""

import os
import pickle
import socket
from collections.abc import Sequence
from typing import Any

HEADER_BYTES = 8
MOST_FILES = 253


class Line:
    def __init__(self, descriptor: int) -> None:
        self._socket = socket.socket(fileno=descriptor)
        self._socket.setblocking(True)
        self.fileno = self._socket.fileno
        self.close = self._socket.close

    def send(self, message: object, files: Sequence[int] = ()) -> None:
        body = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
        header = len(body).to_bytes(HEADER_BYTES, "little")
        if files:
            socket.send_fds(self._socket, [header], files)
        self._socket.sendall(body if files else header + body)

    def receive(self) -> tuple[Any, list[int]]:
        """Raises EOFError or OSError if the other side has gone."""
        header, files, _, _ = socket.recv_fds(self._socket, HEADER_BYTES, MOST_FILES)
        for file in files:
            os.set_inheritable(file, False)
        size = int.from_bytes(header + self._read(HEADER_BYTES - len(header)), "little")
        return pickle.loads(self._read(size)), files

    def has_data(self) -> bool:
        try:
            return bool(self._socket.recv(1, socket.MSG_PEEK | socket.MSG_DONTWAIT))
        except OSError:
            return False

    def _read(self, size: int) -> bytearray:
        data = bytearray(size)
        rest = memoryview(data)
        while rest:
            if (count := self._socket.recv_into(rest)) == 0:
                raise EOFError
            rest = rest[count:]
        return data


def line_ends() -> tuple[list[int], list[int]]:
    """The hub's and a process's ends of its two lines: one for its events, and one for the hub's words."""
    pairs = [socket.socketpair() for _ in range(2)]
    return [pair[0].detach() for pair in pairs], [pair[1].detach() for pair in pairs]


def close_all(descriptors: Sequence[int]) -> None:
    for descriptor in descriptors:
        os.close(descriptor)

"""Our TCP, in test/bench/tcp.c, and the bytes that it sends and expects."""

import json
import socket
import subprocess
from typing import Any

from .support import BUILD, Failure
from .testnet import Testnet

PORT = 9200
PERIOD = 251
CHUNK = 1000 * PERIOD
PATTERN = bytes(range(PERIOD)) * (CHUNK // PERIOD + 1)


def send_pattern(link: socket.socket, size: int) -> None:
    for offset in range(0, size, CHUNK):
        link.sendall(memoryview(PATTERN)[: min(CHUNK, size - offset)])
    link.shutdown(socket.SHUT_WR)


def receive_pattern(link: socket.socket) -> int:
    """Reads to the end, and returns the length."""
    size = 0
    while data := link.recv(CHUNK):
        if not PATTERN.startswith(data, size % PERIOD):
            raise Failure(f"wrong bytes after {size}")
        size += len(data)
    return size


class TcpPeer:
    """It has an address of its own on a host's eth0. Leaving the `with` block ends it."""

    def __init__(self, net: Testnet, host: int, size: int, *options: object) -> None:
        self.address = net.address(100 + host)
        program = BUILD / "test/bench_tcp"
        command = net.command(host, program, "eth0", self.address, PORT, size, *options)
        self.process = subprocess.Popen(command, stdout=subprocess.PIPE, bufsize=0)
        if not self.process.stdout or self.process.stdout.readline() != b"ready\n":
            raise Failure(f"{program} did not start")

    def result(self, seconds: float = 20) -> Any:
        return json.loads(self.process.communicate(timeout=seconds)[0])

    def __enter__(self) -> "TcpPeer":
        return self

    def __exit__(self, *_: object) -> None:
        with self.process:
            self.process.kill()

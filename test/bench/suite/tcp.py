"""Unencrypted TCP with no copy through user space: the fastest that a script can do."""

import fcntl
import os
import socket
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

PORT = 9100
CHUNK = 1 << 20

# Debian 12's mypy doesn't know these two.
splice = os.splice  # type: ignore[attr-defined]
TCP_CONGESTION = socket.TCP_CONGESTION  # type: ignore[attr-defined]


def connect(address: str, congestion: str, port: int = PORT) -> socket.socket:
    link = socket.socket()
    link.setsockopt(socket.IPPROTO_TCP, TCP_CONGESTION, congestion.encode())
    link.connect((address, port))
    return link


def send_range(link: socket.socket, file: int, start: int, end: int) -> None:
    while start < end:
        sent = os.sendfile(link.fileno(), file, start, end - start)
        if not sent:
            raise EOFError("the file shrank")
        start += sent


def finish(link: socket.socket) -> None:
    """Returns once the far side has closed, which it does when it has everything."""
    link.shutdown(socket.SHUT_WR)
    link.recv(1)


def send(source: Path, addresses: list[str], congestion: str) -> None:
    def stream(address: str) -> None:
        with connect(address, congestion) as link, source.open("rb") as file:
            send_range(link, file.fileno(), 0, source.stat().st_size)
            finish(link)

    with ThreadPoolExecutor(len(addresses)) as pool:
        list(pool.map(stream, addresses))


def receive(copy: Path, forward_to: str | None, congestion: str) -> None:
    pipe_out, pipe_in = os.pipe()
    fcntl.fcntl(pipe_in, fcntl.F_SETPIPE_SZ, CHUNK)
    file = os.open(copy, os.O_RDWR | os.O_CREAT, 0o644)
    upstream, _ = socket.create_server(("", PORT)).accept()
    downstream = connect(forward_to, congestion) if forward_to else None
    written = 0
    while count := splice(upstream.fileno(), pipe_in, CHUNK):
        start = written
        while written < start + count:
            written += splice(pipe_out, file, start + count - written)
        if downstream:
            send_range(downstream, file, start, written)
    if downstream:
        finish(downstream)
    upstream.close()

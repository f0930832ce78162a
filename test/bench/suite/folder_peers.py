"""Other ways to send a folder to every host."""

import os
import socket
import subprocess
from functools import partial
from pathlib import Path

from rig import Testnet

from . import tcp
from .peers import Peers
from .process import Job
from .race import Contender

RSYNC_PORT = 8730
TAR_BLOCKS = "--blocking-factor=512"


def run_together(commands: list[list[str]]) -> None:
    processes = [subprocess.Popen(command) for command in commands]
    if any([process.wait() for process in processes]):
        raise OSError(f"{commands[0][0]} failed")


def rsync(peers: Peers, name: str, *flags: str) -> Contender:
    """One client for each host, all at once, to daemons. Every variant has the same copies."""
    copies = peers.copies("rsync")
    receivers: dict[int, Job] = {}
    for host, copy in copies.items():
        copy.parent.mkdir(parents=True, exist_ok=True)
        settings = copy.parent.with_suffix(".conf")
        settings.write_text(
            "reverse lookup = no\nuse chroot = no\nlog file = /dev/null\n"
            f"[in]\npath = {copy.parent}\nread only = no\nuid = 0\ngid = 0\n"
        )
        daemon = f"rsync --daemon --no-detach --port {RSYNC_PORT} --config {settings}"
        receivers[host] = daemon.split()
    client = ["rsync", "--archive", "--inplace", "--modify-window=-1", *flags, str(peers.source)]
    clients = [[*client, f"rsync://{Testnet.address(host)}:{RSYNC_PORT}/in"] for host in copies]
    sender = partial(run_together, clients)
    return Contender(name, sender, list(copies.values()), receivers, RSYNC_PORT)


def send_tar(source: Path, address: str) -> None:
    with tcp.connect(address, "bbr") as link:
        create = ["tar", "--create", TAR_BLOCKS, source.name]
        subprocess.run(create, cwd=source.parent, stdout=link.fileno(), check=True)
        tcp.finish(link)


def receive_tar(copy: Path, forward_to: str | None) -> None:
    upstream, _ = socket.create_server(("", tcp.PORT)).accept()
    os.chdir(copy.parent)
    extract = f"tar --extract --read-full-records {TAR_BLOCKS}"
    if forward_to is None:
        subprocess.run(extract, shell=True, stdin=upstream.fileno(), check=True)
    else:
        with tcp.connect(forward_to, "bbr") as link:
            tar = subprocess.Popen(extract.split(), stdin=subprocess.PIPE, pipesize=tcp.CHUNK)
            assert tar.stdin
            while chunk := upstream.recv(tcp.CHUNK):
                link.sendall(chunk)
                tar.stdin.write(chunk)
            tar.stdin.close()
            tcp.finish(link)
            tar.wait()
    upstream.close()


def tar_chain(peers: Peers) -> Contender:
    copies = peers.copies("tar-chain")
    receivers: dict[int, Job] = {
        host: partial(receive_tar, copy, peers.next_address(host)) for host, copy in copies.items()
    }
    sender = partial(send_tar, peers.source, peers.address(2))
    return Contender("tar-chain", sender, list(copies.values()), receivers, tcp.PORT)

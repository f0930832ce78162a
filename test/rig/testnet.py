"""Hosts in network namespaces, made by scripts/testnet. Its --help describes them."""

import ctypes
import itertools
import json
import os
import shutil
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache

from .support import ROOT, Failure

CLONE_NEWNET = 0x40000000

serials = itertools.count()


def join_namespace(path: str) -> None:
    with open(path, "rb") as namespace:
        if ctypes.CDLL(None, use_errno=True).setns(namespace.fileno(), CLONE_NEWNET) != 0:
            raise OSError(ctypes.get_errno(), f"cannot enter {path}")


def output_of(*words: object) -> str:
    command = [str(word) for word in words]
    result = subprocess.run(command, capture_output=True, text=True, timeout=60)
    if result.returncode != 0:
        raise Failure(f"{' '.join(command)}: {result.stdout}{result.stderr}")
    return result.stdout


class Testnet:
    """Hosts are numbered from 1. Leaving the `with` block ends every process inside."""

    __test__ = False  # for pytest, which goes by the name

    def __init__(self, hosts: int, *options: object) -> None:
        self.name = f"{os.environ.get('WEFT_TESTNET', 'weft')}{os.getpid()}-{next(serials)}"
        self.hosts = range(1, hosts + 1)
        self.do("up", hosts, *options)

    def __enter__(self) -> "Testnet":
        return self

    def __exit__(self, *_: object) -> None:
        self.do("down")

    @staticmethod
    @cache
    def obstacle() -> str | None:
        """Why this machine cannot make one, if it cannot."""
        if os.geteuid() != 0:
            return "network namespaces need root"
        for program in "ip", "nft", "ethtool", "jq", "unshare":
            if not shutil.which(program):
                return f"{program} is not installed"
        if subprocess.run(["unshare", "--net", "true"], capture_output=True).returncode != 0:
            return "network namespaces are not allowed here"
        return None

    def do(self, verb: str, *arguments: object) -> str:
        """A command of the script, such as do("loss", 5) or do("cut", 2, "eth0")."""
        return output_of(ROOT / "scripts/testnet", verb, self.name, *arguments)

    def namespace(self, host: int) -> str:
        """Host 0 is the switch, where h<host>eth<rail> are the ports of the bridge br<rail>."""
        return f"{self.name}-h{host}" if host else f"{self.name}-sw"

    def command(self, host: int, *words: object) -> list[str]:
        return ["ip", "netns", "exec", self.namespace(host), *map(str, words)]

    def run(self, host: int, *words: object) -> str:
        return output_of(*self.command(host, *words))

    @contextmanager
    def inside(self, host: int) -> Iterator[None]:
        """Sockets and processes that this thread makes meanwhile belong to the host."""
        with open("/proc/thread-self/ns/net", "rb") as home:
            join_namespace(f"/run/netns/{self.namespace(host)}")
            try:
                yield
            finally:
                join_namespace(f"/proc/self/fd/{home.fileno()}")

    @staticmethod
    def address(host: int, rail: int = 0) -> str:
        return f"10.{77 + rail}.0.{host}"

    @staticmethod
    def routed_address(host: int) -> str:
        return f"10.99.0.{host}"

    def ports(self, host: int) -> list[str]:
        links = json.loads(self.run(host, "ip", "-json", "link", "show", "type", "veth"))
        return [link["ifname"] for link in links if link]

    def add_segment(self, name: str, hosts: Sequence[int], rate: str, subnet: str = "") -> None:
        """One more switch, with a port on a host each time it is listed. `subnet` is as 10.1.2."""
        self.run(0, "ip", "link", "add", name, "up", "type", "bridge", "mcast_snooping", 0)
        for number, host in enumerate(hosts, 1):
            port = f"{name}{number}"
            peer = ["peer", "name", port, "netns", self.namespace(host)]
            self.run(0, "ip", "link", "add", port, "up", "master", name, "type", "veth", *peer)
            self.run(host, "ip", "link", "set", port, "up")
            for side in 0, host:
                shaper = ["tbf", "rate", rate, "burst", "128k", "latency", "50ms"]
                self.run(side, "tc", "qdisc", "add", "dev", port, "root", *shaper)
            if subnet:
                self.run(host, "ip", "address", "add", f"{subnet}.{number}/24", "dev", port)

    def listens(self, host: int, port: int) -> bool:
        return bool(self.run(host, "ss", "-Hlntu", f"sport = :{port}"))

    def bytes_sent(self, host: int) -> int:
        """The headers of a train that travels whole count once."""
        links = json.loads(self.run(host, "ip", "-json", "-stats", "link", "show", "type", "veth"))
        return sum(int(link["stats64"]["tx"]["bytes"]) for link in links if link)

    def block_multicast(self) -> None:
        chain = "type filter hook forward priority 0; ip daddr 224.0.0.0/4 drop;"
        self.run(0, "nft", f"table bridge multicast {{ chain block {{ {chain} }}; }}")

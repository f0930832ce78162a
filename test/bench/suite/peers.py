"""Other ways to send a file to every host, each at the best settings that were found for it."""

from functools import partial
from pathlib import Path

from rig import Cluster, Testnet

from . import tcp
from .process import Job
from .race import Contender

SOCKET_BUFFER = 4 << 20
UDPCAST_PORT = 9000
UFTP_PORT = 1044


class Peers:
    """None of them encrypts."""

    def __init__(self, cluster: Cluster, source: Path, routed: bool = False) -> None:
        assert cluster.net
        self.routed = routed
        self.source = source
        self.folder = cluster.folder
        self.hosts = cluster.net.hosts[1:]

    def address(self, host: int) -> str:
        return Testnet.routed_address(host) if self.routed else Testnet.address(host)

    def copies(self, peer: str) -> dict[int, Path]:
        return {host: self.folder / peer / f"h{host}" / self.source.name for host in self.hosts}

    def next_address(self, host: int) -> str | None:
        return self.address(host + 1) if host + 1 in self.hosts else None

    def tcp(self, scheme: str, congestion: str) -> Contender:
        """In a "chain" each host relays to the next. With "each", the sender serves them all."""
        name = f"tcp-{scheme}-{congestion}"
        chain = scheme == "chain"
        copies = self.copies(name)
        receivers: dict[int, Job] = {
            host: partial(tcp.receive, copy, self.next_address(host) if chain else None, congestion)
            for host, copy in copies.items()
        }
        addresses = [self.address(host) for host in (self.hosts[:1] if chain else self.hosts)]
        sender = partial(tcp.send, self.source, addresses, congestion)
        return Contender(name, sender, list(copies.values()), receivers, tcp.PORT)

    def udpcast(self) -> Contender:
        copies = self.copies("udpcast")
        common = f"--interface eth0 --portbase {UDPCAST_PORT} --nokbd --no-progress"
        receivers: dict[int, Job] = {
            host: f"udp-receiver {common} --nosync --rcvbuf {SOCKET_BUFFER} --file {copy}".split()
            for host, copy in copies.items()
        }
        sender = (
            f"udp-sender {common} --full-duplex --nopointopoint --slice-size 1024"
            f" --max-slice-size 1024 --min-receivers {len(copies)} --max-wait 3"
            f" --rexmit-hello-interval 20 --file {self.source}"
        )
        return Contender("udpcast", sender.split(), list(copies.values()), receivers, UDPCAST_PORT)

    def uftp(self, link_mbit: int | None) -> Contender:
        """uftp sends at a fixed rate, so it is told one that the link and the receivers take."""
        copies = self.copies("uftp")
        rate_kbit = link_mbit * 940 if link_mbit else 600_000 if len(copies) >= 8 else -1
        common = f"-I eth0 -p {UFTP_PORT} -B {SOCKET_BUFFER} -x 1"
        receivers: dict[int, Job] = {
            host: f"uftpd -d {common} -K ec:prime256v1 -U {host:#010x} -D {copy.parent}".split()
            for host, copy in copies.items()
        }
        members = ",".join(f"{host:#010x}" for host in copies)
        sender = (
            f"uftp {common} -Y none -h sha256 -e ecdh_ecdsa -b 1440 -r 0.01:0.005:0.1 -s 50"
            f" -R {rate_kbit} -H {members} {self.source}"
        )
        return Contender("uftp", sender.split(), list(copies.values()), receivers, UFTP_PORT)

"""One file to every node of a switched network, beside udpcast, uftp and TCP."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from rig import Cluster, Testnet, write_random

from ..case import MB, Case, Options, Row
from ..peers import Peers
from ..race import WEFT, Race, against_best, weft_cast

MULTICAST = "udpcast", "uftp"
WIRE_BYTES_AT_MOST = 1.15


@dataclass(frozen=True)
class Network:
    """The last three are targets: ratios to the best peer of a kind, and a share of the link."""

    receivers: int
    loss_percent: int = 0
    link_mbit: int | None = None
    size_mb: float = 256
    tcp_schemes: tuple[str, ...] = ()
    times_tcp: float | None = None
    times_multicast: float | None = None
    share_of_link: float | None = None

    def case(self) -> Case:
        link = f"{self.link_mbit}m".replace("1000m", "1g") if self.link_mbit else "open"
        loss = f"-loss{self.loss_percent}" if self.loss_percent else ""
        rate = f"{self.link_mbit} Mbit/s" if self.link_mbit else "unshaped"
        about = f"{self.size_mb:g} MB to {self.receivers}, {rate}, {self.loss_percent}% loss"
        return Case(f"cast-{link}-{self.receivers}{loss}", about, self.run)

    def run(self, options: Options) -> Iterator[Row]:
        shape = ["--rate", f"{self.link_mbit}mbit"] if self.link_mbit else []
        with Testnet(self.receivers + 1, *shape) as net, Cluster(net) as cluster:
            if self.loss_percent:
                net.do("loss", self.loss_percent)
            cluster.start(self.receivers + 1)
            source = write_random(cluster.folder / "file", options.size(self.size_mb))
            peers = Peers(cluster, source)
            controls = ["bbr"] if self.loss_percent else ["bbr", "cubic"]
            tcp = [peers.tcp(kind, control) for kind in self.tcp_schemes for control in controls]
            results = Race(cluster, source, options).run(
                weft_cast(cluster, source), [peers.udpcast(), peers.uftp(self.link_mbit), *tcp]
            )

        weft = results[WEFT]
        yield against_best(results, MULTICAST, self.times_multicast)
        if tcp:
            yield against_best(results, [peer.name for peer in tcp], self.times_tcp)
        if self.link_mbit:
            share = weft.size * 8 / weft.seconds / (self.link_mbit * MB)
            yield Row(str(weft), "the link", share, self.share_of_link)
        if weft.size >= MB:
            yield Row("bytes on the wire", "the file", weft.wire, at_most=WIRE_BYTES_AT_MOST)


def small_file(options: Options) -> Iterator[Row]:
    return Network(8, size_mb=0.001, times_multicast=10).run(replace(options, size_mb=None))


def over_memif(options: Options) -> Iterator[Row]:
    with Cluster() as cluster:
        for number, role in enumerate(["server", "client"], 1):
            device = f"net_memif0,role={role},socket={cluster.folder}/memif,socket-abstract=no"
            cluster.add(ports=[{"device": device, "address": f"10.0.0.{number}/24"}])
        for node in cluster:
            node.start()
        cluster.start()
        source = write_random(cluster.folder / "file", options.size(1024))
        yield Row(str(Race(cluster, source, options).run(weft_cast(cluster, source))[WEFT]))


NETWORKS = [
    *(Network(n, tcp_schemes=("chain", "each"), times_tcp=1.2, times_multicast=6) for n in (4, 8)),
    *(Network(n, loss, size_mb=128, times_multicast=2) for n in (4, 8) for loss in (1, 5)),
    Network(4, 0, 1000, tcp_schemes=("chain",), share_of_link=0.9),
    *(Network(4, loss, 1000, 256, ("chain",), 1, times_multicast=1.7) for loss in (1, 5)),
    *(Network(8, loss, 200, 64, share_of_link=s) for loss, s in [(0, 0.92), (1, 0.9), (5, 0.85)]),
]

CASES = [
    *(network.case() for network in NETWORKS),
    Case("cast-small", "1 KB to 8, from the command's start to its exit", small_file),
    Case("cast-memif", "1 GB to 1, on the ethdev driver", over_memif, needs_root=False),
]

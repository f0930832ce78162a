"""`weft perf` between two nodes, beside kernel TCP, TLS and libfabric."""

import json
import statistics
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from rig import Cluster, Testnet, wait_until
from rig.support import BUILD

from ..case import Case, Options, Row
from ..process import Process
from ..race import profiled

SECONDS = 1
TCP_PEER_PORT = 9101
FABRIC_PORT = 47592
IPERF_PORT = 5201

Measures = dict[str, Callable[[], float]]


@dataclass(frozen=True)
class Pair:
    """Two hosts, for a peer's server and client."""

    net: Testnet
    options: Options

    def converse(self, server: Sequence[object], client: Sequence[object], port: int) -> str:
        with Process(self.net, 2, server) as serving, Process(self.net, 1, client) as asking:
            serving.release()
            wait_until(partial(self.net.listens, 2, port), "the peer's server to listen")
            asking.release()
            return asking.finish(self.options.timeout)

    def tcp(self, kind: str, congestion: str, nodelay: int = 1, unsent_bytes: int = 0) -> float:
        program = [BUILD / "test/bench_tcp_peer", kind]
        settings = [SECONDS, congestion, nodelay, unsent_bytes]
        client = [*program, self.net.address(2), *settings]
        return float(self.converse([*program, "serve", *settings], client, TCP_PEER_PORT))

    def iperf(self, congestion: str) -> float:
        client = ["iperf3", "-JZc", self.net.address(2), "-t", SECONDS, "-C", congestion]
        report = json.loads(self.converse(["iperf3", "-s1"], client, IPERF_PORT))
        return float(report["end"]["sum_received"]["bits_per_second"])

    def fabric_round_trip(self) -> float:
        """It prints microseconds for each way, under "usec/xfer"."""
        program = ["fi_pingpong", "-p", "tcp", "-e", "msg", "-S", 64, "-I", 50000]
        output = self.converse(program, [*program, self.net.address(2)], FABRIC_PORT)
        return 2e-6 * float(output.splitlines()[-1].split()[-2])


@dataclass(frozen=True)
class Weft:
    """Nodes that run only during their own turns, since some poll."""

    pair: Pair
    key: str
    words: Sequence[object]
    poll: str = "adaptive"

    def port(self, driver: str, number: int, cluster: Cluster) -> dict[str, object]:
        if driver == "socket":
            return {"device": "eth0"}
        role = "server" if number == 1 else "client"
        memif = f"net_memif0,role={role},socket={cluster.folder}/memif,socket-abstract=no"
        address = f"{self.pair.net.address(100 + number)}/24"
        return {"device": memif if driver == "memif" else "eth0", "address": address}

    def measure(self, driver: str) -> float:
        with Cluster(self.pair.net) as cluster:
            for number in 1, 2:
                cluster.add(ports=[self.port(driver, number, cluster)], poll=self.poll).start()
            cluster.start()
            with profiled(self.pair.options.perf):
                result = cluster["n1"].json("perf", *self.words, "n2", "--time", f"{SECONDS}s")
        return float(result["results"][0][self.key])

    def on(self, *drivers: str) -> Measures:
        return {driver: partial(self.measure, driver) for driver in drivers}


def medians(options: Options, weft: Measures, peers: Measures) -> dict[str, float]:
    """The contenders take turns."""
    measures = weft | {name: peer for name, peer in peers.items() if options.wants(name)}
    samples: dict[str, list[float]] = {name: [] for name in measures}
    for name in list(measures) * options.runs:
        samples[name].append(measures[name]())
        print(f"    {name:24}{samples[name][-1]:12.4g}", file=sys.stderr)
    return {name: statistics.median(values) for name, values in samples.items()}


@dataclass(frozen=True)
class Unit:
    name: str
    scale: float
    best: Callable[[list[float]], float] = max

    def row(self, results: dict[str, float], driver: str, *peers: str, **target: float) -> Row:
        """weft's figure on that driver, as a multiple of the best of these peers'."""
        ran = [name for name in peers if name in results]
        texts = {name: f"{name} {n / self.scale:.4g} {self.name}" for name, n in results.items()}
        ratio = results[driver] / self.best([results[name] for name in ran]) if ran else None
        against = ", ".join(texts[name] for name in ran)
        return Row(texts[driver], against, ratio, target.get("at_least"), target.get("at_most"))


MICROSECONDS = Unit("µs", 1e-6, min)
GIGABITS = Unit("Gbit/s", 1e9)
MILLIONS = Unit("M/s", 1e6)


def ping_beside_bulk(options: Options) -> Iterator[Row]:
    """TCP_NOTSENT_LOWAT takes the socket's buffer out of a ping's way, and gets its own row."""
    with Testnet(2, "--rate", "1gbit") as net:
        pair = Pair(net, options)
        peers: Measures = {
            "tcp-cubic": lambda: pair.tcp("ping", "cubic") / 1e9,
            "tcp-bbr": lambda: pair.tcp("ping", "bbr") / 1e9,
            "tcp-cubic-lowat": lambda: pair.tcp("ping", "cubic", unsent_bytes=16384) / 1e9,
            "tcp-bbr-lowat": lambda: pair.tcp("ping", "bbr", unsent_bytes=16384) / 1e9,
        }
        weft = Weft(pair, "p99_seconds", ["ping", "--beside-bulk"])
        results = medians(options, weft.on("socket"), peers)
    yield MICROSECONDS.row(results, "socket", "tcp-cubic", "tcp-bbr", at_most=0.1)
    yield MICROSECONDS.row(results, "socket", "tcp-cubic-lowat", "tcp-bbr-lowat", at_most=0.1)


def small_sends(options: Options) -> Iterator[Row]:
    with Testnet(2) as net:
        pair = Pair(net, options)
        peers: Measures = {
            "tcp-nagle": partial(pair.tcp, "sends", "cubic", nodelay=0),
            "tcp-bbr": partial(pair.tcp, "sends", "bbr", nodelay=0),
            "tcp-nodelay": partial(pair.tcp, "sends", "cubic"),
        }
        weft = Weft(pair, "messages_per_second", ["send", "--size", 64])
        results = medians(options, weft.on("socket"), peers)
    yield MILLIONS.row(results, "socket", *peers, at_least=5)


def round_trip(options: Options) -> Iterator[Row]:
    targets = {"socket": 0.8, "packet": 0.8, "memif": 0.3}
    with Testnet(2) as net:
        pair = Pair(net, options)
        weft = Weft(pair, "mean_seconds", ["ping"], poll="always")
        results = medians(options, weft.on(*targets), {"fi_pingpong": pair.fabric_round_trip})
    for driver, target in targets.items():
        yield MICROSECONDS.row(results, driver, "fi_pingpong", at_most=target)


def large_writes(options: Options) -> Iterator[Row]:
    with Testnet(2) as net:
        pair = Pair(net, options)
        peers: Measures = {
            "tls-cubic": partial(pair.tcp, "tls", "cubic", nodelay=0),
            "tls-bbr": partial(pair.tcp, "tls", "bbr", nodelay=0),
            "iperf3": partial(pair.iperf, "cubic"),
        }
        weft = Weft(pair, "rate_bps", ["write", "--size", "1M"])
        results = medians(options, weft.on("socket", "packet"), peers)
    for driver in "socket", "packet":
        yield GIGABITS.row(results, driver, "tls-cubic", "tls-bbr", at_least=2)
        yield GIGABITS.row(results, driver, "iperf3")


CASES = [
    Case("perf-beside", "99th percentile of pings beside bulk data, 1 Gbit/s", ping_beside_bulk),
    Case("perf-sends", "64-byte Sends, one way", small_sends),
    Case("perf-ping", "mean 64-byte round trip, polling, over veth and memif", round_trip),
    Case("perf-writes", "1 MiB Writes, unshaped veth", large_writes),
]

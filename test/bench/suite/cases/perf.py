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
from ..race import WEFT, profiled

SECONDS = 1
TCP_PEER_PORT = 9101
FABRIC_PORT = 47592
IPERF_PORT = 5201

Measure = Callable[[], float]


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


def weft_perf(cluster: Cluster, options: Options, key: str, mode: str, *flags: object) -> float:
    with profiled(options.perf):
        result = cluster["n1"].json("perf", mode, "n2", "--time", f"{SECONDS}s", *flags)
    return float(result["results"][0][key])


def medians(options: Options, weft: Measure, peers: dict[str, Measure]) -> dict[str, float]:
    """The contenders take turns."""
    measures = {WEFT: weft} | {name: peer for name, peer in peers.items() if options.wants(name)}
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

    def row(self, results: dict[str, float], peers: Sequence[str], **target: float) -> Row:
        """weft's figure as a multiple of the best of these peers'."""
        ran = [name for name in peers if name in results]
        texts = {name: f"{value / self.scale:.3g} {self.name}" for name, value in results.items()}
        ratio = results[WEFT] / self.best([results[name] for name in ran]) if ran else None
        against = ", ".join(f"{name} {texts[name]}" for name in ran)
        return Row(texts[WEFT], against, ratio, target.get("at_least"), target.get("at_most"))


MICROSECONDS = Unit("µs", 1e-6, min)
GIGABITS = Unit("Gbit/s", 1e9)
MILLIONS = Unit("M/s", 1e6)


def ping_beside_bulk(options: Options) -> Iterator[Row]:
    with Testnet(2, "--rate", "1gbit") as net, Cluster(net) as cluster:
        cluster.start(2)
        pair = Pair(net, options)
        peers: dict[str, Measure] = {
            "tcp-cubic": lambda: pair.tcp("ping", "cubic") / 1e9,
            "tcp-bbr": lambda: pair.tcp("ping", "bbr") / 1e9,
            "tcp-cubic-lowat": lambda: pair.tcp("ping", "cubic", unsent_bytes=16384) / 1e9,
            "tcp-bbr-lowat": lambda: pair.tcp("ping", "bbr", unsent_bytes=16384) / 1e9,
        }
        weft = partial(weft_perf, cluster, options, "p99_seconds", "ping", "--beside-bulk")
        results = medians(options, weft, peers)
    yield MICROSECONDS.row(results, ["tcp-cubic", "tcp-bbr"], at_most=0.1)
    yield MICROSECONDS.row(results, ["tcp-cubic-lowat", "tcp-bbr-lowat"], at_most=0.1)


def small_sends(options: Options) -> Iterator[Row]:
    with Testnet(2) as net, Cluster(net) as cluster:
        cluster.start(2)
        tcp = partial(Pair(net, options).tcp, "sends")
        peers: dict[str, Measure] = {
            "tcp-nagle": partial(tcp, "cubic", nodelay=0),
            "tcp-bbr": partial(tcp, "bbr", nodelay=0),
            "tcp-nodelay": partial(tcp, "cubic"),
        }
        weft = partial(weft_perf, cluster, options, "messages_per_second", "send", "--size", 64)
        yield MILLIONS.row(medians(options, weft, peers), list(peers), at_least=5)


def round_trip(options: Options, over_memif: bool) -> Iterator[Row]:
    """The nodes poll, so they run only during their own turns."""

    def weft() -> float:
        with Cluster(None if over_memif else net) as cluster:
            for number, role in enumerate(["server", "client"], 1):
                device = f"net_memif0,role={role},socket={cluster.folder}/memif,socket-abstract=no"
                memif: dict[str, object] = {"device": device, "address": f"10.0.0.{number}/24"}
                cluster.add(ports=[memif] if over_memif else [], poll="always").start()
            cluster.start()
            return weft_perf(cluster, options, "mean_seconds", "ping")

    with Testnet(2) as net:
        results = medians(options, weft, {"fi_pingpong": Pair(net, options).fabric_round_trip})
    yield MICROSECONDS.row(results, ["fi_pingpong"], at_most=0.3 if over_memif else 0.8)


def large_writes(options: Options) -> Iterator[Row]:
    with Testnet(2) as net, Cluster(net) as cluster:
        cluster.start(2)
        pair = Pair(net, options)
        peers: dict[str, Measure] = {
            "tls-cubic": partial(pair.tcp, "tls", "cubic", nodelay=0),
            "tls-bbr": partial(pair.tcp, "tls", "bbr", nodelay=0),
            "iperf3": partial(pair.iperf, "cubic"),
        }
        weft = partial(weft_perf, cluster, options, "rate_bps", "write", "--size", "1M")
        results = medians(options, weft, peers)
    yield GIGABITS.row(results, ["tls-cubic", "tls-bbr"], at_least=2)
    yield GIGABITS.row(results, ["iperf3"])


CASES = [
    Case("perf-beside", "99th percentile of pings beside bulk data, 1 Gbit/s", ping_beside_bulk),
    Case("perf-sends", "64-byte Sends, one way", small_sends),
    Case("perf-ping-veth", "64-byte round trip, polling", partial(round_trip, over_memif=False)),
    Case("perf-ping-memif", "the same over memif", partial(round_trip, over_memif=True)),
    Case("perf-writes", "1 MiB Writes, unshaped", large_writes),
]

"""Two programs through libweft, beside kernel TCP and the engine's own `weft perf`."""

from collections.abc import Iterator
from functools import partial

from rig import Cluster, Testnet, wait_until
from rig.support import BUILD

from ..case import Case, Options, Row
from ..process import Process
from ..race import profiled
from .perf import GIGABITS, MICROSECONDS, MILLIONS, SECONDS, Measures, Pair, Weft, medians

MIB = 1 << 20


def between_programs(
    cluster: Cluster, options: Options, kind: str, size: int, seconds: float
) -> float:
    """Programs and daemons all sleep when they have nothing to do."""
    n1, n2 = cluster["n1"], cluster["n2"]
    program = BUILD / "test/program_speed"
    server = ["env", f"WEFT_SOCKET={n2.socket}", program, "serve", kind, size]
    client = ["env", f"WEFT_SOCKET={n1.socket}", program, "n2", kind, size, seconds]
    with Process(None, 0, server) as serving, Process(None, 0, client) as asking:
        serving.release()
        wait_until(
            lambda: any(row["listeners"] for row in n2.json("show", "programs")["programs"]),
            "the server to listen",
        )
        with profiled(options.perf):
            asking.release()
            return float(asking.finish(options.timeout))


def through_library(pair: Pair, kind: str, size: int, scale: float = 1) -> float:
    with Cluster(pair.net) as cluster:
        cluster.start(2)
        return scale * between_programs(cluster, pair.options, kind, size, SECONDS)


def in_engine(pair: Pair, key: str, *words: object) -> float:
    return Weft(pair, key, words).measure("socket")


def bandwidth(options: Options) -> Iterator[Row]:
    with Testnet(2) as net:
        pair = Pair(net, options)
        weft: Measures = {
            f"libweft-{kind}": partial(through_library, pair, kind, MIB, 8 * MIB)
            for kind in ("send", "write")
        }
        peers: Measures = {
            "weft-perf": partial(in_engine, pair, "rate_bps", "write", "--size", "1M"),
            "tls-cubic": partial(pair.tcp, "tls", "cubic", nodelay=0),
            "iperf3": partial(pair.iperf, "cubic"),
        }
        results = medians(options, weft, peers)
    for name in weft:
        for peer in peers:
            yield GIGABITS.row(results, name, peer)


def small_messages(options: Options) -> Iterator[Row]:
    with Testnet(2) as net:
        pair = Pair(net, options)
        peers: Measures = {
            "weft-perf": partial(in_engine, pair, "messages_per_second", "send", "--size", 64),
            "tcp-nagle": partial(pair.tcp, "sends", "cubic", nodelay=0),
        }
        results = medians(options, {"libweft": partial(through_library, pair, "send", 64)}, peers)
    for peer in peers:
        yield MILLIONS.row(results, "libweft", peer)


def round_trip(options: Options) -> Iterator[Row]:
    with Testnet(2) as net:
        pair = Pair(net, options)
        peers: Measures = {
            "weft-perf": partial(in_engine, pair, "mean_seconds", "ping"),
            "fi_pingpong": pair.fabric_round_trip,
        }
        results = medians(options, {"libweft": partial(through_library, pair, "ping", 64)}, peers)
    for peer in peers:
        yield MICROSECONDS.row(results, "libweft", peer)


CASES = [
    Case("library-bulk", "1 MiB sends and writes through libweft, unshaped veth", bandwidth),
    Case("library-sends", "64-byte sends through libweft, one way", small_messages),
    Case("library-ping", "mean 64-byte round trip through libweft, sleeping", round_trip),
]

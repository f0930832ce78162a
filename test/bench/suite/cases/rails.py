"""A stream or a cast over several rails. None of the peers encrypts."""

import json
import socket
import statistics
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial

from rig import Cluster, Testnet, wait_until, write_random

from ..case import MB, Case, Options, Row
from ..peers import Peers
from ..process import Job, Process
from ..race import Race, against_best, weft_cast

PORT = 5201
SECONDS = 3
CONTROLS = "cubic", "bbr"
SHARE_OF_LINKS = 0.88
SHARE_OF_FAST_RAIL = 0.97
CAST_MBIT = 200

CUTS_PER_RUN = 10
CUT_MBIT = 200
CUT_AFTER_SECONDS = 0.5
CUT_RUN_SECONDS = 2


def enable_mptcp(net: Testnet, rails: int) -> None:
    """Host 2 announces its other addresses, and host 1 opens a subflow to each."""
    for host in net.hosts:
        net.run(host, "sysctl", "-qw", "net.mptcp.enabled=1", "net.mptcp.stale_loss_cnt=1")
        net.run(host, "ip", "mptcp", "limits", "set", "subflows", 8, "add_addr_accepted", 8)
    for rail in range(1, rails):
        net.run(2, "ip", "mptcp", "endpoint", "add", net.address(2, rail), "signal")


@contextmanager
def two_nodes(mbits: Sequence[int]) -> Iterator[tuple[Testnet, Cluster]]:
    with Testnet(2, "--rails", len(mbits)) as net, Cluster(net) as cluster:
        for rail, mbit in enumerate(mbits):
            net.do("rate", f"{mbit}mbit", "--rail", rail)
        cluster.start(2, ports=[f"eth{rail}" for rail in range(len(mbits))])
        yield net, cluster


@contextmanager
def listening(net: Testnet, job: Job) -> Iterator[Process]:
    with Process(net, 2, job) as server:
        server.release()
        wait_until(partial(net.listens, 2, PORT), "the server to listen")
        yield server


def weft_mbit(cluster: Cluster, *flags: object) -> float:
    result = cluster["n1"].json("perf", "send", "n2", "--time", f"{SECONDS}s", *flags)
    return float(result["results"][0]["rate_bps"]) / MB


def mptcp_mbit(net: Testnet, control: str) -> float:
    iperf = ["mptcpize", "run", "iperf3", "--port", PORT]
    flags = ["--time", SECONDS, "--omit", 1, "--congestion", control, "--json"]
    with listening(net, [*iperf, "--server", "--one-off"]):
        report = net.run(1, *iperf, "--client", net.address(2), *flags)
    return float(json.loads(report)["end"]["sum_received"]["bits_per_second"]) / MB


def sum_of_rails(mbits: Sequence[int], options: Options) -> Iterator[Row]:
    runs = range(options.runs)
    with two_nodes(mbits) as (net, cluster):
        weft = statistics.median(weft_mbit(cluster) for _ in runs)
        yield Row(f"{weft:.0f} Mbit/s", "the links", weft / sum(mbits), SHARE_OF_LINKS)
        if options.wants("mptcp"):
            enable_mptcp(net, len(mbits))
            mptcp = max(statistics.median(mptcp_mbit(net, c) for _ in runs) for c in CONTROLS)
            yield Row(f"{weft:.0f} Mbit/s", f"MPTCP {mptcp:.0f} Mbit/s", weft / mptcp)


def poor_rail(options: Options) -> Iterator[Row]:
    with two_nodes([1000, 10]) as (_, cluster):
        runs = [(weft_mbit(cluster), weft_mbit(cluster, "--paths", 1)) for _ in range(options.runs)]
    both = statistics.median(run[0] for run in runs)
    alone = statistics.median(run[1] for run in runs)
    against = f"the fast rail alone {alone:.0f} Mbit/s"
    yield Row(f"{both:.0f} Mbit/s", against, both / alone, SHARE_OF_FAST_RAIL)


def cast_on_two_rails(options: Options) -> Iterator[Row]:
    """The peers use one rail, since none of them can use two."""
    with Testnet(5, "--rails", 2, "--rate", f"{CAST_MBIT}mbit") as net, Cluster(net) as cluster:
        cluster.start(5, ports=["eth0", "eth1"])
        source = write_random(cluster.folder / "file", options.size(100))
        peers = Peers(cluster, source)
        others = [peers.udpcast(), peers.uftp(CAST_MBIT), *(peers.tcp("chain", c) for c in CONTROLS)]
        results = Race(cluster, source, options).run(weft_cast(cluster, source), others)
    yield against_best(results, [peer.name for peer in others], 1.8)


def mptcp_socket() -> socket.socket:
    return socket.socket(socket.AF_INET, socket.SOCK_STREAM, socket.IPPROTO_MPTCP)


def time_pauses() -> None:
    """Writes the longest time between two deliveries, and stops when the run is over."""
    buffer = bytearray(1 << 20)
    with mptcp_socket() as listener:
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.bind(("", PORT))
        listener.listen()
        connection, _ = listener.accept()
        times = [time.monotonic()]
        while times[-1] < times[0] + CUT_RUN_SECONDS and connection.recv_into(buffer):
            times.append(time.monotonic())
    print(max(later - earlier for earlier, later in zip(times, times[1:])), flush=True)


def flood() -> None:
    with mptcp_socket() as connection:
        connection.connect((Testnet.address(2), PORT))
        while True:
            connection.sendall(bytes(1 << 16))


@contextmanager
def cut_meanwhile(net: Testnet, rail: int) -> Iterator[None]:
    time.sleep(CUT_AFTER_SECONDS)
    net.do("cut", 2, f"eth{rail}", "--silent")
    try:
        yield
    finally:
        net.do("mend", 2, f"eth{rail}")


def mptcp_pause(net: Testnet, rail: int, timeout: float) -> float:
    with listening(net, time_pauses) as server, Process(net, 1, flood) as client:
        client.release()
        with cut_meanwhile(net, rail):
            return float(server.finish(timeout).split()[-1])


def weft_pause(net: Testnet, cluster: Cluster, rail: int, timeout: float) -> float | None:
    """None if the transfer was lost. A short run first gives the mended path time to return."""
    n1 = cluster["n1"]

    def both_paths_up() -> bool:
        n1.run("perf", "send", "n2", "--time", "100ms")
        associations = n1.json("show", "streams")["associations"]
        return [path["state"] for each in associations for path in each["paths"]] == ["up", "up"]

    wait_until(both_paths_up, "both paths", 30)
    perf = n1.spawn("perf", "send", "n2", "--size", "1k", "--time", f"{CUT_RUN_SECONDS}s", "--json")
    with cut_meanwhile(net, rail):
        output, _ = perf.communicate(timeout=timeout)
    return None if perf.returncode else float(json.loads(output)["results"][0]["longest_pause_seconds"])


def describe(pauses: Sequence[float]) -> str:
    return f"median {statistics.median(pauses) * 1000:.0f} ms, worst {max(pauses) * 1000:.0f} ms"


def silent_rail(options: Options) -> Iterator[Row]:
    cuts = CUTS_PER_RUN * options.runs
    rails = [cut % 2 for cut in range(cuts)]
    with two_nodes([CUT_MBIT] * 2) as (net, cluster):
        outcomes = [weft_pause(net, cluster, rail, options.timeout) for rail in rails]
        weft = [pause for pause in outcomes if pause is not None]
        yield Row(f"{cuts - len(weft)} of {cuts} transfers lost", failed=len(weft) < cuts)
        if not options.wants("mptcp"):
            yield Row(describe(weft))
            return
        enable_mptcp(net, 2)
        mptcp = [mptcp_pause(net, rail, options.timeout) for rail in rails]
    ratio = statistics.median(weft) / statistics.median(mptcp)
    yield Row(describe(weft), f"MPTCP {describe(mptcp)}", ratio, at_most=0.5)


CASES = [
    Case("rails-2x1g", "one stream on 1 + 1 Gbit/s", partial(sum_of_rails, [1000, 1000])),
    Case("rails-4x500m", "one stream on 4 x 500 Mbit/s", partial(sum_of_rails, [500] * 4)),
    Case("rails-1g-200m", "one stream on 1,000 + 200 Mbit/s", partial(sum_of_rails, [1000, 200])),
    Case("rails-1g-10m", "one stream on 1,000 + 10 Mbit/s", poor_rail),
    Case("rails-cast", f"100 MB to 4 on two rails of {CAST_MBIT} Mbit/s", cast_on_two_rails),
    Case(
        "rails-silent",
        f"the longest pause when one of two {CUT_MBIT} Mbit/s rails goes silent",
        silent_rail,
    ),
]

"""Unchanged libfabric and MPI programs on the provider, beside the same programs on TCP."""

from collections.abc import Iterator, Sequence
from functools import partial

from rig import Cluster, Testnet
from rig.fabric import OVER_WEFT, PINGPONG_PORT, beside, mpi_on, obstacle
from rig.mpi import Mpi

from ..case import Case, Options, Row
from ..race import profiled
from .perf import MICROSECONDS, Measures, Pair, Unit, medians

LARGE = 4 << 20
SMALL = 64
CONTROLS = "cubic", "bbr"
MEGABITS = Unit("Mbit/s", 1e6)


def choose_congestion_control(net: Testnet, control: str) -> None:
    """By route, since a namespace may take as its default only what the host allows."""
    for host in net.hosts:
        for route in net.run(host, "ip", "route", "show", "root", "10.0.0.0/8").splitlines():
            net.run(host, "ip", "route", "change", *route.split(), "congctl", control)


def pingpong_seconds(
    pair: Pair, cluster: Cluster, flags: Sequence[object], peer: str, address: str = ""
) -> float:
    """For one way. `peer` is a congestion control, or empty for weft."""
    program = ["fi_pingpong", "-p", "tcp" if peer else "weft", *flags]
    client = beside(cluster["n1"], [*program, address or pair.net.address(2)])
    if peer:
        choose_congestion_control(pair.net, peer)
    with profiled(None if peer else pair.options.perf):
        output = pair.converse(beside(cluster["n2"], program), client, PINGPONG_PORT)
    return float(output.split()[-2]) / 1e6


def netpipe_seconds(
    mpi: Mpi, options: Options, hosts: Sequence[int], size: int, repeats: int, peer: str
) -> float:
    """For one way, in the best of NetPIPE's three trials at its last size."""
    results = mpi.folder / "netpipe"
    program = ["NPopenmpi", "-u", size, "-p", 0, "-n", repeats, "-o", results]
    if peer:
        choose_congestion_control(mpi.net, peer)
    with profiled(None if peer else options.perf):
        mpi.run(program, hosts, mpi.over_tcp() if peer else OVER_WEFT, options.timeout)
    length, _, seconds = results.read_text().split()[-3:]
    assert int(length) == size
    return float(seconds)


def compare(options: Options, seconds: "partial[float]") -> dict[str, float]:
    peers: Measures = {f"tcp-{control}": partial(seconds, control) for control in CONTROLS}
    return medians(options, {"weft": partial(seconds, "")}, peers)


def rate_row(times: dict[str, float], target: float) -> Row:
    rates = {name: LARGE * 8 / seconds for name, seconds in times.items()}
    return MEGABITS.row(rates, "weft", *(name for name in rates if name != "weft"), at_least=target)


def latency_row(times: dict[str, float]) -> Row:
    return MICROSECONDS.row(times, "weft", *(name for name in times if name != "weft"))


def pingpong(kind: str, size: int, options: Options) -> Iterator[Row]:
    if reason := obstacle("fi_pingpong"):
        yield Row(f"skipped: {reason}")
        return
    flags = ["-e", kind, "-S", size, "-I", 10 if size == LARGE else 10000]
    with Testnet(2, "--rails", 2, "--rate", "500mbit") as net, Cluster(net) as cluster:
        cluster.start_on_all_ports()
        times = compare(options, partial(pingpong_seconds, Pair(net, options), cluster, flags))
    yield rate_row(times, 1.75) if size == LARGE else latency_row(times)


def netpipe(far_host: int, size: int, options: Options) -> Iterator[Row]:
    """The hosts have routes for the sake of TCP, which weft doesn't use."""
    if reason := obstacle("NPopenmpi"):
        yield Row(f"skipped: {reason}")
        return
    shape = "--cables", "spidergon", "--routed", "--rate", "200mbit"
    repeats = 1 if size == LARGE else 500
    with Testnet(8, *shape) as net, Cluster(net) as cluster:
        cluster.start_on_all_ports()
        seconds = partial(netpipe_seconds, mpi_on(cluster), options, [1, far_host], size, repeats)
        times = compare(options, seconds)
    yield rate_row(times, 2.5) if size == LARGE else latency_row(times)


RAILS = "on two rails of 500 Mbit/s"
SPIDERGON = "of Spidergon-8 at 200 Mbit/s"
CASES = [
    Case("fabric-msg", f"fi_pingpong -e msg, 4 MiB, {RAILS}", partial(pingpong, "msg", LARGE)),
    Case("fabric-rdm", f"fi_pingpong -e rdm, 4 MiB, {RAILS}", partial(pingpong, "rdm", LARGE)),
    Case("fabric-latency", f"fi_pingpong, 64 bytes one way, {RAILS}", partial(pingpong, "msg", SMALL)),
    Case("netpipe-near", f"4 MiB between neighbours {SPIDERGON}", partial(netpipe, 2, LARGE)),
    Case("netpipe-far", f"4 MiB over two hops {SPIDERGON}", partial(netpipe, 3, LARGE)),
    Case("netpipe-latency", f"64 bytes between neighbours {SPIDERGON}", partial(netpipe, 2, SMALL)),
]

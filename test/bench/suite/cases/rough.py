"""Casts on a 1 Gbit/s network that has a slow receiver, no multicast, or other traffic."""

import mmap
import socket
import statistics
import time
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

from rig import Cluster, Failure, Node, Testnet, digest, wait_until, write_random

from .. import tcp
from ..case import MB, Case, Options, Row
from ..peers import Peers
from ..process import Process
from ..race import Race, against_best, remove, weft_cast

LINK_BPS = 1e9
SHAPE = "--rate", "1gbit"


def time_until(waited_for: Sequence[Node], cluster: Cluster, source: Path, timeout: float) -> float:
    """Casts to all and checks every copy, but stops the clock when these have theirs."""
    sender, *receivers = cluster
    source.touch()
    began = time.monotonic()
    cast = sender.spawn("cast", source)
    copies = [node.inbox / source.name for node in waited_for]
    wait_until(lambda: cast.poll() or all(map(Path.exists, copies)), "the copies", timeout)
    seconds = time.monotonic() - began
    output = "".join(cast.communicate(timeout=timeout))
    wanted = digest(source)
    for node in receivers:
        if cast.returncode != 0 or digest(node.inbox / source.name) != wanted:
            raise Failure(f"the cast to {node.name} failed: {output}")
        remove(node.inbox / source.name)
    return seconds


def slow_receiver(options: Options) -> Iterator[Row]:
    """The slow one is n2, which starts as the head of the tree."""
    times: dict[str, list[float]] = {"1gbit": [], "100mbit": []}
    with Testnet(9, *SHAPE) as net, Cluster(net) as cluster:
        others = cluster.start(9)[2:]
        source = write_random(cluster.folder / "file", options.size(256))
        for rate in list(times) * options.runs:
            shaper = f"tbf rate {rate} burst 500000 latency 50ms"
            net.run(0, *f"tc qdisc replace dev h2eth0 root {shaper}".split())
            times[rate].append(time_until(others, cluster, source, options.timeout))
    usual, held = (statistics.median(seconds) for seconds in times.values())
    yield Row(f"the other seven: {held:.2f} s", f"with none slow: {usual:.2f} s", held / usual,
              at_most=1.15)


def without_multicast(options: Options) -> Iterator[Row]:
    with Testnet(5, *SHAPE) as net, Cluster(net) as cluster:
        net.block_multicast()
        cluster.start(5, peers=net.address(1))
        source = write_random(cluster.folder / "file", options.size(256))
        chains = [Peers(cluster, source).tcp("chain", control) for control in ("bbr", "cubic")]
        results = Race(cluster, source, options).run(weft_cast(cluster, source), chains)
    yield against_best(results, [chain.name for chain in chains], 0.9)


def pour(address: str, congestion: str) -> None:
    link = tcp.connect(address, congestion)
    while True:
        link.sendall(bytes(tcp.CHUNK))


def drain(total: memoryview) -> None:
    link, _ = socket.create_server(("", tcp.PORT)).accept()
    room = bytearray(tcp.CHUNK)
    while count := link.recv_into(room):
        total[0] += count


def shares_of_link(cluster: Cluster, source: Path, congestion: str, timeout: float) -> list[float]:
    """The cast's, and that of a TCP flow to host 6 that has had the link for a second before."""
    assert cluster.net
    total = memoryview(mmap.mmap(-1, 8)).cast("Q")
    sender, *receivers = cluster
    with (
        Process(cluster.net, 6, partial(drain, total)) as sink,
        Process(cluster.net, 1, partial(pour, Testnet.address(6), congestion)) as flow,
    ):
        sink.release()
        wait_until(partial(cluster.net.listens, 6, tcp.PORT), "the TCP flow's sink")
        flow.release()
        time.sleep(1)
        began, before = time.monotonic(), total[0]
        sender.run("cast", source, timeout=timeout)
        seconds, poured = time.monotonic() - began, total[0] - before
    for node in receivers:
        if digest(node.inbox / source.name) != digest(source):
            raise Failure(f"the copy on {node.name} differs")
        remove(node.inbox / source.name)
    return [count * 8 / seconds / LINK_BPS for count in (source.stat().st_size, poured)]


def beside_tcp(options: Options) -> Iterator[Row]:
    with Testnet(6, *SHAPE) as net, Cluster(net) as cluster:
        cluster.start(5)
        source = write_random(cluster.folder / "file", options.size(256))
        for control in "cubic", "bbr":
            one_run = partial(shares_of_link, cluster, source, control, options.timeout)
            runs = [one_run() for _ in range(options.runs)]
            for name, shares in zip((f"cast beside {control}", f"that {control} flow"), zip(*runs)):
                share = statistics.median(shares)
                yield Row(f"{name}: {share * LINK_BPS / 8 / MB:.1f} MB/s", "the link", share, 0.25)


CASES = [
    Case("rough-slow", "256 MB to 8, one of them at a tenth of the rate", slow_receiver),
    Case("rough-no-multicast", "256 MB to 4, with multicast blocked", without_multicast),
    Case("rough-beside-tcp", "256 MB to 4, beside one TCP flow from the sender", beside_tcp),
]

"""Hosts that are cabled to each other with no switch, beside TCP on static routes."""

import statistics
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

from rig import Cluster, Failure, Node, Testnet, digest, wait_until, write_random

from ..case import MB, Case, Options, Row
from ..peers import Peers
from ..race import WEFT, Contender, Race, against_best, weft_cast

CABLE_MBIT = 200
CONTROLS = "bbr", "cubic"


@dataclass(frozen=True)
class Cabling:
    shape: str
    hosts: int
    routed: bool = True
    management_rate: str = ""

    def is_whole(self, found: dict[str, list[object]]) -> bool:
        cables = self.hosts * 3 // 2 if self.shape == "spidergon" else self.hosts
        return (len(found["cables"]), len(found["rails"])) == (cables, bool(self.management_rate))

    @contextmanager
    def cluster(self) -> Iterator[Cluster]:
        flags = ["--cables", self.shape, "--rate", f"{CABLE_MBIT}mbit"]
        with Testnet(self.hosts, *flags, *["--routed"] * self.routed) as net:
            if self.management_rate:
                net.add_segment("manage", net.hosts, self.management_rate, "10.76.0")
            with Cluster(net) as cluster:
                n1, *_ = cluster.start_on_all_ports()
                wait_until(lambda: self.is_whole(n1.json("show", "map")), "the whole map")
                yield cluster

    def cast(self, at_least: float, options: Options) -> Iterator[Row]:
        """Without addresses no peer can run, so the measure is one cable's rate."""
        with self.cluster() as cluster:
            source = write_random(cluster.folder / "file", options.size(128))
            peers = Peers(cluster, source, routed=True)
            tcp = [peers.tcp("chain", control) for control in CONTROLS if self.routed]
            results = Race(cluster, source, options).run(weft_cast(cluster, source), tcp)
        weft = results[WEFT]
        if tcp:
            yield against_best(results, [peer.name for peer in tcp], at_least)
        share = weft.size * 8 / weft.seconds / (CABLE_MBIT * MB)
        yield Row(str(weft), "one cable", share, None if tcp else at_least)

    def copy(self, at_least: float, options: Options) -> Iterator[Row]:
        far = self.hosts // 2 + 1
        with self.cluster() as cluster:
            source = write_random(cluster.folder / "file", options.size(128))
            peers = Peers(cluster, source, routed=True)
            peers.hosts = range(far, far + 1)
            tcp = [peers.tcp("each", control) for control in CONTROLS]
            command = cluster["n1"].command("copy", source, f"n{far}:")
            weft = Contender(WEFT, command, [cluster[f"n{far}"].inbox / source.name])
            results = Race(cluster, source, options).run(weft, tcp)
        yield against_best(results, [peer.name for peer in tcp], at_least)


def done_bytes(node: Node) -> int:
    return max((int(cast["done_bytes"]) for cast in node.json("show", "casts")["casts"]), default=0)


def longest_pause(sender: Node, until_bytes: int) -> float:
    """In the bytes that every receiver has, as often as the sender can be asked."""
    done, moved_at, longest = done_bytes(sender), time.monotonic(), 0.0
    while 0 < done < until_bytes:
        earlier, done = done, done_bytes(sender)
        longest = max(longest, time.monotonic() - moved_at)
        if done != earlier:
            moved_at = time.monotonic()
    return longest


def pause_at_cut(silent: bool, options: Options) -> float:
    size = options.size(96)
    with Cabling("ring", 6, routed=False).cluster() as cluster:
        assert cluster.net
        sender, *receivers = cluster
        source = write_random(cluster.folder / "file", size)
        cast = sender.spawn("cast", source)
        wait_until(lambda: done_bytes(sender) > size / 8, "the cast to get going")
        with ThreadPoolExecutor(1) as pool:
            pause = pool.submit(longest_pause, sender, size * 7 // 8)
            cluster.net.do("cut", 3, "eth1", *["--silent"] * silent)
        _, errors = cast.communicate(timeout=options.timeout)
        copies = (digest(node.inbox / source.name) for node in receivers)
        if cast.returncode or set(copies) != {digest(source)}:
            raise Failure(f"the cast did not survive the cut: {errors}")
        return pause.result()


def cut(options: Options) -> Iterator[Row]:
    for name, silent, limit_ms in ("lost carrier", False, 100), ("black hole", True, 500):
        ms = 1000 * statistics.median(pause_at_cut(silent, options) for _ in range(options.runs))
        yield Row(f"{name}: {ms:.0f} ms", f"{limit_ms} ms", ms / limit_ms, at_most=1)


RING = Cabling("ring", 6)
MANAGED_RING = Cabling("ring", 6, management_rate="10mbit")
CASES = [
    Case(
        "cables-spidergon",
        "128 MB to 7 on a Spidergon of 200 Mbit/s cables",
        partial(Cabling("spidergon", 8).cast, 2.5),
    ),
    Case(
        "cables-spidergon-bare",
        "the same with no addresses",
        partial(Cabling("spidergon", 8, routed=False).cast, 2.5),
    ),
    Case("cables-ring", "128 MB to 5 on a ring of 200 Mbit/s cables", partial(RING.cast, 1.75)),
    Case("cables-ring-copy", "128 MB to the far side of that ring", partial(RING.copy, 1.75)),
    Case(
        "cables-ring-managed",
        "a cast on that ring, with a management rail of 10 Mbit/s",
        partial(MANAGED_RING.cast, 1.75),
    ),
    Case("cables-ring-managed-copy", "a copy on the same", partial(MANAGED_RING.copy, 1.75)),
    Case("cables-cut", "the longest pause of a cast on that ring when a cable is cut", cut),
]

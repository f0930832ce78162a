"""What discovery costs in the lab, and how soon real daemons see a cut."""

import json
import statistics
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from rig import Cluster, Node, Testnet, wait_until
from rig.support import BUILD, SHARED
from rig.testnet import output_of

from ..case import MB, Case, Options, Row

# The NodeInfo requests of one sweep, which OpenSM makes after any change. Counted under ibsim.
OPENSM = {"mesh:8x8": 224, "fattree:16x8x8": 360}
OPENSM_DGX = 1606
DGX = SHARED / "data/topologies/dgx-ndr.ibnetdiscover"
IDLE_SECONDS = 3
START_SECONDS = 10


def costs(topology: str, cables: int) -> Any:
    return json.loads(output_of(BUILD / "test/bench_discovery", topology, cables))


def worst(found: Any, name: str) -> int:
    return int(max(found["goes"][name], found["comes"][name]))


def describe(topology: str, found: Any) -> str:
    return (
        f"{topology}, worst of {found['cables_pulled']} cables: {worst(found, 'probes')} probes, "
        f"{worst(found, 'reports')} reports, {worst(found, 'spread_messages')} messages to spread "
        f"it; a full rediscovery takes {found['full']['probes']} probes"
    )


def probes(_: Options) -> Iterator[Row]:
    fabrics = dict(OPENSM)
    if DGX.exists():
        fabrics[str(DGX)] = OPENSM_DGX
    else:
        yield Row(f"the DGX fabric is skipped: there is no {DGX}")
    found = {topology: costs(topology, 16) for topology in fabrics}
    for topology, theirs in fabrics.items():
        ours = describe(Path(topology).name, found[topology])
        yield Row(ours, f"OpenSM: {theirs}", worst(found[topology], "probes") / theirs, at_most=0.05)
    large, small = costs("mesh:32x32", 16), worst(found["mesh:8x8"], "probes")
    ratio = worst(large, "probes") / max(small, 1)
    yield Row(describe("mesh:32x32", large), f"mesh:8x8: {small}", ratio, at_most=1)
    seconds, resident = large["start_real_seconds"], large["start_resident_kb"] * 1024 / MB
    ours = f"1,024 nodes start and map each other in {seconds:.1f} s and {resident:.0f} MB"
    yield Row(ours, f"{START_SECONDS} s", seconds / START_SECONDS, at_most=1)


def has_cables(node: Node, count: int) -> bool:
    return len(node.json("show", "map")["cables"]) == count


def seconds_to_see_cut(net: Testnet, witness: Node, host: int, silent: bool) -> float:
    """From the return of the command that cuts. Each look starts a process, which counts too."""
    wait_until(partial(has_cables, witness, 12), "every cable")
    net.do("cut", host, "eth0", *["--silent"] * silent)
    start = time.monotonic()
    wait_until(partial(has_cables, witness, 11), "the cut to show")
    seconds = time.monotonic() - start
    net.do("mend", host, "eth0")
    return seconds


def cables(_: Options) -> Iterator[Row]:
    with Testnet(8, "--cables", "spidergon") as net, Cluster(net) as cluster:
        nodes = cluster.start(8, ports=["eth0", "eth1", "eth2"])
        wait_until(partial(has_cables, nodes[0], 12), "every cable")
        before = sum(node.cpu_seconds() for node in nodes)
        time.sleep(IDLE_SECONDS)
        share = (sum(node.cpu_seconds() for node in nodes) - before) / IDLE_SECONDS / len(nodes)
        yield Row(f"idle on three cables: {share:.2%}", "a core", share, at_most=0.01)
        for fault, silent, limit in ("lost carrier", False, 0.1), ("black hole", True, 0.5):
            times = [seconds_to_see_cut(net, nodes[0], host, silent) for host in (3, 5, 7)]
            seconds = statistics.median(times)
            ours = f"a {fault} is on a far node's map after {seconds * 1000:.0f} ms"
            yield Row(ours, f"{limit * 1000:.0f} ms", seconds / limit, at_most=1)


CASES = [
    Case(
        "discovery-probes",
        "probes after a cable goes or comes, in the lab",
        probes,
        needs_root=False,
    ),
    Case("discovery-cables", "Spidergon-8 of real daemons: idle cost, and cuts", cables),
]

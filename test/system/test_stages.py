"""The pipeline file says which lcore runs which stage, whichever node begins the work."""

import os

import pytest
from rig import digest, wait_until, write_random

CPUS = sorted(os.sched_getaffinity(0))
SIZE = 6_000_000
PACKETS = SIZE // 9216  # at least, at any MTU
pytestmark = pytest.mark.skipif(len(CPUS) < 2, reason="needs two CPUs")


def lcores(*bodies):
    return "\n".join(f"[lcore {cpu}]\n{body}" for cpu, body in zip(CPUS, bodies))


def packets(node):
    """For each CPU, the packets of each stage."""
    shown = sorted(node.json("show", "pipeline")["lcores"], key=lambda lcore: lcore["cpu"])
    return [{stage["name"]: stage["packets"] for stage in lcore["stages"]} for lcore in shown]


def test_casts_and_streams_that_others_begin_land_on_their_stages(cluster):
    n1 = cluster.add(lcores=2)
    n2 = cluster.add(sections=lcores("ports = p0\nstages = stream", "stages = cast"))
    n3 = cluster.add(sections=lcores("ports = p0\nstages = cast", "stages = stream"))
    cluster.start()
    source = write_random(cluster.folder / "file", SIZE)
    for round in range(6):  # each draws its home
        n1.run("cast", source, "--into", f"round{round}")
    n2.run("copy", "n3:round0/file", cluster.folder / "pulled")
    assert digest(cluster.folder / "pulled/file") == digest(source)
    before = packets(n2), packets(n3)
    for (stream, cast) in before[0], reversed(before[1]):
        assert cast["cast"] > PACKETS and stream["cast"] == 0
        assert stream["stream"] < 100  # the map

    for name in "n2", "n3":
        n1.run("perf", "write", name, "--streams", 4, "--size", "64k", "--time", "200ms")
    for node, earlier, stream in (n2, before[0], 0), (n3, before[1], 1):
        grown = [now["stream"] - then["stream"] for now, then in zip(packets(node), earlier)]
        assert grown[stream] > 100 and grown[1 - stream] < 20


def test_a_collective_runs_on_its_stage_at_every_member(cluster):
    n1 = cluster.add(sections=lcores("stages = collective", "stages = cast, stream"))
    n2 = cluster.add(sections=lcores("stages = cast, stream", "stages = collective"))
    cluster.start()
    n1.run("perf", "allreduce", "--size", "1M")
    for node, member in (n1, 0), (n2, 1):
        records = [lcore["stream"] for lcore in packets(node)]
        assert records[member] > 200 > 4 * records[1 - member]


def test_an_lcore_that_only_forwards_does_all_the_forwarding(testnet):
    cluster = testnet(4, "--cables", "ring")
    split = lcores("ports = p0, p1\nstages = forward", "stages = cast, stream, collective")
    for host in cluster.net.hosts:
        cluster.add(ports=cluster.net.ports(host), sections=split)
    n1, n2, n3, n4 = cluster.start()
    wait_until(lambda: n1.run("check", "map", "ring:4", status=None).returncode == 0, "the map")
    source = write_random(cluster.folder / "file", SIZE)

    n1.run("copy", source, "n3:")
    assert digest(n3.inbox / "file") == digest(source)
    passed = [packets(n2), packets(n4)]
    assert sum(forwarder["forward"] for forwarder, _ in passed) > PACKETS
    assert all(other["forward"] == 0 and other["send"] < PACKETS / 2 for _, other in passed)

    n1.run("cast", source, "--into", "all")
    for node in n2, n3, n4:
        assert digest(node.inbox / "all/file") == digest(source)
        forwarder, other = packets(node)
        assert forwarder["cast"] == 0 and other["cast"] > PACKETS
        assert forwarder["forward"] > PACKETS > other["forward"]

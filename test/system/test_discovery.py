"""Real daemons that find their cabling."""

import json
import shutil
import time

import pytest
from rig import wait_until


def missing_cables(node, shape):
    result = json.loads(node.run("check", "map", shape, "--json", status=None).stdout)
    return [sorted(cable.values()) for cable in result["missing_cables"]]


def cable_lost_by(nodes):
    """Every map lacks the same one cable of the ring."""
    seen = [missing_cables(node, "ring:4") for node in nodes]
    return len(seen[0]) == 1 and all(each == seen[0] for each in seen)


@pytest.mark.parametrize("options", [[], ["--routed"]], ids=["packet", "socket"])
def test_a_ring_is_mapped_and_followed_through_cuts(testnet, options):
    cluster = testnet(4, "--cables", "ring", *options)
    nodes = cluster.start(4, ports=["eth0", "eth1"])
    for how in [], ["--silent"]:
        wait_until(lambda: not any(missing_cables(node, "ring:4") for node in nodes), "the ring")
        cluster.net.do("cut", 2, "eth0", *how)
        wait_until(lambda: cable_lost_by(nodes), "the cut to show", 3)
        assert "n2" in missing_cables(nodes[3], "ring:4")[0]
        cluster.net.do("mend", 2, "eth0")
    wait_until(lambda: not missing_cables(nodes[0], "ring:4"), "the ring")
    assert nodes[0].json("rediscover", "--full")["probes"] >= 3


def test_two_ports_on_one_segment_both_work_though_linux_mixes_up_their_arp(testnet):
    cluster = testnet(2, "--rails", 2)
    for host in 1, 2:
        cluster.net.run(0, "ip", "link", "set", f"h{host}eth1", "master", "br0")
    n1, _ = cluster.start(2, ports=["eth0", "eth1"])

    def ports():
        return [(cable["a_ports"], cable["b_ports"]) for cable in n1.json("show", "map")["cables"]]

    time.sleep(0.5)  # a link that only multicast had made would be gone by now
    wait_until(lambda: ports() == [([0, 1], [0, 1])], "one cable with four ends")
    addresses = n1.json("show", "nodes")["nodes"][1]["addresses"]
    assert sorted(addresses) == ["10.77.0.2", "10.78.0.2"]


@pytest.mark.skipif(not shutil.which("dot"), reason="Graphviz is not installed")
def test_the_map_is_drawn_with_its_load(cluster):
    n1, _ = cluster.start(2)
    picture = n1.run("show", "map", "--svg", "--load").stdout
    assert "<svg" in picture
    assert ">n2<" in picture
    assert "bit/s" in picture

"""Networks that are not a plain switch: snooping, macvlan, routers and a wrong MTU."""

import time

import pytest
from rig import Failure, digest, wait_until, write_random

SIZE = 4 << 20


def cast(cluster):
    """Casts a new file from the first node to the others, and returns the route that it took."""
    sender, *receivers = cluster
    source = write_random(cluster.folder / "file", SIZE, seed=time.monotonic_ns())
    result = sender.json("cast", source)
    for node in receivers:
        assert digest(node.inbox / "file") == digest(source)
    return result["route"]


def own_address(net, host):
    return {"device": "eth0", "address": f"{net.address(100 + host)}/24"}


@pytest.mark.parametrize("version", [2, 3])
def test_memberships_outlast_a_snooping_bridge_s_timeout(testnet, version):
    cluster = testnet(4)
    net = cluster.net
    # In hundredths of a second: a query every second, and a membership lapses after two.
    snooping = f"""mcast_snooping 1 mcast_igmp_version {version} mcast_query_response_interval 30
        mcast_query_interval 100 mcast_startup_query_interval 50 mcast_membership_interval 200"""
    net.run(0, *f"ip link set br0 type bridge {snooping}".split())
    net.run(0, *"ip link set br0 type bridge mcast_querier 1".split())
    for host in net.hosts:
        net.run(0, *f"bridge link set dev h{host}eth0 mcast_flood off".split())
    cluster.add()
    cluster.add(ports=[own_address(net, 2)])
    cluster.add(ports=[own_address(net, 3)])
    cluster.start()

    # The cast takes twice as long as a membership lasts.
    source = write_random(cluster.folder / "file", SIZE)
    before = net.bytes_sent(2) + net.bytes_sent(3)
    assert cluster["n1"].json("cast", source, "--rate", "8mbit")["route"] == "multicast"
    assert net.bytes_sent(2) + net.bytes_sent(3) - before < SIZE / 10, "the receivers relayed it"
    for name in "n2", "n3":
        assert digest(cluster[name].inbox / "file") == digest(source)
    groups = net.run(0, "bridge", "mdb", "show")
    assert "port h2eth0 grp 239.192.0.1 " in groups
    assert "port h4eth0 grp 239." not in groups


def test_macvlan_passes_the_groups_that_are_joined(testnet):
    cluster = testnet(3)
    net = cluster.net
    for host in net.hosts:
        net.run(host, *"ip address flush dev eth0".split())
        net.run(host, *"ip link set eth0 arp off".split())  # or it answers for guest0 too
        net.run(host, *"ip link add guest0 link eth0 up type macvlan mode bridge".split())
        net.run(host, *f"ip address add {net.address(host)}/24 dev guest0".split())
    cluster.start(3, ports=["guest0"])
    assert cast(cluster) == "multicast"


def add_macvlan(net, host):
    net.run(host, *"ip link add guest0 link eth0 up type macvlan mode bridge".split())


def test_a_macvlan_works_beside_its_parent(testnet):
    cluster = testnet(3)
    net = cluster.net
    for host in net.hosts:
        add_macvlan(net, host)
        net.run(host, *f"ip address add {net.address(200 + host)}/24 dev guest0".split())
    n1, *_ = cluster.start(3, ports=["eth0", "guest0"])

    def links(event):
        return n1.json("show", "counters", f"hello.links_{event}")["counters"][0]["value"]

    wait_until(lambda: links("up") == 8, "a link from each port to each of the others' four")
    cast(cluster)
    assert links("down") == 0
    assert [len(node["addresses"]) for node in n1.json("show", "nodes")["nodes"]] == [2, 2, 2]


def test_a_macvlan_without_an_address_is_refused(testnet):
    cluster = testnet(2)
    add_macvlan(cluster.net, 1)
    with pytest.raises(Failure, match="guest0 is a macvlan"):
        cluster.add(ports=["eth0", "guest0"]).start()


def test_nodes_beyond_a_router_are_learned_from_one_peer(testnet):
    """Hosts 1 and 2 are on one rail, 3 and 4 on the other, and 5 routes between them."""
    cluster = testnet(5, "--rails", 2)
    net = cluster.net
    net.run(5, "sh", "-c", "echo 1 > /proc/sys/net/ipv4/ip_forward")
    for host, rail in (1, 0), (2, 0), (3, 1), (4, 1):
        net.run(host, *f"ip address flush dev eth{1 - rail}".split())
        net.run(host, *f"ip route add default via {net.address(5, rail)}".split())
    cluster.add()
    cluster.add(ports=[own_address(net, 2) | {"gateway": net.address(5)}])
    cluster.add(ports=["eth1"], peers=net.address(1))
    cluster.add(ports=["eth1"], peers=net.address(1))
    cluster.start()
    assert cast(cluster) == "fallback"


def test_a_switch_with_too_small_an_mtu_is_reported(testnet):
    cluster = testnet(2, "--mtu", 9000)
    cluster.net.run(0, *"ip link set h2eth0 mtu 1500".split())
    n1, _ = cluster.start(2)

    def problems():
        return [problem["check"] for problem in n1.json("show", "nodes", status=None)["problems"]]

    wait_until(lambda: problems() == ["mtu"], "the problem to be found")
    cluster.net.run(0, *"ip link set h2eth0 mtu 9000".split())
    wait_until(lambda: not problems(), "the problem to clear")


def test_cabled_ports_need_no_addresses(testnet):
    cluster = testnet(3, "--cables", "ring")
    for node in cluster.start(3, ports=["eth0", "eth1"]):
        ports = node.json("show", "ports")["ports"]
        assert [port["address"][:8] for port in ports] == ["169.254."] * 2

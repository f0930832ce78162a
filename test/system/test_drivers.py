"""Nodes on each driver, and on different ones together."""

import pytest
from rig import Failure, digest, wait_until, write_random

MB = 1 << 20


def port_of(node):
    return node.json("show", "ports")["ports"][0]


def assert_each_reaches_the_rest(cluster, *flags):
    for seed, sender in enumerate(cluster):
        source = write_random(cluster.folder / sender.name.upper(), 4 * MB + seed, seed)
        assert sender.json("cast", source, *flags)["route"] != "fallback"
        for node in cluster:
            assert node is sender or digest(node.inbox / source.name) == digest(source)


def own_address(host, device="eth0"):
    return {"device": device, "address": f"10.77.0.{100 + host}/24"}


@pytest.mark.parametrize("loss", [0, 2])
def test_socket_and_packet_nodes_cast_to_each_other(testnet, loss):
    cluster = testnet(4)
    cluster.net.do("loss", loss)
    cluster.add()
    cluster.add(ports=[own_address(2)])
    cluster.add(ports=[own_address(3)])
    cluster.add()
    drivers = [port_of(node)["driver"] for node in cluster.start()]
    assert drivers == ["socket", "packet", "packet", "socket"]
    assert_each_reaches_the_rest(cluster)
    cluster.net.run(4, "ping", "-c1", "-w5", "10.77.0.102")


def test_an_ethdev_node_on_af_packet_works_with_the_others(testnet):
    cluster = testnet(3)
    for host in cluster.net.hosts:  # as on a wire: no trains, and finished checksums
        cluster.net.run(host, "ethtool", "-K", "eth0", "tx", "off")
    cluster.net.do("offload", "off")
    cluster.net.run(0, "ethtool", "-K", "h1eth0", "tx", "off")
    cluster.net.run(1, "ip", "address", "flush", "eth0")
    cluster.add(ports=[own_address(1, "net_af_packet0,iface=eth0,framecnt=4096")], lcores=2)
    cluster.add(ports=[own_address(2)])
    cluster.add()
    assert [port_of(node)["driver"] for node in cluster.start()] == ["ethdev", "packet", "socket"]
    assert_each_reaches_the_rest(cluster)


def test_two_ethdev_nodes_work_over_memif_and_see_the_link(cluster):
    for host, role in enumerate(["server", "client"], 1):
        device = f"net_memif0,role={role},socket={cluster.folder}/memif,socket-abstract=no"
        cluster.add(ports=[own_address(host, device)])
    server, client = cluster
    server.start()
    assert port_of(server)["link"] == "down"
    cluster.start()
    assert port_of(server)["link"] == "up"
    assert "rx_missed_errors" in port_of(server)["drops"]
    assert_each_reaches_the_rest(cluster)
    client.stop()
    wait_until(lambda: port_of(server)["link"] == "down", "the link to go down")


def test_a_device_with_interrupts_wakes_its_lcore(testnet):
    cluster = testnet(2)
    (node,) = cluster.start(1, ports=[{"device": "net_tap0,iface=tap0", "address": "10.9.0.2/24"}])
    cluster.net.run(1, "ip", "link", "set", "tap0", "address", "02:00:00:00:00:01")  # not the port's
    cluster.net.run(1, "ip", "address", "add", "10.9.0.1/24", "dev", "tap0")

    def waits():
        return node.json("show", "counters", "lcore.waits")["counters"][0]["value"]

    before = waits()
    output = cluster.net.run(1, "ping", "-c5", "-i0.2", "-W1", "10.9.0.2")
    assert " 0% packet loss" in output
    assert waits() - before < 100, "it polls instead"


def test_cabled_ports_without_addresses_take_link_local_ones(testnet):
    cluster = testnet(3, "--cables", "ring", "--mtu", 9000)
    for node in cluster.start(3, ports=["eth0", "eth1"]):
        port = port_of(node)
        assert (port["driver"], port["mtu"], port["address"][:8]) == ("packet", 9000, "169.254.")
    assert_each_reaches_the_rest(cluster, "--unicast")


def test_only_the_socket_driver_works_without_rights(testnet):
    cluster = testnet(3)
    powerless = ["setpriv", "--bounding-set=-all", "--inh-caps=-all"]
    cluster.start(2, wrapper=powerless)
    assert_each_reaches_the_rest(cluster)
    with pytest.raises(Failure, match="needs root or CAP_NET_RAW"):
        cluster.start(1, ports=[own_address(3)], wrapper=powerless)


@pytest.mark.parametrize("driver", ["socket", "packet"])
def test_a_cast_outlasts_a_link_that_goes_down_and_up(testnet, driver):
    cluster = testnet(3)
    for host in cluster.net.hosts:
        cluster.add(ports=[own_address(host)] if driver == "packet" else [])
    n1, n2, n3 = cluster.start()
    source = write_random(cluster.folder / "file", 16 * MB)
    cast = n1.spawn("cast", source, "--rate", "100mbit")
    wait_until(lambda: port_of(n3)["rx_bytes"] > MB, "the cast to get under way")
    for host in 3, 1:
        cluster.net.run(host, "ip", "link", "set", "eth0", "down")
        assert port_of(cluster[f"n{host}"])["link"] == "down"
        cluster.net.run(host, "ip", "link", "set", "eth0", "up")
    output = cast.communicate(timeout=30)
    assert cast.returncode == 0, output
    assert digest(n2.inbox / "file") == digest(n3.inbox / "file") == digest(source)


def test_an_interface_with_a_tiny_mtu_is_refused(testnet):
    cluster = testnet(2)
    cluster.net.run(1, "ip", "link", "set", "eth0", "mtu", "80")
    with pytest.raises(Failure, match="eth0 has an MTU of 80, and weft needs at least 576"):
        cluster.start(1)


def test_a_device_that_dpdk_refuses_is_named(cluster):
    with pytest.raises(Failure, match="DPDK cannot open net_nothing0"):
        cluster.start(1, ports=["net_nothing0"])

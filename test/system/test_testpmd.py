"""testpmd's commands: statistics, stopping ports, and raw forwarding."""

import socket
import subprocess

import pytest
from rig import digest, wait_until, write_random


def memif(cluster, cable, role):
    path = cluster.folder / "memif"
    return f"net_memif{cable},id={cable},role={role},socket={path},socket-abstract=no"


def statistics(node, port=0):
    return node.json("show", "port", "xstats", port)["ports"][0]


@pytest.fixture
def rig(cluster):
    """A tester with two cables to a device under test, and all four ports stopped."""
    for role in "server", "client":
        cluster.add(ports=[memif(cluster, cable, role) for cable in (0, 1)]).start()
    nodes = cluster.start()
    for node in nodes:
        wait_until(lambda: node.run("show", "ports").stdout.count(" up ") == 2, "the links")
    for node in nodes:
        node.run("port", "stop", "all")
    return nodes


def test_a_stopped_port_is_cut_off_until_it_is_started(cluster):
    n1, n2 = cluster.start(2)
    n1.run("port", "stop", "p0")
    assert statistics(n1)["link"] == "stopped"
    assert "port start p0" in n1.run("doctor", status=1).stdout
    sent = statistics(n1)["tx_packets"]
    wait_until(lambda: n1.json("show", "counters", "port_stopped")["counters"][0]["value"], "drops")
    assert statistics(n1)["tx_packets"] == sent
    n1.run("-e", "port start 0; wait nodes 2")
    source = write_random(cluster.folder / "file", 1 << 20)
    n1.run("copy", source, "n2:")
    assert digest(n2.inbox / "file") == digest(source)

    assert statistics(n1)["tx_bytes"] > 1 << 20
    n1.run("clear", "port", "stats", "all")
    assert statistics(n1)["tx_bytes"] < 1 << 19
    assert n1.json("show", "ports")["ports"][0]["tx_bytes"] > 1 << 20
    assert "Rx-pps" in n1.run("show", "port", "stats", "all").stdout


def test_forwarding_takes_only_ports_that_were_named_and_stopped(cluster):
    (node,) = cluster.start(1, ports=["lo", "net_null0,no-rx=1", "net_null1,no-rx=1"])

    def refusal(commands):
        return node.run("-e", commands, status=1).stderr

    assert "nothing to start" in refusal("start")
    assert '"port stop p1" first' in refusal("set fwd io p1 p2")
    assert "name each port" in refusal("port stop all; set fwd io all")
    assert "the host owns its interface" in refusal("set fwd rxonly p0")
    assert "named twice" in refusal("set fwd io p1 1")
    assert 'no port "3"' in refusal("set fwd io 3")
    assert "is not like" in refusal("set fwd mac p1 --peer 1:2")
    assert "nothing to start" in refusal("set fwd io p1 p2; port start p2; start")
    assert '"stop" first' in refusal("set fwd txonly p1; start; port start all")
    assert '"stop" first' in refusal("set fwd io p1")
    assert "running already" in refusal("start")
    assert node.json("show", "config", "fwd")["ports"][1]["mode"] == "txonly"
    assert statistics(node, 1)["xstats"]["tx_good_packets"] > 0
    node.stop()  # while it sends, and with every buffer back


@pytest.mark.parametrize("mode", ["io", "mac"])
def test_frames_cross_from_one_port_to_the_other(rig, cluster, mode):
    tester, device = rig
    device.run("-e", f"set fwd {mode} 0 1 --peer 02:00:00:00:00:77; start")
    path = cluster.folder / "seen.pcapng"
    capture = tester.spawn("capture", "-w", path, "-i", "p1", "-c", 32, "udp port 9")
    capture.stderr.readline()
    tester.run("-e", "set fwd rxonly 0; start tx_first; stop")
    assert capture.wait(10) == 0
    forward, back = device.json("stop")["streams"]
    assert (forward["rx_packets"], forward["tx_packets"], forward["to"]) == (32, 32, "p1")
    assert back["rx_packets"] == 0
    seen = subprocess.run(["tcpdump", "-enr", "-"], input=path.read_bytes(), capture_output=True)
    source = statistics(device, 1)["mac"] if mode == "mac" else statistics(tester)["mac"]
    destination = "02:00:00:00:00:77" if mode == "mac" else "02:00:00:00:00:00"
    assert seen.stdout.decode().count(f"{source.lower()} > {destination}") == 32


def test_rxonly_counts_all_that_txonly_sent(rig):
    tester, device = rig
    device.run("-e", "set fwd rxonly 0; start; clear port stats all")
    tester.run("-e", "set fwd txonly 0; start; top --interval 20ms")
    sent = tester.json("stop")["streams"][0]["tx_packets"]
    wait_until(lambda: statistics(device)["rx_packets"] == sent, "the last frames")
    assert statistics(device)["rx_bytes"] == 64 * sent > 0


def test_packet_ports_forward_the_kernels_trains_as_sound_packets(testnet, cleanup):
    cluster = testnet(3, "--rails", 2)
    net = cluster.net
    ports = [{"device": f"eth{rail}", "address": f"10.{77 + rail}.0.100/24"} for rail in (0, 1)]
    node = cluster.add(2, ports=ports)
    node.start()
    peer = net.run(3, "cat", "/sys/class/net/eth1/address").strip()
    node.run("-e", f"port stop all; set fwd mac 0 1 --peer {peer}; start")
    net.run(1, "ip", "route", "add", net.address(3, 1), "via", "10.77.0.100")
    net.run(1, "ip", "neigh", "add", "10.77.0.100", "lladdr", statistics(node)["mac"], "dev", "eth0")
    net.run(3, "sysctl", "net.ipv4.conf.all.rp_filter=0", "net.ipv4.conf.eth1.rp_filter=0")
    with net.inside(3):
        receiver = cleanup.enter_context(socket.socket(type=socket.SOCK_DGRAM))
    with net.inside(1):
        sender = cleanup.enter_context(socket.socket(type=socket.SOCK_DGRAM))
    receiver.bind((net.address(3, 1), 9000))
    receiver.settimeout(5)
    parts = [bytes([n]) * 1472 for n in range(10)] + [b"end"]
    sender.setsockopt(socket.SOL_UDP, 103, 1472)  # UDP_SEGMENT
    sender.sendto(b"".join(parts), receiver.getsockname())
    assert [receiver.recv(2000) for _ in parts] == parts

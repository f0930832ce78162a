"""[tree]: a plain UDP feed from the kernel's sockets, repeated on other rails."""

import socket
import subprocess

import pytest
from rig.cluster import WEFTD

GROUP, PORT = "239.1.2.3", 5000
TREE = f"[tree prices]\ngroup = {GROUP}:{PORT}\nfrom = p0\nto = p1"
UDP_SEGMENT = 103


@pytest.mark.parametrize("lcores", [1, 2])
def test_a_feed_is_repeated_whole_and_in_order_on_each_port(testnet, cleanup, lcores):
    cluster = testnet(3, "--rails", 3)
    net = cluster.net
    own = [{"device": f"eth{rail}", "address": f"10.{77 + rail}.0.100/24"} for rail in (0, 1)]
    node = cluster.add(2, ports=[*own, "eth2"], sections=f"{TREE}, p2", lcores=lcores)
    node.start()

    def socket_on(host):
        with net.inside(host):
            return cleanup.enter_context(socket.socket(type=socket.SOCK_DGRAM))

    def member_on(rail):
        member = socket_on(3)
        member.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        member.setsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, f"eth{rail}".encode())
        member.bind((GROUP, PORT))
        request = socket.inet_aton(GROUP) + socket.inet_aton(net.address(3, rail))
        member.setsockopt(socket.SOL_IP, socket.IP_ADD_MEMBERSHIP, request)
        member.settimeout(5)
        return member

    members, sender = [member_on(1), member_on(2)], socket_on(1)
    sender.setsockopt(socket.SOL_IP, socket.IP_MULTICAST_IF, socket.inet_aton(net.address(1)))
    sender.sendto(b"another port", (GROUP, PORT + 1))
    alone = [bytes([n]) * size for n, size in enumerate([1, 18, 700, 1472])]
    for datagram in alone:
        sender.sendto(datagram, (GROUP, PORT))
    train = [bytes([n]) * 1000 for n in range(10)] + [b"end"]
    sender.setsockopt(socket.SOL_UDP, UDP_SEGMENT, 1000)
    sender.sendto(b"".join(train), (GROUP, PORT))
    for member in members:
        assert [member.recv(2000) for _ in alone + train] == alone + train
    (taken,) = node.json("show", "counters", "feed_received")["counters"]
    assert taken["value"] == len(alone + train)

    (tree,) = node.json("show", "pipeline")["trees"]
    assert (tree["group"], tree["from"], tree["to"]) == (f"{GROUP}:{PORT}", "p0", ["p1", "p2"])
    assert "prices" in node.run("show", "pipeline").stdout
    picture = node.run("show", "pipeline", "--dot").stdout
    assert "prices" in subprocess.check_output(["dot", "-Tsvg"], input=picture, text=True)

    assert node.json("reload")["changes"] == []
    node.pipeline.write_text(node.pipeline.read_text().replace("p1, p2", "p1"))
    assert "needs a restart: [tree prices] to changed" in node.run("reload", status=1).stderr


def test_a_feed_from_a_socket_port_is_refused(cluster):
    node = cluster.add(ports=["lo", "net_null0,no-rx=1"], sections=TREE)
    checked = subprocess.run([WEFTD, "-c", node.pipeline, "--check"], capture_output=True)
    assert checked.returncode == 1 and b'tree "prices": port "p0" shares the host' in checked.stderr

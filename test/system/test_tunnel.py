"""Unchanged programs through [tunnel] and [service]."""

import json
import random
import shutil
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from rig import digest, wait_until, write_random
from rig.cluster import WEFTD
from rig.ssh import SSH_PORT, SshServer

LOOPBACK = "127.0.0.1"
SERVER_PORT = SSH_PORT


def free_tcp_port():
    with socket.create_server((LOOPBACK, 0)) as probe:
        return probe.getsockname()[1]


def tunnel_to(service_port, port, name="far"):
    """The sections for n1 and for n2."""
    return (
        f"[tunnel {name}]\nlisten = {LOOPBACK}:{port}\nnode = n2\n",
        f"[service far]\nconnect = {LOOPBACK}:{service_port}\n",
    )


def read_all(connection):
    with connection.makefile("rb") as file:
        return file.read()


def counter(node, name):
    (row,) = node.json("show", "counters", name)["counters"]
    return row["value"]


class Tunnel:
    """From n1 to a server of the test's on n2."""

    def __init__(self, cluster, cleanup, name="far"):
        self.cleanup = cleanup
        self.server = cleanup.enter_context(socket.create_server((LOOPBACK, 0)))
        self.server.settimeout(20)
        self.port = free_tcp_port()
        for sections in tunnel_to(self.server.getsockname()[1], self.port, name):
            cluster.add(sections=sections, lcores=2)
        self.n1, self.n2 = cluster.start()

    def connect(self):
        return self.cleanup.enter_context(socket.create_connection((LOOPBACK, self.port), 20))

    def pair(self):
        near = self.connect()
        far = self.cleanup.enter_context(self.server.accept()[0])
        far.settimeout(20)
        return near, far


@pytest.fixture
def tunnel(cluster, cleanup):
    return Tunnel(cluster, cleanup)


def send_all(connection, data):
    connection.sendall(data)
    connection.shutdown(socket.SHUT_WR)


def test_bytes_cross_both_ways_at_once(tunnel):
    ends = [end for _ in range(3) for end in tunnel.pair()]
    sent = [random.Random(index).randbytes(4 << 20) for index in range(len(ends))]
    with ThreadPoolExecutor(2 * len(ends)) as threads:
        sending = threads.map(send_all, ends, sent)
        received = list(threads.map(read_all, ends))
        list(sending)
    assert [sent.index(data) for data in received] == [1, 0, 3, 2, 5, 4]


def test_one_direction_goes_on_after_the_other_ends(tunnel):
    near, far = tunnel.pair()
    send_all(near, b"question")
    assert read_all(far) == b"question"
    far.sendall(b"answer")
    far.close()
    assert read_all(near) == b"answer"


def test_a_reader_that_stalls_holds_up_only_its_own_sender(tunnel):
    near, far = tunnel.pair()
    near.settimeout(0.3)
    sent = 0
    with pytest.raises(TimeoutError):
        while sent < 200 << 20:
            sent += near.send(bytes(1 << 20))

    other_near, other_far = tunnel.pair()
    send_all(other_near, b"passes")
    assert read_all(other_far) == b"passes"

    near.shutdown(socket.SHUT_WR)
    assert len(read_all(far)) == sent


def test_a_sender_learns_that_the_reader_has_gone(tunnel):
    near, far = tunnel.pair()
    far.close()
    with pytest.raises(ConnectionError):
        for _ in range(200):
            near.sendall(bytes(1 << 20))


@pytest.mark.parametrize("ending", ["stop", "kill"])
def test_a_broken_tunnel_is_a_reset_and_never_an_end(tunnel, ending):
    near, far = tunnel.pair()
    getattr(tunnel.n2, ending)()
    with pytest.raises(ConnectionResetError):
        read_all(far)
    with pytest.raises(ConnectionResetError):
        read_all(near)


def test_only_named_services_can_be_reached(cluster, cleanup):
    tunnel = Tunnel(cluster, cleanup, name="other")
    with pytest.raises(ConnectionResetError):
        read_all(tunnel.connect())
    wait_until(lambda: "n2 has no [service other]" in tunnel.n1.log.read_text(), "the log")


def test_a_service_that_is_down_is_a_reset_with_the_cause_logged(tunnel):
    tunnel.server.close()
    with pytest.raises(ConnectionResetError):
        read_all(tunnel.connect())
    wait_until(lambda: "Connection refused" in tunnel.n1.log.read_text(), "the log")


def test_a_port_that_is_taken_stops_the_start(cluster):
    with socket.create_server((LOOPBACK, 0)) as taken:
        node = cluster.add(sections=tunnel_to(1, taken.getsockname()[1])[0])
        result = subprocess.run([WEFTD, "-c", node.pipeline], capture_output=True, timeout=30)
    assert result.returncode == 1
    assert b'tunnel "far": cannot listen on TCP port' in result.stderr


def two_rails(testnet):
    """Port 7000 of host 1 leads to SERVER_PORT of host 2."""
    cluster = testnet(2, "--rails", 2, "--rate", "200mbit")
    for sections in tunnel_to(SERVER_PORT, 7000):
        cluster.add(ports=["eth0", "eth1"], sections=sections)
    cluster.start()
    return cluster


def serve(cluster, cleanup, server):
    process = cleanup.enter_context(subprocess.Popen(cluster.net.command(2, *server)))
    cleanup.callback(process.kill)
    wait_until(lambda: cluster.net.listens(2, SERVER_PORT), "the server")


def run_and_cut(cluster, cleanup, client, rail, **options):
    """Cuts a rail once the client's data flows, and returns its output."""
    command = cluster.net.command(1, *client)
    process = cleanup.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE, **options))
    cleanup.callback(process.kill)
    wait_until(lambda: counter(cluster["n2"], "tunnel.received_bytes") > 2 << 20, "data")
    cluster.net.do("cut", 2, rail, "--silent")
    at_cut = counter(cluster["n2"], "tunnel.received_bytes")
    output = process.communicate(timeout=30)[0]
    assert process.returncode == 0
    assert counter(cluster["n2"], "tunnel.received_bytes") > at_cut + (2 << 20)
    return output


@pytest.mark.skipif(not shutil.which("iperf3"), reason="iperf3 is not installed")
def test_iperf3_survives_a_cut_rail(testnet, cleanup):
    cluster = two_rails(testnet)
    serve(cluster, cleanup, ["iperf3", "-s", "-p", SERVER_PORT])
    client = ["iperf3", "-c", LOOPBACK, "-p", 7000, "-n", "60M", "--json"]
    report = json.loads(run_and_cut(cluster, cleanup, client, "eth0"))
    assert "error" not in report


def test_ssh_survives_a_cut_rail(testnet, cleanup):
    if obstacle := SshServer.obstacle():
        pytest.skip(obstacle)
    cluster = two_rails(testnet)
    server = SshServer(cluster.folder / "ssh", LOOPBACK)
    serve(cluster, cleanup, server.command())
    source = write_random(cluster.folder / "file", 50 << 20)
    client = ["ssh", *server.client_options(7000), LOOPBACK, "sha256sum"]
    with source.open("rb") as file:
        output = run_and_cut(cluster, cleanup, client, "eth1", stdin=file)
    assert output.split()[0].decode() == digest(source).hex()

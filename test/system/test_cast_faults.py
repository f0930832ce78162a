"""Casts between real processes, when something goes wrong or somebody listens."""

import signal
import socket
import struct
import subprocess
import time

import pytest
from rig import digest, wait_until, write_random

MB = 1 << 20
SLOWLY = "--rate", "100mbit"  # 16 MB then take 1.3 s, in which a test can step in


def statuses(cast):
    return {node["name"]: node["status"] for node in cast["nodes"]}


def files_in(node):
    return {path.name for path in node.inbox.rglob("*") if path.is_file()}


def start_cast(sender, source, *flags):
    """Returns when part of the file has arrived, and most has not."""
    cast = sender.spawn("cast", source, *SLOWLY, *flags)

    def under_way():
        assert cast.poll() is None, cast.communicate()
        return any(row["done_bytes"] > MB for row in sender.json("show", "casts")["casts"])

    wait_until(under_way, "the cast to get under way")
    return cast


@pytest.fixture
def source(cluster):
    return write_random(cluster.folder / "file", 16 * MB)


@pytest.fixture
def with_old_file(cluster):
    nodes = cluster.start(3)
    for node in nodes[1:]:
        (node.inbox / "file").write_text("old")
    return nodes


def assert_old_file_stays_until_a_whole_cast(cluster, source):
    sender, *receivers = cluster
    for node in receivers:
        wait_until(lambda: not node.json("show", "casts")["casts"], f"{node.name} to give up", 20)
        assert (node.inbox / "file").read_bytes() == b"old"
    cluster.start()
    sender.run("cast", source)
    assert [digest(node.inbox / "file") for node in receivers] == [digest(source)] * 2


@pytest.mark.parametrize("leave", ["stop", "kill"])
def test_a_receiver_that_is_away_is_named_and_the_rest_proceed(cluster, source, leave):
    n1, n2, n3, n4 = cluster.start(4)
    getattr(n2, leave)()
    cast = n1.json("cast", source, status=1, timeout=10)
    assert statuses(cast) == {"n2": "unreachable", "n3": "ok", "n4": "ok"}
    assert digest(n3.inbox / "file") == digest(n4.inbox / "file") == digest(source)


def test_a_restarted_sender_remembers_who_is_away(cluster, source):
    n1, n2, n3 = cluster.start(3)
    n1.stop()
    n2.stop()
    n1.start()
    n1.run("wait", "nodes", 2)
    assert statuses(n1.json("cast", source, status=1)) == {"n2": "unreachable", "n3": "ok"}
    n1.run("forget", "n2")
    assert statuses(n1.json("cast", source)) == {"n3": "ok"}


@pytest.mark.parametrize("victim", ["n2", "n3", "n7"], ids=["head", "inner", "leaf"])
def test_a_killed_receiver_is_named_and_the_rest_finish(cluster, source, victim):
    sender, *receivers = cluster.start(7)
    cast = start_cast(sender, source, "--fanout", 2)
    cluster[victim].kill()
    _, errors = cast.communicate(timeout=15)
    assert cast.returncode == 1
    assert f"1 of 6 nodes failed; {victim}:" in errors
    for node in receivers:
        if node.name == victim:
            assert not (node.inbox / "file").exists()
        else:
            assert digest(node.inbox / "file") == digest(source)


def test_a_killed_sender_leaves_the_old_file(cluster, source, with_old_file):
    cast = start_cast(cluster["n1"], source)
    cluster["n1"].kill()
    _, errors = cast.communicate(timeout=5)
    assert cast.returncode == 1
    assert "daemon" in errors or "weftd" in errors
    assert_old_file_stays_until_a_whole_cast(cluster, source)


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL], ids=["ctrl-c", "killed"])
def test_an_interrupted_command_leaves_the_old_file(cluster, source, with_old_file, how):
    cast = start_cast(cluster["n1"], source)
    cast.send_signal(how)
    _, errors = cast.communicate(timeout=5)
    assert cast.returncode != 0
    assert how == signal.SIGKILL or "interrupted" in errors
    assert_old_file_stays_until_a_whole_cast(cluster, source)


def test_a_source_that_changes_meanwhile_leaves_the_old_file(cluster, source, with_old_file):
    cast = start_cast(cluster["n1"], source)
    with source.open("r+b") as file:
        file.write(b"behind the reader")
    _, errors = cast.communicate(timeout=15)
    assert cast.returncode == 1
    assert "changed" in errors
    assert_old_file_stays_until_a_whole_cast(cluster, source)


def test_a_full_disk_fails_that_receiver_alone(testnet):
    cluster = testnet(3)
    # The mount is in the daemon's own mount namespace, and ends with it.
    small = 'mount -t tmpfs -o size=4m none "$0" && echo old >"$0/file" && exec "$@"'
    n1 = cluster.add()
    n2 = cluster.add(wrapper=["sh", "-c", small, str(cluster.folder / "n2/inbox")])
    n3 = cluster.add()
    cluster.start()
    source = write_random(cluster.folder / "file", 16 * MB)
    cast = n1.json("cast", source, status=1)
    assert statuses(cast) == {"n2": "failed", "n3": "ok"}
    assert "space" in cast["error"] or "room" in cast["error"]
    assert digest(n3.inbox / "file") == digest(source)
    with open(f"/proc/{n2.pid}/root{n2.inbox}/file") as old:
        assert old.read() == "old\n"


def test_a_node_under_another_key_gets_nothing_and_gives_nothing(cluster, source):
    n1, n2 = cluster.add(), cluster.add()
    stranger = cluster.add(key=cluster.new_key("other.key"))
    cluster.start(meet=False)
    n1.run("wait", "nodes", 2)
    wait_until(lambda: n1.json("show", "nodes")["problems"], "the other key to be noticed")
    assert statuses(n1.json("cast", source, "--to", "n3", status=1)) == {"n3": "unreachable"}
    assert statuses(stranger.json("cast", source, "--to", "n2", status=1)) == {"n2": "unreachable"}
    assert files_in(n2) == files_in(stranger) == set()
    drops = n1.json("show", "counters", "drop_")["counters"]
    assert any(row["value"] > 0 and "key" in row["name"] + row["help"] for row in drops)


def test_a_capture_holds_no_content_or_name_and_writes_nothing_when_replayed(testnet, cleanup):
    cluster = testnet(3)
    net = cluster.net
    net.do("offload", "off")
    capture = cluster.folder / "capture"
    listen = f"tcpdump -i h1eth0 -Z root -B 65536 -s 1600 --immediate-mode -w {capture}"
    tcpdump = subprocess.Popen(net.command(0, *listen.split()), stderr=subprocess.PIPE)
    cleanup.enter_context(tcpdump)
    cleanup.callback(tcpdump.kill)
    assert b"listening" in tcpdump.stderr.readline()

    n1, n2, n3 = cluster.start(3)
    source = cluster.folder / "quarterly-figures"
    source.write_bytes(b"not for other eyes. " * 100_000)
    assert n1.json("cast", source)["route"] == "multicast"
    wait_until(lambda: capture.stat().st_size > source.stat().st_size, "the capture")
    tcpdump.terminate()
    tcpdump.wait()
    recording = capture.read_bytes()
    assert b"other eyes" not in recording and b"quarterly" not in recording

    def drops():
        return sum(row["value"] for row in n2.json("show", "counters", "drop_")["counters"])

    for node in n2, n3:
        (node.inbox / source.name).unlink()
    before = drops()
    with net.inside(1), socket.socket(socket.AF_PACKET, socket.SOCK_RAW) as wire:
        wire.bind(("eth0", 0))
        for frame in frames_of(recording):
            if frame[26:30] == socket.inet_aton(net.address(1)) and frame[23] == socket.IPPROTO_UDP:
                wire.send(frame[:40] + bytes(2) + frame[42:])  # no checksum, for the unfinished one
    wait_until(lambda: drops() > before, "a counter to say why")
    assert not any((node.inbox / source.name).exists() for node in (n2, n3))
    n1.run("cast", source)


def frames_of(recording):
    offset = 24
    while offset < len(recording):
        (length,) = struct.unpack_from("=I", recording, offset + 8)
        offset += 16 + length
        yield recording[offset - length : offset]


@pytest.mark.parametrize("megabytes", [400, pytest.param(4200, marks=pytest.mark.slow)])
def test_memory_does_not_grow_with_the_file(cluster, megabytes):
    sender, *receivers = cluster.start(3)
    source = write_random(cluster.folder / "file", megabytes * MB + 1)
    sender.run("cast", source, timeout=300)
    assert [digest(node.inbox / "file") for node in receivers] == [digest(source)] * 2
    assert max(node.peak_resident_bytes() for node in cluster) < 256_000_000


def test_an_idle_node_costs_under_a_hundredth_of_a_core(cluster, source):
    nodes = cluster.start(3)
    nodes[0].run("cast", source)
    before = [node.cpu_seconds() for node in nodes]
    time.sleep(1)
    assert max(node.cpu_seconds() - used for node, used in zip(nodes, before)) < 0.01


def test_several_lcores_and_ports_share_casts_under_loss(testnet):
    cluster = testnet(4, "--rails", 2)
    cluster.net.do("loss", 1)
    nodes = cluster.start(4, ports=["eth0", "eth1"], lcores=2)
    sources = [write_random(cluster.folder / f"file{n}", 16 * MB, seed=n) for n in range(4)]
    casts = [nodes[n // 2].spawn("cast", sources[n], "--to", "n3,n4") for n in range(4)]
    for cast, source in zip(casts, sources):
        output = cast.communicate(timeout=60)
        assert cast.returncode == 0, output
        assert [digest(node.inbox / source.name) for node in nodes[2:]] == [digest(source)] * 2
    for port in nodes[3].json("show", "ports")["ports"]:
        assert port["rx_bytes"] > MB

"""top, capture, the dissector and the metrics page, judged by tshark and promtool."""

import http.client
import json
import os
import shutil
import signal
import socket
import subprocess
import time
from collections import Counter

import pytest
from rig import ROOT, Failure, digest, write_random

MB = 1 << 20
needs_tshark = pytest.mark.skipif(not shutil.which("tshark"), reason="tshark is not installed")


def begin_capture(node, path, *words):
    capture = node.spawn("capture", "-w", path, "--json", *words)
    assert "Capturing" in capture.stderr.readline()
    return capture


def end_capture(capture):
    capture.send_signal(signal.SIGINT)
    printed = capture.communicate(timeout=20)[0]
    assert capture.returncode == 0
    return json.loads(printed)


def test_captures_beyond_the_limit_are_refused_until_one_ends(cluster):
    (node,) = cluster.start(1)
    captures = [begin_capture(node, cluster.folder / f"file{n}") for n in range(16)]
    refused = node.run("capture", "-w", cluster.folder / "more", status=1)
    assert "16 captures are running" in refused.stderr
    end_capture(captures.pop())
    end_capture(begin_capture(node, cluster.folder / "more"))


def dissect(path, *fields):
    """A dict for each packet."""
    command = ["tshark", "-nr", "-", "-X", f"lua_script:{ROOT}/share/weft.lua", "-Tfields"]
    command += ["-d", "udp.port==1-65535,weft"]  # nodes on one host take ports at random
    for protocol in "ip", "udp":
        command += ["-o", f"{protocol}.check_checksum:TRUE"]
    fields = (*fields, "_ws.lua.error", "weft.short", "weft.unknown")
    command += [f"-e{field}" for field in fields]
    printed = subprocess.run(command, input=path.read_bytes(), capture_output=True, check=True)
    lines = printed.stdout.decode().splitlines()
    packets = [dict(zip(fields, line.split("\t"))) for line in lines]
    assert [packet for packet in packets if any(packet[name] for name in fields[-3:])] == []
    return packets


@needs_tshark
def test_a_captured_cast_is_cut_into_packets_that_the_dissector_reads(cluster):
    n1, *_ = cluster.start(3, ports=[{"device": "lo", "mtu": 1500}])
    whole, short, lane = (cluster.folder / name for name in ("whole", "short", "lane"))
    captures = [
        begin_capture(n1, whole),
        begin_capture(n1, short, "-s", 80, "udp[9] != 1"),
        begin_capture(n1, lane, "udp[9] = 2", "and", "udp[20:4] = 7", "and len > 100"),
    ]
    began = time.time()
    n1.run("cast", write_random(cluster.folder / "file", MB))
    n1.run("top", "--interval", "600ms")  # time for a hello
    results = [end_capture(capture) for capture in captures]
    assert [result["dropped"] for result in results] == [0, 0, 0]

    fields = "frame.len frame.time_epoch frame.interface_name frame.packet_flags_direction"
    fields += " ip.checksum.status udp.checksum.status tcp.len weft.kind weft.cast.block"
    fields += " weft.cast.id weft.ack.id weft.hello.incarnation weft.tag"
    packets = dissect(whole, *fields.split())
    assert len(packets) == results[0]["packets"]
    assert max(int(packet["frame.len"]) for packet in packets) <= 1514
    assert abs(float(packets[0]["frame.time_epoch"]) - began) < 30

    def values(field, kind=None):
        return {p[field] for p in packets if kind is None or p["weft.kind"] == kind}

    assert values("ip.checksum.status") == values("udp.checksum.status") == {"1"}
    assert values("frame.interface_name") == {"p0"}
    assert {int(way, 0) for way in values("frame.packet_flags_direction", "1")} == {1, 2}
    assert values("weft.kind") == {"0", "1", "2", "3"}
    assert len(values("weft.hello.incarnation", "0")) <= 3
    assert "" not in values("tcp.len", "1")
    assert {int(block) for block in values("weft.cast.block", "2")} >= set(range(MB // 1440))
    (cast,), (acknowledged,) = values("weft.cast.id", "2"), values("weft.ack.id", "3")
    assert int(acknowledged, 0) & 0xFFF == int(cast, 0)

    assert {p["frame.cap_len"] for p in dissect(short, "frame.cap_len")} >= {"80"}
    assert {p["weft.cast.block"] for p in dissect(lane, "weft.cast.block")} == {"7"}


@needs_tshark
def test_the_dissector_reads_labels_and_credit_at_a_forwarder(testnet, tmp_path):
    (tmp_path / "cables").write_text("1 2\n2 3\n")
    cluster = testnet(3, "--cables", tmp_path / "cables")
    n1, n2, n3 = (cluster.add(ports=ports) for ports in (["eth0"], ["eth0", "eth1"], ["eth0"]))
    cluster.start()
    capture = begin_capture(n2, tmp_path / "seen", "udp[9] >= 4")
    n1.run("copy", write_random(tmp_path / "file", MB // 4), "n3:")
    end_capture(capture)
    fields = "weft.kind weft.label weft.label.back weft.credit.total tcp.len frame.interface_name"
    packets = dissect(tmp_path / "seen", *fields.split())
    routed = [packet for packet in packets if packet["weft.kind"] == "4,1"]
    credit = [packet for packet in packets if packet["weft.kind"] == "5"]
    for port in "p0", "p1":
        assert sum(int(p["tcp.len"]) for p in routed if p["frame.interface_name"] == port) > MB // 4
    assert len({packet["weft.label.back"] for packet in routed}) == 2
    assert {p["weft.label"] for p in credit} & {p["weft.label"] for p in routed}
    assert MB // 8 < max(int(packet["weft.credit.total"]) for packet in credit) < 64 * MB


def test_a_capture_that_is_not_read_drops_and_counts_and_the_copy_goes_on(cluster):
    n1, n2 = cluster.start(2)
    capture = begin_capture(n1, os.devnull)
    before = n1.json("show", "ports")["ports"][0]
    capture.send_signal(signal.SIGSTOP)
    source = write_random(cluster.folder / "file", 64 * MB)
    n1.run("copy", source, "n2:")
    assert digest(n2.inbox / "file") == digest(source)
    after = n1.json("show", "ports")["ports"][0]
    capture.send_signal(signal.SIGCONT)
    result = end_capture(capture)
    moved = sum(after[way] - before[way] for way in ("rx_packets", "tx_packets"))
    assert result["dropped"] > 0
    assert result["packets"] + result["dropped"] == pytest.approx(moved, abs=100)


def test_a_refused_capture_leaves_the_file_alone_and_says_why(cluster):
    (node,) = cluster.start(1)
    path = cluster.folder / "precious"
    path.write_text("old")
    for words, cause in [
        (["udp port"], "syntax error"),
        (["udp or " * 1000], "longer than 4096 bytes"),
        (["-i", "p7"], 'no port "p7"'),
    ]:
        assert cause in node.run("capture", "-w", path, *words, status=1).stderr
    assert path.read_text() == "old"
    assert "No space left" in node.run("capture", "-w", "/dev/full", status=1).stderr
    assert "No such file" in node.run("capture", "-w", cluster.folder / "a/b", status=1).stderr
    assert "give -w FILE" in node.run("capture", "--json", status=2).stderr
    assert node.run("capture", "--time", "10ms").stdout.startswith("\n\n\n")  # pcapng, as text


def test_top_gives_the_rate_of_a_port_a_path_and_a_cast(cluster):
    source = write_random(cluster.folder / "file", 16 * MB)
    n1, n2 = cluster.start(2)
    n1.spawn("copy", source, "n2:", "--rate", "20mbit")
    printed = n1.run("top", "--json", "-n", 3, "--interval", "400ms").stdout
    *_, last = samples = [json.loads(line) for line in printed.splitlines()]
    assert len(samples) == 3
    assert last["ports"][0]["tx_bps"] == pytest.approx(20e6, rel=0.5)
    assert sum(path["tx_bps"] for path in last["paths"]) == pytest.approx(20e6, rel=0.5)
    assert last["casts"][0]["rate_bps"] == pytest.approx(20e6, rel=0.9)
    text = n2.run("top", "--interval", "10ms").stdout
    assert "CAST FROM" in text and "PATH TO" in text and "\x1b" not in text


@pytest.fixture
def page_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def fetch(port, path="/metrics", method="GET"):
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=5)
    connection.request(method, path)
    with connection.getresponse() as response:
        return response.status, response.read().decode()


def listeners(node):
    printed = subprocess.run(["ss", "-Hltnp"], capture_output=True, text=True).stdout
    return [line.split()[3] for line in printed.splitlines() if f"pid={node.pid}," in line]


def test_the_page_has_every_counter_and_is_off_until_asked_for(cluster, cleanup, page_port):
    n1, n2 = cluster.add(sections=f"[metrics]\nport = {page_port}", lcores=2), cluster.add()
    cluster.start()
    assert (listeners(n1), listeners(n2)) == ([f"127.0.0.1:{page_port}"], [])
    hanging = cleanup.enter_context(socket.create_connection(("127.0.0.1", page_port)))
    hanging.sendall(b"GET /met")
    n1.run("-e", f"cast {write_random(cluster.folder / 'file', MB)}; clear port stats all")
    counters = n1.json("show", "counters", "--all")["counters"]
    status, page = fetch(page_port)
    rows = [line.split() for line in page.splitlines() if not line.startswith("#")]
    samples = {name: int(value) for name, value in rows}
    assert status == 200 and max(Counter(name for name, _ in rows).values()) == 1
    for counter in counters:
        assert samples[f"weft_{counter['name'].replace('.', '_')}_total"] >= counter["value"]
    assert samples['weft_port_sent_bytes_total{port="p0"}'] > MB
    assert samples['weft_peer_up{peer="n2"}'] == samples['weft_port_up{port="p0"}'] == 1
    assert (fetch(page_port, "/")[0], fetch(page_port, method="POST")[0]) == (404, 405)

    n2.pipeline.write_text(n2.pipeline.read_text() + f"[metrics]\nport = {page_port}")
    n2.stop()
    with pytest.raises(Failure, match="cannot serve metrics at 127.0.0.1:.*already in use"):
        n2.start()


@pytest.mark.skipif(not shutil.which("promtool"), reason="run scripts/install-deps promtool")
def test_promtool_accepts_the_page(cluster, page_port):
    cluster.start(1, ports=["lo", "net_null0,no-rx=1"], sections=f"[metrics]\nport = {page_port}")
    page = fetch(page_port)[1]
    assert "weft_port_drops_total{" in page
    subprocess.run(["promtool", "check", "metrics"], input=page, text=True, check=True)

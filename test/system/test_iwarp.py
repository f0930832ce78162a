"""Plain iWARP by others' measure: Linux siw in a guest, and tshark."""

import os
import platform
import shutil
import signal
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest
from rig import ROOT, wait_until
from rig.testnet import output_of

SIW_GUEST = ROOT / "scripts/siw-guest"
WEFT = "10.77.0.101"
PEER = "10.77.0.102"
ROUNDS = 3
# From the least that Linux's rping takes to the most, and either side of a full segment.
SIZES = [26, 64, 1427, 1428, 1429, 40001, 65535]
SET_UPS = [[], ["--revision-1"], ["--ready", "write"], ["--ready", "read"]]
# The guest is emulated, and may share a core with other work.
PAUSE = ["--pause", "500ms"]


@pytest.fixture(scope="module")
def guest():
    """The folder of a built guest, which is kept between runs."""
    release = platform.freedesktop_os_release()
    if (release.get("VERSION_CODENAME"), platform.machine()) != ("bookworm", "x86_64"):
        pytest.skip("the siw guest is built from the packages of Debian 12 for x86")
    if os.geteuid() != 0 or not os.path.exists("/dev/net/tun"):
        pytest.skip("the siw guest needs root and a tap device")
    if not shutil.which("qemu-system-x86_64"):
        pytest.skip("QEMU is not installed")
    folder = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "weft/siw-guest"
    subprocess.run([SIW_GUEST, "build", folder], check=True)
    return folder


def add_node(cluster, address, markers="no"):
    listener = f"[iwarp echo]\nlisten = {address}:7174\nserve = rping\nmarkers = {markers}"
    return cluster.add(ports=[{"device": "eth0", "address": f"{address}/24"}], sections=listener)


def counter(node, name):
    return node.json("show", "counters", name)["counters"][0]["value"]


@contextmanager
def capturing(cluster, device):
    """Yields the path of a capture on the switch, which is whole after the block."""
    path, log = cluster.folder / "capture.pcap", cluster.folder / "tcpdump.log"
    words = ["tcpdump", "-i", device, "-Z", "root", "-B", 16384, "-U", "-w", path, "tcp"]
    with log.open("w") as errors:
        with subprocess.Popen(cluster.net.command(0, *words), stderr=errors) as tcpdump:
            try:
                wait_until(lambda: "listening on" in log.read_text(), "tcpdump to start")
                yield path
                wait_until(lambda: all_have_ended(path), "the last frames")
            finally:
                tcpdump.terminate()


def all_have_ended(capture):
    def initiators(condition, field):
        words = ["tcpdump", "-nr", capture, f"tcp[tcpflags] {condition}"]
        lines = subprocess.run(words, capture_output=True, text=True).stdout.splitlines()
        return {line.split()[index].rstrip(":") for line in lines for index in field}

    opened = initiators("== tcp-syn", [2])
    return opened and opened <= initiators("& (tcp-fin|tcp-rst) != 0", [2, 4])


def assert_tshark_agrees(node, capture):
    """It finds the FPDUs that weft does, as DDP and RDMAP, each with a good CRC."""
    if not shutil.which("tshark"):
        pytest.skip("tshark is not installed")
    layers = "iwarp_mpa,iwarp_ddp_rdmap"
    text = output_of("tshark", "-r", capture, "--disable-protocol", "rpcordma", "-O", layers)
    fpdus = node.json("replay", capture)["fpdus"]
    assert fpdus and all(fpdu["crc"] == "good" for fpdu in fpdus)
    assert text.count("(Good CRC32)") == text.count("OpCode: ") == len(fpdus)
    assert "Bad CRC" not in text and "Malformed" not in text


def guest_script(client_runs):
    lines = [
        f"rping -c -a {WEFT} -C {ROUNDS} -S {size} -v -V 2>&1 | grep -c '^ping data'"
        for size in SIZES
    ]
    for index, (size, options) in enumerate(client_runs):
        # Revision 1 carries no IRD and ORD, and -q makes the server choose its own.
        own_depths = "-q" if "--revision-1" in options else ""
        server = f"rping -s -p {8000 + index} -S {size} -v {own_depths}"
        lines.append(f"{server} 2>&1 | grep -c '^server ping data: rdma-ping-' &")
    listeners = "$(grep -c ':0000 0A ' /proc/net/tcp)"
    lines += [f"until [ {listeners} = {len(client_runs)} ]; do sleep 0.2; done", "echo listening"]
    return "\n".join([*lines, "wait"])


slowly = [pytest.param(name, marks=pytest.mark.slow) for name in ("stock", "crc", "rev1")]


@pytest.mark.parametrize("variant", ["p2p", *slowly])
def test_rping_works_both_ways_with_linux_siw(guest, testnet, cleanup, variant):
    cluster = testnet(2)
    cluster.net.run(0, "ip", "tuntap", "add", "tap0", "mode", "tap")
    cluster.net.run(0, "ip", "link", "set", "tap0", "master", "br0", "up")
    node = add_node(cluster, WEFT)
    cluster.start()
    runs = [(size, SET_UPS[index % len(SET_UPS)]) for index, size in enumerate(SIZES)]
    words = [SIW_GUEST, "run", guest, "tap0", f"{PEER}/24", "--", "sh", "-c", guest_script(runs)]
    environment = os.environ | {"SIW_VARIANT": variant, "SIW_TIMEOUT": "110"}

    with capturing(cluster, "tap0") as capture:
        command = cluster.net.command(0, *words)
        linux = subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True)
        cleanup.enter_context(linux)
        cleanup.callback(linux.terminate)
        assert [linux.stdout.readline() for _ in SIZES] == [f"{ROUNDS}\n"] * len(SIZES)
        assert linux.stdout.readline() == "listening\n"
        assert "rejected" in node.run("rping", f"{PEER}:8000", "--markers", status=1).stderr
        for index, (size, options) in enumerate(runs):
            server = f"{PEER}:{8000 + index}"
            result = node.json("rping", server, "--count", ROUNDS, "--size", size, *options, *PAUSE)
            assert result["rounds"] == ROUNDS
        assert linux.communicate()[0].split() == [str(ROUNDS)] * len(runs)

    assert counter(node, "rping.rounds") == ROUNDS * len(SIZES)
    assert counter(node, "rping.failures") == 0
    assert_tshark_agrees(node, capture)


# tshark 4.0 loses its place at an FPDU that ends just before a marker, which larger sizes lead to.
@pytest.mark.parametrize("markers, largest", [("no", 65535), ("yes", 10000)])
def test_tshark_decodes_rping_between_two_nodes(testnet, markers, largest):
    cluster = testnet(2)
    cluster.net.do("offload", "off")
    client, _ = add_node(cluster, WEFT), add_node(cluster, PEER, markers)
    cluster.start(meet=False)
    options = ["--count", 2, "--pause", "0s", *["--markers"] * (markers == "yes")]
    with capturing(cluster, "h2eth0") as capture:
        for size in 1, 3000, largest:
            assert "came back right" in client.run(
                "rping", f"{PEER}:7174", "--size", size, *options
            ).stdout
    assert_tshark_agrees(client, capture)


@pytest.mark.parametrize("ended_by", ["user", "daemon"])
def test_a_long_rping_ends_when_asked(testnet, ended_by):
    cluster = testnet(2)
    client, server = add_node(cluster, WEFT), add_node(cluster, PEER)
    cluster.start(meet=False)
    ping = client.spawn("rping", f"{PEER}:7174", "--count", 10**9, "--pause", "0s")
    wait_until(lambda: counter(server, "rping.rounds") > 0, "a round")
    if ended_by == "user":
        ping.send_signal(signal.SIGINT)
    else:
        client.stop()
    cause = "interrupted" if ended_by == "user" else "was stopped"
    assert cause in ping.communicate(timeout=10)[1]


def test_rping_says_why_it_cannot_run(cluster):
    (node,) = cluster.start(1)
    assert "`address` of its own" in node.run("rping", "127.0.0.1:7174", status=1).stderr
    assert "address and a port" in node.run("rping", "127.0.0.1", status=2).stderr
    assert "send, write or read" in node.run("rping", "127.0.0.1:1", "--ready=x", status=2).stderr
    node.run("rping", "127.0.0.1:7174", "--size", "65536", status=2)

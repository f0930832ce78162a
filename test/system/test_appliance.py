"""weftd as a service: systemd, its rights, its log, its lcores, and interfaces that come and go."""

import ctypes
import fcntl
import os
import resource
import shutil
import signal
import socket
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest
from rig.cluster import WEFT, WEFTD
from rig.files import digest, write_random
from rig.support import ROOT, wait_until

needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="needs root")

PTRACE_DETACH, PTRACE_SEIZE, PTRACE_INTERRUPT, WAIT_ALL = 17, 0x4206, 0x4207, 0x40000000
# No account has these, so the limit on threads counts the test's daemon alone.
USER, GROUP = 1_000_000 + os.getpid(), 900_000


def as_user(user, *groups):
    listed = ["--groups", ",".join(map(str, groups))] if groups else ["--clear-groups"]
    return ["setpriv", "--reuid", str(user), "--regid", str(user), *listed]


def hand_over(cluster, node):
    cluster.folder.chmod(0o755)
    subprocess.run(["chown", "-R", str(USER), node.folder, cluster.key], check=True)


def threads(node):
    tasks = Path(f"/proc/{node.pid}/task").iterdir()
    return {int(task.name): (task / "comm").read_text().strip() for task in tasks}


@contextmanager
def frozen(node, name):
    (thread,) = (number for number, found in threads(node).items() if found == name)
    ptrace = ctypes.CDLL(None).ptrace
    assert ptrace(PTRACE_SEIZE, thread, None, None) == 0
    try:
        assert ptrace(PTRACE_INTERRUPT, thread, None, None) == 0
        os.waitpid(thread, WAIT_ALL)
        yield
    finally:
        ptrace(PTRACE_DETACH, thread, None, None)


@needs_root
def test_systemd_hears_of_readiness_and_of_life_until_an_lcore_sticks(cluster, cleanup):
    manager = cleanup.enter_context(socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM))
    manager.bind(str(cluster.folder / "notify"))
    manager.settimeout(20)
    settings = ["env", f"NOTIFY_SOCKET={cluster.folder}/notify", "WATCHDOG_USEC=300000"]
    node = cluster.add(wrapper=settings, lcores=2)
    node.launch()
    assert manager.recv(100).startswith(b"READY=1\n")
    node.run("show", "ports")
    assert manager.recv(100) == b"WATCHDOG=1"

    def complaints():
        return node.log.read_text().count("an lcore does not answer")

    with frozen(node, "weft-lcore1"):
        earlier = complaints()
        wait_until(lambda: complaints() > earlier + 1, "the stuck lcore to be noticed")
        manager.settimeout(0.4)
        with pytest.raises(TimeoutError):
            for _ in range(20):
                manager.recv(100)
    manager.settimeout(20)
    assert manager.recv(100) == b"WATCHDOG=1"
    node.daemon.terminate()
    wait_until(lambda: manager.recv(100) == b"STOPPING=1", "word of the stop")
    assert node.daemon.wait(20) == 0


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="systemd is not installed")
def test_the_unit_and_its_drop_ins_are_valid(tmp_path):
    unit = tmp_path / "weft.service"
    text = (ROOT / "packaging/systemd/weft.service.in").read_text()
    unit.write_text(text.replace("@bindir@/weftd", str(WEFTD)).replace("@bindir@/weft", str(WEFT)))
    (tmp_path / "weft.service.d").mkdir()
    for name in "packet.conf", "vfio.conf":
        shutil.copy(ROOT / "packaging/systemd" / name, tmp_path / "weft.service.d")
    verify = subprocess.run(["systemd-analyze", "verify", "--man=no", unit], capture_output=True)
    assert verify.returncode == 0 and b"weft.service" not in verify.stderr, verify.stderr


def test_a_crash_leaves_no_core(cluster):
    hard = resource.getrlimit(resource.RLIMIT_CORE)[1]
    if hard == 0:
        pytest.skip("cores are forbidden here anyway")
    (node,) = cluster.start(1, wrapper=["env", "-C", cluster.folder, "prlimit", f"--core={hard}"])
    node.daemon.send_signal(signal.SIGABRT)
    assert os.waitid(os.P_PID, node.pid, os.WEXITED | os.WNOWAIT).si_code == os.CLD_KILLED
    node.kill()


@needs_root
def test_a_group_gets_the_socket_and_loses_it(cluster):
    node = cluster.add(wrapper=as_user(USER, GROUP), group=GROUP)
    hand_over(cluster, node)
    node.start()

    def may_use(*groups):
        command = [*as_user(USER + 1, *groups), *node.command("show", "ports")]
        return subprocess.run(command, capture_output=True).returncode == 0

    assert may_use(GROUP) and not may_use()
    node.pipeline.write_text(node.pipeline.read_text().replace(f"group = {GROUP}\n", ""))
    assert node.json("reload")["changes"] == ["[node] group changed"]
    assert not may_use(GROUP)


@needs_root
def test_transfers_share_a_thread_when_the_host_has_no_more(cluster):
    n1, n2 = cluster.add(), cluster.add(wrapper=as_user(USER))
    hand_over(cluster, n2)
    cluster.start()
    subprocess.run([*as_user(USER), "prlimit", f"--pid={n2.pid}", "--nproc=1"], check=True)
    sources = [write_random(cluster.folder / f"file{i}", 300_000, i) for i in range(4)]
    copies = [n1.spawn("copy", source, "n2:", "--rate", "4mbit") for source in sources]
    assert [copy.wait(30) for copy in copies] == [0] * len(sources)
    assert all(digest(n2.inbox / source.name) == digest(source) for source in sources)
    wait_until(lambda: "cannot start a disk thread" in n2.log.read_text(), "the log")


def test_a_log_that_nobody_reads_stalls_nothing(cluster, cleanup):
    n1, n2 = cluster.add(), cluster.add()
    reader, writer = os.pipe()
    cleanup.callback(os.close, reader)
    os.write(writer, bytes(fcntl.fcntl(writer, fcntl.F_GETPIPE_SZ)))
    n2.log.touch()
    n2.daemon = subprocess.Popen([WEFTD, "-c", n2.pipeline], stderr=writer)
    os.close(writer)
    cluster.start()
    source = write_random(cluster.folder / "file", 100_000)
    n1.run("cast", source)
    assert digest(n2.inbox / "file") == digest(source)
    n2.stop()


def test_the_log_is_escaped_and_limited_and_says_what_it_left_out(cluster):
    (node,) = cluster.start(1)
    node.run("-e", "; ".join(["reload"] * 400))
    node.pipeline.write_text("[\x1b[2J]")
    node.run("reload", status=1)
    node.stop()
    lines = node.log.read_text().splitlines()
    left_out = sum(int(line.split()[-1]) for line in lines if "left out" in line)
    written = sum("nothing has changed" in line for line in lines)
    assert left_out > 0 and written + left_out in (400, 401)  # "stopping" may be among them
    assert any("error: not reloaded" in line and "\\x1b[2J" in line for line in lines)


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="needs two CPUs")
def test_work_runs_on_the_lcores_that_the_file_names(cluster):
    first, second = sorted(os.sched_getaffinity(0))[:2]
    lcores = f"[lcore {first}]\nports = p0\nstages = stream\n[lcore {second}]\nstages = cast"
    n1, n2 = cluster.add(sections=lcores), cluster.add()
    cluster.start()
    n1.run("cast", write_random(cluster.folder / "file", 20_000_000))
    shown = n1.json("show", "pipeline")["lcores"]
    assert [(lcore["cpu"], lcore["ports"]) for lcore in shown] == [(first, ["p0"]), (second, [])]
    packets = [{stage["name"]: stage["packets"] for stage in lcore["stages"]} for lcore in shown]
    assert packets[0]["receive"] > 0 and packets[1]["receive"] == 0
    assert packets[1]["send"] > 20_000_000 / 9216 > packets[0]["send"]
    (only,) = n2.json("show", "pipeline")["lcores"]
    assert sum(stage["cycles"] for stage in only["stages"]) > 0
    assert "PER PACKET" in n1.run("show", "pipeline").stdout
    picture = n1.run("show", "pipeline", "--dot").stdout
    assert f"on CPU {second}" in subprocess.check_output(["dot", "-Tsvg"], input=picture, text=True)


def test_a_dpdk_device_gets_the_queues_that_the_file_asks_for(cluster):
    device = f"net_memif0,role=server,socket={cluster.folder}/memif"
    cluster.add(ports=[{"device": device, "receive_queue": 256, "send_queue": 128}])
    (port,) = cluster.start()[0].json("show", "pipeline")["ports"]
    assert (port["receive_queue"], port["send_queue"]) == (256, 128)


@pytest.mark.parametrize("driver", ["socket", "packet"])
def test_an_interface_goes_down_is_deleted_and_returns(testnet, driver):
    cluster = testnet(3)
    net = cluster.net
    own = {"address": "10.77.0.102/24"} if driver == "packet" else {}
    raw = ["--inh-caps", "+net_raw", "--ambient-caps", "+net_raw"] if own else []
    n1 = cluster.add()
    n2 = cluster.add(ports=[{"device": "eth0"} | own], wrapper=[*as_user(USER), *raw])
    cluster.add()
    hand_over(cluster, n2)
    cluster.start()
    assert n2.json("show", "pipeline")["ports"][0]["hardware_bps"] is None

    def await_link(state):
        wait_until(lambda: n2.json("show", "ports")["ports"][0]["link"] == state, state)

    def multicast_packets():
        stages = n2.json("show", "pipeline")["lcores"][0]["stages"]
        return next(stage["packets"] for stage in stages if stage["name"] == "cast")

    def cast_arrives(seed):
        await_link("up")
        for node in n2, n1:
            node.run("wait", "nodes", 3, "--timeout", "20s")
        source = write_random(cluster.folder / "file", 1_000_000, seed)
        before = multicast_packets()
        n1.run("cast", source)
        assert digest(n2.inbox / "file") == digest(source)
        assert multicast_packets() > before + 500

    net.run(2, "ip", "link", "set", "eth0", "down")
    await_link("down")
    net.run(2, "ip", "link", "set", "eth0", "up")
    cast_arrives(1)

    mac = net.run(2, "cat", "/sys/class/net/eth0/address").strip()
    net.run(2, "ip", "link", "delete", "eth0")
    await_link("down")
    n2.run("reload")
    peer = ["peer", "name", "eth0", "address", mac, "netns", net.namespace(2)]
    net.run(0, "ip", "link", "add", "h2eth0", "up", "master", "br0", "type", "veth", *peer)
    net.run(2, "ip", "address", "add", "10.77.0.2/24", "dev", "eth0")
    net.run(2, "ip", "link", "set", "eth0", "up")
    cast_arrives(2)


def test_after_kill_9_a_restart_leaves_no_wrong_copy(cluster):
    n1, n2 = cluster.start(2)
    # A receiver that is back in time rejoins the cast. A sender's command ends with it.
    for victim, status in (n2, 0), (n1, 1):
        source = write_random(cluster.folder / victim.name.upper(), 2_000_000, status)
        cast = n1.spawn("cast", source, "--rate", "8mbit")
        wait_until(
            lambda: any(one["done_bytes"] for one in n2.json("show", "casts")["casts"]), "data"
        )
        victim.kill()
        assert not (n2.inbox / source.name).exists()
        cluster.start()
        assert cast.wait(30) == status, cast.communicate()
        if status != 0:
            n1.run("cast", source)
        assert digest(n2.inbox / source.name) == digest(source)

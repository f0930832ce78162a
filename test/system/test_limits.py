"""Each limit that a user can type or save, tried at its value and just past it, with capped memory.

test/lab/limits.c has those that only the network can reach.
"""

import math
import os
import re
import resource
import select
import socket
import subprocess
import tempfile
from collections.abc import Callable
from dataclasses import dataclass

import pytest
from rig import BUILD, wait_until
from rig.cluster import WEFT, WEFTD
from test_tunnel import LOOPBACK, Tunnel, free_tcp_port

MIB = 1 << 20
SCALE = 8  # a limit is compared with this fraction of itself
# What a cost may exceed its share by. Squared growth would exceed it by SCALE.
LEEWAY = 3
NOISE_SECONDS = 0.3
REFUSAL_SECONDS = 1
CPU_SECONDS_MAX = 300


@dataclass
class Cost:
    status: int
    said: str
    seconds: float  # of CPU
    memory: int


def capped(memory):
    return ["prlimit", f"--data={memory}"]


def cost_of(words, folder, memory):
    with tempfile.TemporaryFile("w+", errors="replace") as said:
        command = [*capped(memory), f"--cpu={CPU_SECONDS_MAX}", *map(str, words)]
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL, "stderr": said}
        process = subprocess.Popen(command, cwd=folder, **streams)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        said.seek(0)
        seconds = usage.ru_utime + usage.ru_stime
        return Cost(process.returncode, said.read(2000), seconds, usage.ru_maxrss << 10)


@dataclass
class Limit:
    most: int
    command: Callable  # of the site and a size
    cause: str  # a pattern for the refusal
    step: int = 1  # to the next size that can be typed
    power: int = 1  # the job itself grows with this power of the size
    memory: int = 512 * MIB
    refusal_seconds: float = REFUSAL_SECONDS
    accepted: str = ""  # a pattern for a later failure, which shows that the size was taken


LIMITS = []


def limit(most, cause, slow=False, **options):
    def add(command):
        entry = Limit(most, command, cause, **options)
        marks = [pytest.mark.slow] if slow else []
        LIMITS.append(pytest.param(entry, id=command.__name__, marks=marks))
        return command

    return add


class Site:
    """Where a command runs."""

    def __init__(self, cluster):
        self.folder = cluster.folder

    def write(self, name, text):
        (self.folder / name).write_text(text)
        return name

    def pipeline(self, node="", sections="", ports=1):
        devices = "".join(f"[port p{i}]\ndevice = net_null{i}\n" for i in range(ports))
        return f"[node]\nkey = cluster.key\n{node}\n{devices}{sections}\n"

    def check(self, *arguments, **keys):
        return [WEFTD, "--check", "-c", self.write("node.ini", self.pipeline(*arguments, **keys))]

    def lab(self, commands, topology="switch:2"):
        return [WEFT, "lab", topology, "-e", commands]

    def topology(self, text):
        return [WEFT, "plan", "multicast", self.write("cables", text)]

    def file(self, size=1, name="file"):
        (self.folder / name).touch()
        os.truncate(self.folder / name, size)
        return name


def padded(text, size):
    lines, rest = divmod(size - len(text), 100)
    return text + ("#" * 99 + "\n") * lines + "\n" * rest


def repeated(template, count):
    return "".join(template.format(i=i, port=10000 + i) for i in range(count))


# ---- The pipeline ----


@limit(63, "63")
def node_name(site, size):
    return site.check(f"name = {'n' * size}")


@limit(128, "128")
def ports(site, size):
    return site.check(ports=size)


@limit(32, "32")
def lcores(site, size):
    return site.check(f"lcores = {size}")


@limit(64, "64")
def peers(site, size):
    return site.check("peers = " + ",".join(f"127.0.1.{i + 1}" for i in range(size)))


@limit(256, "256")
def iwarp_sections(site, size):
    own = "[port own]\ndevice = net_null\naddress = 10.0.0.1/24\n"
    listener = "[iwarp s{i}]\nlisten = 10.0.0.1:{port}\nserve = rping\n"
    return site.check("", own + repeated(listener, size))


@limit(256, "256")
def service_sections(site, size):
    return site.check("", repeated("[service s{i}]\nconnect = 127.0.0.1:{port}\n", size))


@limit(256, "256")
def tunnel_sections(site, size):
    return site.check("", repeated("[tunnel s{i}]\nlisten = 127.0.0.1:{port}\nnode = n\n", size))


@limit(256, "256")
def tree_sections(site, size):
    tree = "[tree s{i}]\ngroup = 239.1.1.1:{port}\nfrom = p0\nto = p1\n"
    return site.check("", repeated(tree, size), ports=2)


@limit(MIB, "1 MiB")
def pipeline_file(site, size):
    return [WEFTD, "--check", "-c", site.write("node.ini", padded(site.pipeline(), size))]


@limit(8000, "8,?000")
def pipeline_line(site, size):
    return site.check("name =" + "n".rjust(size - len("name =")))


@limit(107, "107")
def socket_path(site, size):
    return site.check("socket = /" + "s" * (size - 1))


# ---- Commands ----


@limit(8192, "8,?192", accepted="has been seen under this key")
def names_in_a_node_list(site, size):
    return site.lab(f"cast {site.file()} --to far[1-{size}]")


@limit(16 * MIB, "16.0 MiB")
def file_of_nodes(site, size):
    nodes = site.write("nodes", padded("n2\n", size))
    return site.lab(f"cast {site.file()} --to @{nodes}")


@limit(16 * MIB, "16.0 MiB")
def file_of_commands(site, size):
    return [WEFT, "lab", "switch:2", "-f", site.write("commands", padded("show nodes\n", size))]


@limit(64, "64")
def fanout(site, size):
    return site.lab(f"cast {site.file(100000)} --fanout {size}", "switch:4")


@limit(MIB, "1.00 MiB")
def perf_send(site, size):
    return site.lab(f"perf send n2 --size {size} --time 1ms")


@limit(64 * MIB, "64.0 MiB")
def perf_write(site, size):
    return site.lab(f"perf write n2 --size {size} --time 1ms")


@limit(4096, "4,?096", power=2, slow=True)  # libpcap's compiler is not linear
def capture_filter(site, size):
    terms = " or ".join(f"port {i + 1000}" for i in range(size // 14))
    return site.lab(f"capture -w out --time 1ms '{terms.ljust(size)}'")


# ---- Files ----


@limit(255, "255")
def file_name(site, size):
    return site.lab(f"cast {site.file()} --as {'f' * size}")


@limit(256, "deep")
def depth(site, size):
    return site.lab(f"cast {site.file()} --into {'d/' * (size - 1)}")


@limit(4095, "4,?095")
def path_length(site, size):
    folders, rest = divmod(size - 2, 200)
    return site.lab(f"cast {site.file()} --into {('d' * 199 + '/') * folders} --as ff{'f' * rest}")


@limit(1 << 46, "64.0 TiB", slow=True)
def file_size(site, size):
    return site.lab(f"cast {site.file(size)}")


def fill_folder(site, count, name_length):
    """Hard links cost little room. With the folder, it makes `count` entries."""
    folder = site.folder / "many"
    folder.mkdir(exist_ok=True)
    for index in range(len(os.listdir(folder)), count - 1):
        os.link(site.folder / site.file(0), folder / str(index).zfill(name_length))
    return site.lab("cast many --dry-run")


@limit(1000000, "1,?000,?000", slow=True, memory=3072 * MIB, refusal_seconds=20)
def files(site, size):
    return fill_folder(site, size, 7)


@limit(442000, "128 MiB", slow=True, step=2000, memory=3072 * MIB, refusal_seconds=20)
def files_with_the_longest_names(site, size):
    return fill_folder(site, size, 255)


# ---- Topologies, the lab and plans ----


def cables(pairs):
    return "".join(f"n{a + 1} n{b + 1}\n" for a, b in pairs)


def circle(nodes, count):
    """`count` cables, which go round and round the nodes."""
    return cables((i % nodes, (i + 1) % nodes) for i in range(count))


@limit(8192, "8,?192")
def nodes_of_a_topology(site, size):
    return site.topology(circle(size, size))


@limit(255, "255")
def ports_of_a_topologys_node(site, size):
    return site.topology(cables((0, i + 1) for i in range(size)))


@limit(131072, "131,?072", step=2, slow=True)
def ports_of_a_topology(site, size):
    return site.topology(circle(size // 32, size // 2))


@limit(16 * MIB, "16.0 MiB")
def file_of_a_topology(site, size):
    return site.topology(padded("n1 n2\n", size))


@limit(128, "128")
def ports_of_a_labs_node(site, size):
    return site.lab(f"cast {site.file(100000)}", site.write("cables", circle(2, size)))


@limit(2048, "2,?048", slow=True, power=2, memory=6144 * MIB)
def ports_on_a_labs_switch(site, size):
    return site.lab(f"cast {site.file()}", f"switch:{size}")


@limit(32768, "32,?768", slow=True, step=2, power=2, memory=6144 * MIB)
def ports_of_a_lab(site, size):
    return site.lab("show nodes", site.write("cables", circle(math.ceil(size / 128), size // 2)))


def plan_limit(operation, most, power, slow):
    def command(_, size):
        return [WEFT, "plan", operation, f"ring:{size}"]

    command.__name__ = f"processors_in_{operation}"
    limit(most, f"{most}|{most:,}", power=power, slow=slow)(command)


# A plan states each hop, and on a ring the hops of a transfer grow with its size too.
for arguments in [
    ("broadcast", 1024, 2, False),
    ("scatter", 1024, 2, False),
    ("gather", 1024, 2, False),
    ("reduce", 1024, 2, False),
    ("allgather", 512, 2, True),
    ("allreduce", 512, 2, True),
    ("barrier", 512, 2, True),
    ("alltoall", 256, 3, True),
]:
    plan_limit(*arguments)


@limit(16384, "16,?384", step=2, power=2, slow=True)
def ports_in_a_plan(site, size):
    return [WEFT, "plan", "broadcast", site.write("cables", circle(size // 32, size // 2))]


@pytest.mark.parametrize("limit", LIMITS)
def test_a_limit_is_reached_at_a_fair_cost_and_then_refused(cluster, limit):
    site = Site(cluster)
    sizes = limit.most // SCALE, limit.most, limit.most + limit.step
    part, whole, past = (cost_of(limit.command(site, n), site.folder, limit.memory) for n in sizes)
    print(part, whole, past, sep="\n")
    for cost in part, whole:
        assert re.search(limit.accepted, cost.said) if limit.accepted else cost.status == 0
    assert whole.seconds <= LEEWAY * SCALE**limit.power * part.seconds + NOISE_SECONDS
    assert whole.memory <= LEEWAY * SCALE**limit.power * part.memory
    assert past.status in (1, 2)
    assert re.search(limit.cause, past.said)
    assert past.seconds <= limit.refusal_seconds


def test_the_least_rate_is_kept_and_a_lower_one_refused(cluster):
    site = Site(cluster)
    least, lower = (
        cost_of(site.lab(f"cast {site.file(100000)} --rate {rate}"), site.folder, 512 * MIB)
        for rate in ("100kbit", "99kbit")
    )
    assert least.status == 0
    assert lower.status == 2
    assert "100 kbit/s" in lower.said


# ---- Connections to a daemon ----


def test_the_metrics_page_serves_64_connections_and_makes_the_next_wait(cluster, cleanup):
    port = free_tcp_port()
    cluster.start(1, sections=f"[metrics]\nport = {port}", wrapper=capped(1024 * MIB))

    def connect():
        return cleanup.enter_context(socket.create_connection((LOOPBACK, port), 20))

    request = b"GET /metrics HTTP/1.1\r\nHost: weft\r\n\r\n"
    *_, last, late = (connect() for _ in range(65))
    late.sendall(request)
    assert not select.select([late], [], [], 0.3)[0]
    last.sendall(request)
    assert last.recv(12) == b"HTTP/1.1 200"
    last.close()
    assert late.recv(12) == b"HTTP/1.1 200"


def allow_open_files(count):
    _, allowed = resource.getrlimit(resource.RLIMIT_NOFILE)
    if allowed < count:
        pytest.skip("needs more open files than are allowed")
    resource.setrlimit(resource.RLIMIT_NOFILE, (allowed, allowed))


QUICK = "memory", "registrations", "private_data", "members"
SLOW = "programs", "waiting_requests", "message"


@pytest.mark.parametrize("what", [*QUICK, *(pytest.param(w, marks=pytest.mark.slow) for w in SLOW)])
def test_a_limit_of_libweft_is_reached_and_then_refused(cluster, what):
    allow_open_files(5000)
    (node,) = cluster.start(1, wrapper=capped(1024 * MIB))
    cost = cost_of([BUILD / "test/program_limits", what, node.socket], cluster.folder, 512 * MIB)
    print(cost, node.cpu_seconds(), node.peak_resident_bytes())
    assert cost.status == 0
    assert "[  PASSED  ] 1 test" in cost.said


@pytest.mark.slow
def test_a_tunnel_carries_10000_connections_and_resets_the_next(cluster, cleanup):
    most = 10000
    allow_open_files(most + 1000)
    tunnel = Tunnel(cluster, cleanup)
    for node in cluster:
        subprocess.run([*capped(1024 * MIB), f"--pid={node.pid}"], check=True)
    seconds = [tunnel.n1.cpu_seconds()]
    for _ in range(SCALE):
        for _ in range(most // SCALE):
            near = tunnel.connect()
            with tunnel.server.accept()[0] as far:  # the near end keeps the connection
                far.sendall(b"x")
            assert near.recv(1) == b"x"
        seconds.append(tunnel.n1.cpu_seconds())
    assert seconds[-1] - seconds[-2] <= LEEWAY * (seconds[1] - seconds[0])
    with pytest.raises(ConnectionResetError):
        tunnel.connect().recv(1)
    wait_until(lambda: "too many connections" in tunnel.n1.log.read_text(), "the cause")

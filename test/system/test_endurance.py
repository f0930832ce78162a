"""Daemons under mixed load and faults for WEFT_MINUTES, with flat memory and descriptors.

Four nodes form a ring of cables, and three of them share a switch too. Each round runs some jobs at
once, and one fault strikes meanwhile. The cabling outlasts any one fault, so only a job that needs
a killed process may fail. n1 and n2 are never killed, and are measured after each round.
"""

import json
import os
import random
import re
import shutil
import signal
import socket
import subprocess
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median_low

import pytest
from rig import BUILD, digest, wait_until, write_random
from rig.cluster import ENDS_WITH_US

MINUTES = float(os.environ.get("WEFT_MINUTES", 0))
MINUTES_TO_WARM_UP = 10  # in a shorter run, pools and the heap have not found their size
HEAP_SLACK = 512 << 10  # a path's buffers grow to fit the largest message so far
ARENA_SLACK = 2 << 20  # the freed memory that the C library keeps for a thread
JOBS_AT_ONCE = 4
REST_SECONDS = 2
JOB_SECONDS = 90
RATE = "40mbit"  # so that a job lasts until the fault, and costs little
ECHO = "echo"  # the example, on n1
ONE_SUM = threading.Lock()  # the example always gives its group the same name
LOOPBACK = "127.0.0.1"
TUNNEL_PORT, SERVICE_PORT = 7000, 7001
TUNNEL = f"[tunnel far]\nlisten = {LOOPBACK}:{TUNNEL_PORT}\nnode = n4\n"
SERVICE = f"[service far]\nconnect = {LOOPBACK}:{SERVICE_PORT}\n"
SPARE_SERVICE = f"[service spare]\nconnect = {LOOPBACK}:9\n"


def contents(folder):
    return {path.name: digest(path) for path in folder.iterdir()}


def start_example(node, name, *words):
    return subprocess.Popen(
        [*ENDS_WITH_US, BUILD / "examples" / name, *words],
        env=os.environ | {"WEFT_SOCKET": str(node.socket)},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


class Job:
    """What it returns is the cause of its failure, or None. `needs` says who may be to blame."""

    def __init__(self, cluster, number):
        self.cluster = cluster
        self.name = f"job{number}"
        self.random = random.Random(number)
        self.first, self.second = self.random.sample(cluster.nodes, 2)
        self.needs = {self.first, self.second}

    def ask(self, *words):
        answer = self.first.run(*words, "--json", status=None, timeout=JOB_SECONDS)
        if answer.returncode == 0:
            return None
        assert answer.returncode == 1, answer
        return answer.stderr or json.loads(answer.stdout)["error"] or pytest.fail("no cause")

    def make_folder(self, parent):
        for index in range(self.random.choice([1, 3, 40])):
            size = self.random.randrange(4 << 20 if index == 0 else 20000)
            write_random(parent / self.name / str(index), size, self.random.random())
        return parent / self.name

    def transfer(self, source, destinations, *words):
        failure = self.ask(*words, "--rate", RATE)
        for copy in (parent / self.name for parent in destinations):
            if failure is None or copy.exists():
                assert contents(copy) == contents(source), f"{copy} is wrong"
        return failure

    def cast(self):
        self.needs = set(self.cluster)
        source = self.make_folder(self.cluster.folder / "home")
        inboxes = [node.inbox for node in self.cluster if node is not self.first]
        return self.transfer(source, inboxes, "cast", source)

    def copy(self):
        source = self.make_folder(self.cluster.folder / "home")
        return self.transfer(source, [self.second.inbox], "copy", source, f"{self.second.name}:")

    def pull(self):
        source = self.make_folder(self.second.inbox)
        home = self.cluster.folder / "home"
        return self.transfer(source, [home], "copy", f"{self.second.name}:{self.name}", home)

    def abandoned_cast(self):
        source = write_random(self.cluster.folder / "home" / self.name, 2 << 20)
        command = self.first.spawn("cast", source, "--rate", "2mbit")
        time.sleep(self.random.random())
        command.kill()
        command.communicate()

    def perf(self):
        mode = self.random.choice(["send", "write", "read", "ping"])
        return self.ask("perf", mode, self.second.name, "--size", "16k", "--time", "100ms")

    def tunnel(self):
        self.needs = {self.cluster["n2"], self.cluster["n4"]}
        with self.cluster.net.inside(2):
            connection = socket.socket()
        with connection, connection.makefile("rb") as answers:
            try:
                connection.settimeout(JOB_SECONDS)
                connection.connect((LOOPBACK, TUNNEL_PORT))
                for _ in range(10):
                    sent = self.random.randbytes(self.random.randrange(1, 60000))
                    connection.sendall(sent)
                    assert answers.read(len(sent)) == sent
                    time.sleep(0.1)
            except ConnectionError as reset:
                return str(reset)
        return None

    def program(self):
        self.needs = {self.first, ECHO}
        text = self.random.randbytes(self.random.randrange(1, 2048)).hex()
        hello = start_example(self.first, "hello", "n1", text)
        said, errors = hello.communicate(timeout=JOB_SECONDS)
        assert said == f"n1 says: {text}\n" or (hello.returncode == 1 and errors)
        return errors or None

    def collective(self):
        self.needs = set(self.cluster)
        operation = self.random.choice(["broadcast", "allgather", "alltoall", "allreduce"])
        return self.ask("perf", operation, "--size", "64,256k", "--count", 10)

    def programs_in_a_group(self):
        """On the nodes that stay, since a member waits a minute for one that never came."""
        self.needs = set()
        with ONE_SUM:
            members = [
                start_example(self.cluster[name], "sum", f"{rank + 1}.25", str(rank), "n1", "n2")
                for rank, name in enumerate(["n1", "n2"])
            ]
            said = [member.communicate(timeout=JOB_SECONDS) for member in members]
        assert said == [("3.5\n", "")] * 2

    KINDS = (cast, cast, copy, pull, abandoned_cast, perf, tunnel)
    KINDS += (program, collective, programs_in_a_group)


class Faults:
    """Each strikes, passes, and returns the node or program that it has killed, if any."""

    def __init__(self, cluster):
        self.cluster = cluster
        self.random = random.Random(0)
        self.start_echo()

    def start_echo(self):
        self.echo = start_example(self.cluster["n1"], ECHO)
        assert "listening" in self.echo.stdout.readline()

    def end_echo(self):
        self.echo.kill()
        self.echo.communicate()

    def program_crash(self):
        self.end_echo()
        wait_until(lambda: not self.cluster["n1"].json("show", "programs")["programs"], "its end")
        self.start_echo()
        return ECHO

    def cut(self):
        port = self.random.choice(self.cluster.net.hosts), self.random.choice(["eth0", "eth1"])
        self.cluster.net.do("cut", *port, *self.random.choice([[], ["--silent"]]))
        time.sleep(self.random.choice([0.1, 1, 4]))
        self.cluster.net.do("mend", *port)

    def loss(self):
        self.cluster.net.do("loss", 3)
        time.sleep(1)
        self.cluster.net.do("loss", 0)

    def crash(self):
        victim = self.cluster[self.random.choice(["n3", "n4"])]
        victim.kill()
        time.sleep(self.random.choice([0, 1, 4]))
        victim.start()
        return victim

    def pause(self):
        pid = self.random.choice(self.cluster.nodes).pid
        os.kill(pid, signal.SIGSTOP)
        time.sleep(0.5)
        os.kill(pid, signal.SIGCONT)

    def reload(self):
        for node in self.cluster:
            text = node.pipeline.read_text()
            without = text.replace(SPARE_SERVICE, "")
            node.pipeline.write_text(without if without != text else text + SPARE_SERVICE)
            assert "[service spare]" in node.run("reload").stdout

    KINDS = cut, cut, loss, crash, crash, program_crash, pause, reload


def echo(connection):
    with connection:
        try:
            while data := connection.recv(1 << 16):
                connection.sendall(data)
        except ConnectionError:
            pass


def serve_echoes(server, threads):
    try:
        while True:
            threads.submit(echo, server.accept()[0])
    except OSError:
        pass


def measure(node):
    status = Path(f"/proc/{node.pid}/status").read_text()
    threads = len(os.listdir(f"/proc/{node.pid}/task"))
    pools = node.json("show", "pools")
    return {
        "heap": pools["heap_bytes"],
        "resident memory": int(re.findall(r"RssAnon:\s*(\d+) kB", status)[0]) << 10,
        "descriptors": len(os.listdir(f"/proc/{node.pid}/fd")) - threads,  # each has one to wake it
        "threads": threads,
        "buffers": sum(pool["in_use"] for pool in pools["pools"]),
    }


def find_gains(name, samples):
    """The last quarter of the run against the second."""
    quarter = len(samples) // 4
    checks = {
        # A leak raises the floor, whereas what is held for a while after a fault does not.
        "heap": (min, HEAP_SLACK),
        "resident memory": (median_low, ARENA_SLACK * samples[-1]["threads"]),
        "descriptors": (median_low, 0),
        # Disk threads are kept for reuse, so their number is that of the busiest moment so far.
        "threads": (median_low, 3),
        "buffers": (median_low, 16),
    }
    gains = []
    for what, (summary, slack) in checks.items():
        values = [sample[what] for sample in samples]
        quarters = [summary(values[i * quarter :][:quarter]) for i in range(4)]
        print(f"{name}: {summary.__name__} of {what} in each quarter: {quarters}")
        if quarters[3] > quarters[1] + slack:
            gains.append(f"{name} gains {what}")
    return gains


def run_round(cluster, threads, faults, number, totals):
    jobs = [Job(cluster, number * JOBS_AT_ONCE + i) for i in range(JOBS_AT_ONCE)]
    kinds = [job.random.choice(Job.KINDS) for job in jobs]
    outcomes = [threads.submit(kind, job) for kind, job in zip(kinds, jobs, strict=True)]
    fault = faults.random.choice(Faults.KINDS)
    time.sleep(faults.random.random() / 2)
    killed = fault(faults)
    totals[fault.__name__] += 1
    for job, kind, outcome in zip(jobs, kinds, outcomes, strict=True):
        failure = outcome.result()
        blame = f"{job.name}, a {kind.__name__} on {job.first.name}, during a {fault.__name__}"
        assert failure is None or killed in job.needs, f"{blame}: {failure}"
        totals[kind.__name__ + (" failed" if failure else "")] += 1
    for folder in cluster.folder / "home", *(node.inbox for node in cluster):
        for entry in folder.glob("job*"):
            shutil.rmtree(entry) if entry.is_dir() else entry.unlink()
    time.sleep(REST_SECONDS)
    for node in cluster:
        node.run("wait", "nodes", len(cluster.nodes), "--timeout", "30s")


@pytest.mark.skipif(not MINUTES, reason="long; set WEFT_MINUTES=20 to run it")
def test_daemons_stay_right_and_flat_under_load_and_faults(testnet, cleanup):
    cluster = testnet(4, "--cables", "ring", "--rate", "1gbit")
    cluster.net.add_segment("rail", [1, 2, 3], "1gbit", "10.1.1")
    for host, sections in enumerate(["", TUNNEL, "", SERVICE], 1):
        cluster.add(ports=cluster.net.ports(host), lcores=2, sections=sections)
    cluster.start()
    threads = cleanup.enter_context(ThreadPoolExecutor(4 * JOBS_AT_ONCE))
    with cluster.net.inside(4):
        server = cleanup.enter_context(socket.create_server((LOOPBACK, SERVICE_PORT)))
    cleanup.callback(server.shutdown, socket.SHUT_RDWR)
    threads.submit(serve_echoes, server, threads)

    faults, totals = Faults(cluster), Counter()
    cleanup.callback(faults.end_echo)
    samples = {"n1": [], "n2": []}
    end = time.monotonic() + 60 * MINUTES
    while time.monotonic() < end or len(samples["n1"]) < 4:
        run_round(cluster, threads, faults, len(samples["n1"]), totals)
        for name, series in samples.items():
            series.append(measure(cluster[name]))
    print(dict(sorted(totals.items())))
    gains = [gain for name, series in samples.items() for gain in find_gains(name, series)]
    if MINUTES >= MINUTES_TO_WARM_UP:
        assert not gains

"""How soon a node answers a command and a ping, and how fast it forwards beside testpmd."""

import os
import re
import statistics
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from rig import Cluster, Failure, Testnet, wait_until

from ..case import Case, Options, Row

COMMANDS = 100
IDLE_SECONDS = 0.3
PINGS = 5
FORWARD_SECONDS = 0.5

Rate = Callable[[], float]


def show_ports(_: Options) -> Iterator[Row]:
    with Cluster() as cluster:
        command = cluster.start(1)[0].command("show", "ports")
        times = []
        for _run in range(COMMANDS):
            start = time.monotonic()
            subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
            times.append(time.monotonic() - start)
    seconds = statistics.median(times)
    yield Row(f"{seconds * 1e3:.2f} ms", "10 ms", seconds / 0.01, at_most=1)


def ping_times(net: Testnet, address: str) -> list[float]:
    """In microseconds, without the first, which waits for ARP."""
    printed = net.run(1, "ping", "-c", PINGS + 1, "-i", IDLE_SECONDS, address)
    return [float(ms) * 1e3 for ms in re.findall(r"time=([\d.]+)", printed)[1:]]


def first_ping(options: Options) -> Iterator[Row]:
    with Testnet(2) as net, Cluster(net) as cluster:
        cluster.add(2, ports=[{"device": "eth0", "address": "10.77.0.102/24"}]).start()
        own: list[float] = []
        kernel: list[float] = []
        for _ in range(options.runs):
            own += ping_times(net, "10.77.0.102")
            kernel += ping_times(net, net.address(2))
    ours, theirs = statistics.median(own), statistics.median(kernel)
    yield Row(f"packet port: {ours:.0f} µs", f"Linux {theirs:.0f} µs", ours / theirs, at_most=2)


class Testpmd:
    """In io mode, with its one forwarding thread on a CPU of its own."""

    def __init__(self, devices: Sequence[str], cpu: int, folder: Path) -> None:
        self.log = folder / f"testpmd{cpu}.log"
        command = ["stdbuf", "-oL", "dpdk-testpmd", f"--lcores=0@{cpu},1@{cpu}", "--no-huge"]
        command += ["-m256", "--no-pci", "--no-shconf", "--no-telemetry"]
        command += [f"--vdev={device}" for device in devices]
        command += ["--", "-i", "--total-num-mbufs=8192", "--no-flush-rx", "--disable-link-check"]
        # Or else each buffer begins a page, and they crowd each other out of the cache.
        command += ["--mp-alloc=anon", "--no-iova-contig"]
        command += ["--burst=64"]  # faster than 32 and 128
        with self.log.open("w") as log:
            self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=log, stderr=log)

    def __enter__(self) -> "Testpmd":
        return self

    def __exit__(self, *_: object) -> None:
        with self.process:
            self.process.kill()

    def tell(self, command: str, answer: str, times: int = 1) -> str:
        assert self.process.stdin
        known = len(self.log.read_text())
        os.write(self.process.stdin.fileno(), f"{command}\n".encode())
        wait_until(lambda: self.log.read_text()[known:].count(answer) >= times, f"{command!r}")
        return self.log.read_text()[known:]

    def packets_per_second(self) -> float:
        self.tell("show port stats all", "Tx-pps", 2)
        time.sleep(FORWARD_SECONDS)
        printed = self.tell("show port stats all", "Tx-pps", 2)
        return sum(map(float, re.findall(r"Tx-pps:\s+(\d+)", printed)))


@contextmanager
def forwarder(name: str, cluster: Cluster, devices: list[str], cpu: int) -> Iterator[Rate]:
    """Forwards between the devices meanwhile. Yields what measures the packets that it sends."""
    if name == "testpmd":
        with Testpmd(devices, cpu, cluster.folder) as testpmd:
            testpmd.tell("start", "io packet forwarding")
            yield testpmd.packets_per_second
        return
    node = cluster.add(ports=devices, cores=cpu, lcores=1)
    node.start()
    node.run("-e", "port stop all; set fwd io 0 1; start")
    interval = f"{FORWARD_SECONDS}s"
    top = partial(node.json, "top", "--interval", interval)
    yield lambda: sum(float(port["tx_pps"]) for port in top()["ports"])


def null_rate(name: str, cpus: list[int]) -> float:
    """Devices that cost next to nothing, so all that shows is the forwarder's own work."""
    devices = ["net_null0", "net_null1"]
    with Cluster() as cluster, forwarder(name, cluster, devices, cpus[1]) as rate:
        return rate()


def memif_rate(name: str, cpus: list[int]) -> float:
    """Another testpmd keeps frames going round through two memif cables."""
    with Cluster() as cluster:
        shared = f"socket={cluster.folder}/memif,socket-abstract=no"
        near, far = (
            [f"net_memif{n},id={n},role={role},{shared}" for n in (0, 1)]
            for role in ("server", "client")
        )
        with Testpmd(near, cpus[0], cluster.folder) as tester:
            summary = partial(tester.tell, "show port summary all", "net_memif1")
            summary()
            with forwarder(name, cluster, far, cpus[1]) as rate:
                wait_until(lambda: "down" not in summary(), "the memif links")
                tester.tell("start tx_first 8", "io packet forwarding")
                return rate()


def forwarding(options: Options) -> Iterator[Row]:
    cpus = sorted(os.sched_getaffinity(0))
    if len(cpus) < 2:
        raise Failure("this needs two CPUs")
    for device, measure in ("net_null", null_rate), ("net_memif", memif_rate):
        rates = [(measure("weft", cpus), measure("testpmd", cpus)) for _ in range(options.runs)]
        ours, theirs = (statistics.median(column) / 1e6 for column in zip(*rates))
        figures = f"{device}: {ours:.3g} Mpps", f"testpmd {theirs:.3g} Mpps"
        yield Row(*figures, ours / theirs, at_least=0.9)


CASES = [
    Case("shell-show", "`weft show ports`, from start to exit", show_ports, needs_root=False),
    Case("shell-ping", "the first ping after idling", first_ping),
    Case("shell-fwd", "`set fwd io` with 64-byte frames", forwarding, needs_root=False),
]

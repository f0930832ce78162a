"""What a daemon costs before it does anything, and a program's rate through a tunnel."""

import json
import statistics
import time
from collections.abc import Iterator
from functools import partial

from rig import Cluster, Node, Testnet, wait_until

from ..case import MB, Case, Options, Row
from ..process import Process

IDLE_SECONDS = 3
TUNNEL_PORT = 7000
IPERF_PORT = 5201


def time_to_start(node: Node) -> float:
    node.stop()
    start = time.monotonic()
    node.start()
    return time.monotonic() - start


def idle(options: Options) -> Iterator[Row]:
    with Cluster() as cluster:
        for number, role in enumerate(["server", "client"], 1):
            device = f"net_memif0,role={role},socket={cluster.folder}/memif,socket-abstract=no"
            cluster.add(ports=[{"device": device, "address": f"10.0.0.{number}/24"}]).start()
        cluster.start()
        cluster.start(2, meet=False)
        nodes = {"ethdev": cluster["n1"], "socket": cluster["n3"]}
        before = {driver: node.cpu_seconds() for driver, node in nodes.items()}
        time.sleep(IDLE_SECONDS)
        for driver, node in nodes.items():
            share = (node.cpu_seconds() - before[driver]) / IDLE_SECONDS
            yield Row(f"idle on {driver}: {share:.2%}", "a core", share, at_most=0.01)
        node = nodes["socket"]
        yield Row(f"{node.peak_resident_bytes() / MB:.0f} MB resident")
        seconds = statistics.median(time_to_start(node) for _ in range(options.runs))
        yield Row(f"answers {seconds:.2f} s after its start", "1 s", seconds, at_most=1)


def iperf_bps(net: Testnet, address: str, port: int, options: Options) -> float:
    client = ["iperf3", "-Jc", address, "-p", port, "-t", 1]
    with Process(net, 2, ["iperf3", "-s1"]) as serving, Process(net, 1, client) as asking:
        serving.release()
        wait_until(partial(net.listens, 2, IPERF_PORT), "iperf3 to listen")
        asking.release()
        report = json.loads(asking.finish(options.timeout))
    return float(report["end"]["sum_received"]["bits_per_second"])


def tunnel(options: Options) -> Iterator[Row]:
    with Testnet(2) as net, Cluster(net) as cluster:
        cluster.add(sections=f"[tunnel iperf]\nlisten = 127.0.0.1:{TUNNEL_PORT}\nnode = n2")
        cluster.add(sections=f"[service iperf]\nconnect = 127.0.0.1:{IPERF_PORT}")
        cluster.start()
        through, direct = (
            statistics.median(iperf_bps(net, *target, options) for _ in range(options.runs))
            for target in [("127.0.0.1", TUNNEL_PORT), (net.address(2), IPERF_PORT)]
        )
    against = f"{direct / 1e9:.3g} Gbit/s direct, not encrypted"
    yield Row(f"{through / 1e9:.3g} Gbit/s", against, through / direct)


CASES = [
    Case("daemon-idle", "CPU and memory when idle, and time to start", idle, needs_root=False),
    Case("daemon-tunnel", "iperf3 through a tunnel, unshaped", tunnel),
]

"""`weft perf` beside the same work on unencrypted kernel TCP, and tunnels beside `ssh -L`."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

from rig import BUILD, Cluster, wait_until
from rig.ssh import SSH_PORT, SshServer

from ..case import Options, Row
from ..cases.perf import GIGABITS, MICROSECONDS, Measures, Unit, medians
from ..process import Process
from ..race import WEFT, profiled
from .setting import SERVICE_PORT, TUNNEL_PORT, Setting

MILLISECONDS = 200
FORWARDED_PORT = 9202
PROGRAM = BUILD / "test/bench_tcp_load"


@dataclass(frozen=True)
class Load:
    kind: str
    size: int
    streams: int = 1

    def __str__(self) -> str:
        return f"{self.kind} {self.size}" + (f" x {self.streams}" if self.streams > 1 else "")

    @property
    def is_bulk(self) -> bool:
        return self.kind not in ("ping", "connect")

    @property
    def unit(self) -> Unit:
        return GIGABITS if self.is_bulk else MICROSECONDS


PERF_LOADS = [
    *(Load("send", size) for size in (1, 1499, 100_003)),
    *(Load(kind, size) for kind in ("write", "read") for size in (1, 4099, 3_000_017)),
    Load("write", 65537, 300),
    *(Load("ping", size) for size in (1, 4099, 100_003)),
    Load("ping", 1, 300),
]
TUNNEL_LOADS = [
    *(Load("send", size) for size in (1499, 100_003)),
    Load("send", 100_003, 30),
    *(Load("ping", size) for size in (1, 100_003)),
    Load("ping", 1, 100),
    Load("connect", 1),
]


def speed_row(name: str, unit: Unit, results: dict[str, float]) -> Row:
    """The ratio is turned so that more is better, for times too."""
    row = unit.row(results, WEFT, *(peer for peer in results if peer != WEFT))
    ratio = 1 / row.ratio if row.ratio and unit.best is min else row.ratio
    return replace(row, weft=f"{name}:{row.weft.removeprefix(WEFT)}", ratio=ratio)


@dataclass(frozen=True)
class Streams:
    setting: Setting
    cluster: Cluster
    options: Options

    def tcp(self, load: Load, address: str, port: int) -> float:
        net = self.cluster.net
        assert net
        words = [PROGRAM, "send" if load.is_bulk else load.kind, load.size]
        client = [*words, address, port, load.streams, MILLISECONDS]
        with (
            Process(net, 2, [*words, "serve", SERVICE_PORT]) as serving,
            Process(net, 1, client) as asking,
        ):
            serving.release()
            wait_until(partial(net.listens, 2, SERVICE_PORT), "the server to listen")
            asking.release()
            return float(asking.finish(self.options.timeout))

    def tunnel(self, load: Load) -> float:
        with profiled(self.options.perf):
            return self.tcp(load, "127.0.0.1", TUNNEL_PORT)

    def perf(self, load: Load) -> float:
        flags = ["--size", load.size, "--streams", load.streams, "--time", f"{MILLISECONDS}ms"]
        with profiled(self.options.perf):
            result = self.cluster["n1"].json("perf", load.kind, "n2", *flags)["results"][0]
        return float(result["rate_bps" if load.is_bulk else "mean_seconds"])

    def cell(self, name: str, load: Load, weft: Measures) -> Row:
        direct = partial(self.tcp, load, self.setting.address(2), SERVICE_PORT)
        return speed_row(f"{name} {load}", load.unit, medians(self.options, weft, {"tcp": direct}))


def perf(setting: Setting, cluster: Cluster, options: Options) -> Iterator[Row]:
    streams = Streams(setting, cluster, options)
    for load in PERF_LOADS:
        yield streams.cell("perf", load, {WEFT: partial(streams.perf, load)})


def tunnel(setting: Setting, cluster: Cluster, options: Options) -> Iterator[Row]:
    if reason := SshServer.obstacle():
        yield Row(f"skipped: {reason}")
        return
    net = cluster.net
    assert net
    streams = Streams(setting, cluster, options)
    sshd = SshServer(cluster.folder / "ssh", setting.address(2))
    forward = f"-NL{FORWARDED_PORT}:127.0.0.1:{SERVICE_PORT}"
    ssh = ["ssh", *sshd.client_options(), forward, sshd.address]
    with Process(net, 2, sshd.command()) as server, Process(net, 1, ssh) as client:
        for process, host, port in (server, 2, SSH_PORT), (client, 1, FORWARDED_PORT):
            process.release()
            wait_until(partial(net.listens, host, port), "ssh to listen")
        for load in TUNNEL_LOADS:
            peers: Measures = {"ssh": partial(streams.tcp, load, "127.0.0.1", FORWARDED_PORT)}
            results = medians(options, {WEFT: partial(streams.tunnel, load)}, peers)
            yield speed_row(f"tunnel {load}", load.unit, results)

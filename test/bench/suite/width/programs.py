"""libweft, libfabric and collectives, beside the same work on unencrypted kernel TCP."""

from collections.abc import Iterator
from functools import partial

from rig import Cluster
from rig.fabric import obstacle

from ..case import Options, Row
from ..cases.fabric import pingpong_seconds
from ..cases.library import between_programs
from ..cases.perf import MICROSECONDS, Pair, medians
from ..race import WEFT
from .setting import Setting
from .simulated import BLOCK_MB, INFLOWS
from .streams import MILLISECONDS, Load, Streams, speed_row

LIBRARY_LOADS = [
    *(Load("send", size) for size in (1, 1499, 100_003)),
    *(Load("write", size) for size in (4099, 1_000_003)),
    *(Load("ping", size) for size in (1, 100_003)),
]
PINGPONGS = {1: 2000, 100_003: 300, 3_000_017: 10}  # sizes, and their repeats


def library(setting: Setting, cluster: Cluster, options: Options) -> Iterator[Row]:
    def measure(load: Load) -> float:
        figure = between_programs(cluster, options, load.kind, load.size, MILLISECONDS / 1000)
        return figure * 8 * load.size if load.is_bulk else figure

    streams = Streams(setting, cluster, options)
    for load in LIBRARY_LOADS:
        yield streams.cell("libweft", load, {WEFT: partial(measure, load)})


def fabric(setting: Setting, cluster: Cluster, options: Options) -> Iterator[Row]:
    if reason := obstacle("fi_pingpong"):
        yield Row(f"skipped: {reason}")
        return
    assert cluster.net
    pair = Pair(cluster.net, options)
    for kind in "msg", "rdm":
        for size, repeats in PINGPONGS.items():
            flags = ["-e", kind, "-S", size, "-I", repeats]
            seconds = partial(pingpong_seconds, pair, cluster, flags, address=setting.address(2))
            times = medians(options, {WEFT: partial(seconds, "")}, {"tcp": partial(seconds, "bbr")})
            yield speed_row(f"libfabric {kind} {size}", MICROSECONDS, times)


def collective(setting: Setting, cluster: Cluster, options: Options) -> Iterator[Row]:
    """All members share the cores, so what they receive in all is set beside one TCP connection."""

    def run(*words: object) -> float:
        return float(cluster["n1"].json("perf", *words)["results"][0]["seconds"])

    def rate_bps(operation: str) -> float:
        blocks = setting.nodes * INFLOWS[operation](setting.nodes) - (operation == "broadcast")
        return 8 * size * blocks / run(operation, "--size", size)

    streams = Streams(setting, cluster, options)
    size = options.size(BLOCK_MB * setting.scale) // 8 * 8
    for operation in INFLOWS:
        name = f"{operation}, beside"
        yield streams.cell(name, Load("send", size), {WEFT: partial(rate_bps, operation)})
    yield streams.cell("barrier, beside", Load("ping", 1), {WEFT: partial(run, "barrier")})

"""Ten times the job. A ratio of 1 is growth in step with it, and more is slower growth."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from rig import Cluster, Failure, digest, write_random
from rig.cluster import WEFT

from ..case import MB, Options, Row
from ..race import digests_of
from .files import files_in
from .setting import Setting

FACTOR = 10

Cost = tuple[float, float]  # CPU seconds, and the most MB resident


def of_daemons(job: Callable[[Cluster, int], float]) -> Callable[[int], Cost]:
    """The job returns the share of its full work that it did."""

    def cost(count: int) -> Cost:
        with Setting("", "").running() as cluster:
            before = sum(node.cpu_seconds() for node in cluster)
            share = job(cluster, count)
            seconds = sum(node.cpu_seconds() for node in cluster) - before
            return seconds / share, max(node.peak_resident_bytes() for node in cluster) / MB

    return cost


def cast(cluster: Cluster, source: Path) -> float:
    sender, *receivers = cluster
    sender.run("cast", source)
    if any(digests_of(node.inbox / source.name) != digests_of(source) for node in receivers):
        raise Failure("a copy differs from its source")
    return 1


@of_daemons
def cast_megabytes(cluster: Cluster, count: int) -> float:
    return cast(cluster, write_random(cluster.folder / "file", count * MB))


@of_daemons
def cast_files(cluster: Cluster, count: int) -> float:
    return cast(cluster, files_in(cluster.folder / "files", [100] * count))


@of_daemons
def ping_streams(cluster: Cluster, count: int) -> float:
    """The full work is 100 pings on each."""
    report = cluster["n1"].json("perf", "ping", "n2", "--streams", count, "--time", "300ms")
    return float(report["results"][0]["messages"]) / (100 * count)


def cast_in_lab(nodes: int) -> Cost:
    with TemporaryDirectory(dir="/dev/shm") as name:
        source = write_random(Path(name) / "file", MB)
        words = [str(WEFT), "lab", f"switch:{nodes}", "--dir", name, "-e", f"cast {source}"]
        quietly = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
        usage = os.wait4(os.posix_spawn(WEFT, words, os.environ, file_actions=quietly), 0)[2]
        if [digest(copy) for copy in Path(name).glob("n*/file")] != [digest(source)] * (nodes - 1):
            raise Failure("a copy is missing, or differs from its source")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / MB


JOBS = [
    ("MB", 100, cast_megabytes),
    ("files", 5000, cast_files),
    ("streams", 1000, ping_streams),
    ("nodes in the lab", 30, cast_in_lab),
]


def growth(_: Options) -> Iterator[Row]:
    for what, count, cost in JOBS:
        units = "s of CPU", "MB resident"
        for unit, few, many in zip(units, cost(count), cost(FACTOR * count), strict=True):
            ours = f"{FACTOR * count} {what}: {many:.3g} {unit}"
            yield Row(ours, f"{count}: {few:.3g}", FACTOR * few / many)

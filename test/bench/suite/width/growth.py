"""Ten times the job. A ratio of 1 is growth in step with it, and more is slower growth."""

from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory, TemporaryFile

from rig import Cluster, Failure, digest, write_random
from rig.cluster import WEFT
from rig.testnet import output_of

from ..case import MB, Options, Row
from ..race import digests_of
from .files import files_in
from .setting import Setting

FACTOR = 10

Cost = tuple[float, float]  # CPU seconds, and the most MB resident


def warm(size: int) -> None:
    """A virtual machine's host takes free memory back, and charges whoever touches it next."""
    with TemporaryFile(dir="/dev/shm") as file:
        for _ in range(size // MB):
            file.write(bytes(MB))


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
    source = write_random(cluster.folder / "file", count * MB)
    warm(3 * count * MB)
    return cast(cluster, source)


@of_daemons
def cast_files(cluster: Cluster, count: int) -> float:
    return cast(cluster, files_in(cluster.folder / "files", [100] * count))


@of_daemons
def ping_streams(cluster: Cluster, count: int) -> float:
    """The full work is 100 pings on each."""
    flags = ["--streams", count, "--time", f"{count // 10}ms"]
    report = cluster["n1"].json("perf", "ping", "n2", *flags)
    return float(report["results"][0]["messages"]) / (100 * count)


def in_lab(nodes: int, folder: Path, command: str) -> Cost:
    """A direct child of this process would start from its peak of memory."""
    words = [WEFT, "lab", f"switch:{nodes}", "--dir", folder, "-e", command]
    output_of("time", "--format=%U %S %M", "--output", folder / "cost", *words)
    user, system, kibibytes = map(float, (folder / "cost").read_text().split())
    return user + system, kibibytes * 1024 / MB


def meet_in_lab(nodes: int) -> Cost:
    """Each node meets all others, so this is the cost at one."""
    with TemporaryDirectory(dir="/dev/shm") as name:
        seconds, resident = in_lab(nodes, Path(name), "run 1us")
    return seconds / nodes, resident / nodes


def cast_in_lab(nodes: int) -> Cost:
    """What a cast adds to the cost of meeting."""
    with TemporaryDirectory(dir="/dev/shm") as name:
        source = write_random(Path(name) / "file", MB)
        idle = in_lab(nodes, Path(name), "run 1us")
        warm(2 * nodes * MB)
        busy = in_lab(nodes, Path(name), f"cast {source}")
        if [digest(copy) for copy in Path(name).glob("n*/file")] != [digest(source)] * (nodes - 1):
            raise Failure("a copy is missing, or differs from its source")
    return busy[0] - idle[0], busy[1] - idle[1]


JOBS = [
    ("MB", 100, cast_megabytes),
    ("files", 5000, cast_files),
    ("streams", 1000, ping_streams),
    ("receivers in the lab", 30, cast_in_lab),
    ("neighbours in the lab", 30, meet_in_lab),
]


def growth(options: Options) -> Iterator[Row]:
    for what, count, cost in JOBS:
        runs = [(cost(count), cost(FACTOR * count)) for _ in range(options.runs)]
        for i, unit in enumerate(["s of CPU", "MB resident"]):
            few, many = (median(run[size][i] for run in runs) for size in (0, 1))
            ours = f"{FACTOR * count} {what}: {many:.3g} {unit}"
            yield Row(ours, f"{count}: {few:.3g}", FACTOR * few / many)

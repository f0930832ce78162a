"""Collective operations through libweft, beside Open MPI over TCP with its best algorithm."""

import re
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial

from rig import BUILD, ROOT, Cluster, Failure, Testnet
from rig.mpi import Mpi, mca
from rig.testnet import output_of

from ..case import MB, Case, Options, Row
from .cables import CABLE_MBIT, CONTROLS, Cabling
from .fabric import choose_congestion_control

HOSTS = 8
LARGE = 4 << 20
SEARCHED = LARGE // 8  # the size at which all of MPI's algorithms are tried
# For each of --runs. The median of many short operations is steadier, for both sides.
LARGE_REPEATS = {"broadcast": 2, "allgather": 1, "allreduce": 2, "alltoall": 7}
SMALL = 64
SMALL_REPEATS = 200
ALLTOALL_STEPS = 4  # the bound on a Spidergon of 8, each with one block on a link

SEGMENTS = 0, 8192, 32768
# Open MPI's name for each operation, and its algorithms for 8 ranks with their segment sizes.
ALGORITHMS: dict[str, tuple[str, dict[int, Sequence[int]]]] = {
    "broadcast": ("bcast", {1: [0], **dict.fromkeys(range(2, 8), SEGMENTS), 8: [0], 9: [0]}),
    "allgather": ("allgather", dict.fromkeys(range(1, 6), [0])),
    "allreduce": ("allreduce", {**dict.fromkeys(range(1, 7), [0]), 5: SEGMENTS}),
    "alltoall": ("alltoall", dict.fromkeys(range(1, 5), [0])),
}


@dataclass(frozen=True)
class Setting:
    operation: str
    algorithm: int = 0  # 0 leaves the choice to Open MPI
    segment: int = 0

    def trial(self, size: int, repeats: int) -> str:
        variable = f"coll_tuned_{ALGORITHMS[self.operation][0]}_algorithm"
        values = f"{variable}={self.algorithm},{variable}_segmentsize={self.segment}"
        return f"{self.operation}:{size}:{repeats}:{values}"

    def __str__(self) -> str:
        segments = f" in segments of {self.segment}" if self.segment else ""
        return f"algorithm {self.algorithm}{segments}" if self.algorithm else "default"


def times_in(output: str) -> list[float]:
    return [float(seconds) for seconds in re.findall(r"^seconds (\S+)$", output, re.MULTILINE)]


def shown(seconds: float) -> str:
    return f"{seconds * 1e3:.4g} ms"


class Contest:
    def __init__(self, cluster: Cluster, options: Options) -> None:
        assert cluster.net
        self.cluster = cluster
        self.timeout = options.timeout
        self.mpi = Mpi(cluster.net, cluster.folder)
        self.program = cluster.folder / "collective_mpi"
        source = ROOT / "test/program/collective.c"
        output_of("mpicc", "-O2", "-DWITH_MPI", "-o", self.program, source)

    def weft(self, operation: str, size: int, repeats: int) -> float:
        nodes = ",".join(node.name for node in self.cluster)
        program = str(BUILD / "test/program_collective")
        with ExitStack() as cleanup:
            members = []
            for rank, node in enumerate(self.cluster):
                member = subprocess.Popen(
                    [program, str(rank), nodes, f"{operation}:{size}:{repeats}"],
                    env={"WEFT_SOCKET": str(node.socket)},
                    stdout=subprocess.PIPE,
                    stderr=subprocess.STDOUT,
                    text=True,
                )
                members.append(cleanup.enter_context(member))
                cleanup.callback(member.kill)
            output = "".join(member.communicate(timeout=self.timeout)[0] for member in members)
            if any(member.returncode != 0 for member in members):
                raise Failure(output)
        return times_in(output)[0]

    def peer(
        self, settings: Sequence[Setting], size: int, repeats: int, control: str
    ) -> dict[Setting, float]:
        choose_congestion_control(self.mpi.net, control)
        output = self.mpi.run(
            [self.program, *(setting.trial(size, repeats) for setting in settings)],
            list(self.mpi.net.hosts),
            self.mpi.over_tcp() + mca(coll_tuned_use_dynamic_rules=1),
            self.timeout,
        )
        return dict(zip(settings, times_in(output), strict=True))

    def rows(self, operation: str, size: int, repeats: int, target: float | None) -> list[Row]:
        """The best setting is searched for with few repeats, and then run as weft is."""
        default = Setting(operation)
        choices = ALGORITHMS[operation][1].items()
        forced = [Setting(operation, number, cut) for number, cuts in choices for cut in cuts]
        tried = self.peer(forced, min(size, SEARCHED), 1 + repeats // 10, CONTROLS[0])
        best = min(tried, key=tried.__getitem__)
        finals = {
            (setting, control): seconds
            for control in CONTROLS
            for setting, seconds in self.peer([best, default], size, repeats, control).items()
        }
        ours = self.weft(operation, size, repeats)
        label = f"{operation} of {size} B: {shown(ours)}"
        setting, control = min(finals, key=finals.__getitem__)
        least = finals[setting, control]
        usual = min(finals[default, control] for control in CONTROLS)
        return [
            Row(label, f"MPI's best, {setting}, {control}: {shown(least)}", least / ours, target),
            Row(label, f"MPI's default: {shown(usual)}", usual / ours),
        ]


@contextmanager
def cluster_on(shape: str) -> Iterator[Cluster]:
    if shape == "spidergon":
        with Cabling(shape, HOSTS).cluster() as cluster:
            yield cluster
    else:
        with Testnet(HOSTS, "--rate", f"{CABLE_MBIT}mbit") as net, Cluster(net) as cluster:
            cluster.start_on_all_ports()
            yield cluster


def large(shape: str, operation: str, options: Options) -> Iterator[Row]:
    by_bound = (shape, operation) == ("spidergon", "alltoall")
    target = None if by_bound else 2 if shape == "spidergon" else 0.9
    repeats = options.runs * LARGE_REPEATS[operation]
    with cluster_on(shape) as cluster:
        contest = Contest(cluster, options)
        if options.wants("mpi"):
            yield from contest.rows(operation, LARGE, repeats, target)
        if by_bound or not options.wants("mpi"):
            ours = contest.weft(operation, LARGE, repeats)
            bound = ALLTOALL_STEPS * LARGE / HOSTS * 8 / (CABLE_MBIT * MB)
            label = f"{operation} of {LARGE} B: {shown(ours)}"
            against = Row(label, f"bound: {shown(bound)}", bound / ours, 0.85)
            yield against if by_bound else Row(label)


def small(shape: str, options: Options) -> Iterator[Row]:
    with cluster_on(shape) as cluster:
        contest = Contest(cluster, options)
        for operation in ALGORITHMS:
            yield from contest.rows(operation, SMALL, SMALL_REPEATS, None)


PLACES = {
    "spidergon": "on a Spidergon of 8 with 200 Mbit/s cables",
    "switch": "among 8 on a 200 Mbit/s switch",
}
CASES = [
    *(
        Case(
            f"collectives-{shape}-{operation}",
            f"{operation} of 4 MiB {place}",
            partial(large, shape, operation),
        )
        for shape, place in PLACES.items()
        for operation in ALGORITHMS
    ),
    *(
        Case(f"collectives-{shape}-small", f"operations on 64 bytes {place}", partial(small, shape))
        for shape, place in PLACES.items()
    ),
]

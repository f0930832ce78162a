"""Collective plans against their lower bounds, and the time that `weft plan` takes."""

import itertools
import json
import math
import random
import statistics
import subprocess
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from rig import Failure
from rig.cluster import WEFT

from ..case import Case, Options, Row

SIZES = range(6, 65, 2)
PORTS = 1, 2, 3
# Gather and reduce take as many steps as scatter and broadcast; allreduce twice allgather's.
OPERATIONS = "broadcast", "scatter", "allgather", "alltoall"

Excess = Callable[[int], int]  # the steps that a plan may take beyond a bound


def run_plan(words: str) -> tuple[bytes, float]:
    started = time.monotonic()
    ran = subprocess.run([WEFT, "plan", *words.split(), "--json"], capture_output=True)
    if ran.returncode != 0:
        raise Failure(f"weft plan {words}: {ran.stderr.decode(errors='replace')}")
    return ran.stdout, time.monotonic() - started


def judge(title: str, requests: Iterable[str], target: str, excess: Excess) -> Iterator[Row]:
    """A row for all of the plans, then one for each that is above its bound."""
    above = []
    count = 0
    for count, words in enumerate(requests, 1):
        plan = json.loads(run_plan(words)[0])
        steps, bound = plan["steps"], plan["bound"]
        if steps > bound:
            name = " ".join(Path(word).name for word in words.split())
            allowed = (bound + excess(bound)) / bound
            against = f"bound {bound} ({plan['limit']})"
            above.append(Row(f"{name}: {steps} steps", against, steps / bound, at_most=allowed))
    met = count - sum(row.verdict() == "MISSED" for row in above)
    summary = f"{title}: {count - len(above)} of {count} at the bound"
    yield Row(summary, f"share {target}", met / count, at_least=1)
    yield from above


def spidergons(operation: str, sizes: Iterable[int] = SIZES, fat: int = 1) -> list[str]:
    return [f"{operation} spidergon:{size} --k {k} --fat {fat}" for size in sizes for k in PORTS]


def step_or(percent: int) -> tuple[str, Excess]:
    return f"within one step or {percent}%", lambda bound: max(1, bound * percent // 100)


def slim(_: Options) -> Iterator[Row]:
    exact: tuple[str, Excess] = "at the bound", lambda _: 0
    tiled = [size for size in SIZES if size >= 16 and size % 4 == 0]
    others = [size for size in SIZES if size not in tiled]
    yield from judge("allgather", spidergons("allgather"), *exact)
    yield from judge("scatter", spidergons("scatter"), *exact)
    yield from judge("alltoall, P = 16, 20...", spidergons("alltoall", tiled), *exact)
    yield from judge("alltoall, other P", spidergons("alltoall", others), *step_or(5))
    yield from judge("broadcast", spidergons("broadcast"), *step_or(10))


def fat(_: Options) -> Iterator[Row]:
    for seats, operation in itertools.product((2, 4), OPERATIONS):
        requests = spidergons(operation, fat=seats)
        yield from judge(f"{operation}, M = {seats}", requests, *step_or(10))


def write_random_graph(folder: Path, nodes: int, degree: int) -> Path:
    """A random tree, and further cables between distinct pairs up to that mean degree."""
    dice = random.Random(nodes * 100 + degree)
    cables = {(dice.randrange(node), node) for node in range(1, nodes)}
    others = [pair for pair in itertools.combinations(range(nodes), 2) if pair not in cables]
    cables.update(dice.sample(others, nodes * degree // 2 - len(cables)))
    path = folder / f"random-{nodes}-degree-{degree}"
    path.write_text("".join(f"n{a} n{b}\n" for a, b in sorted(cables)))
    return path


def grids(shape: str) -> list[str]:
    widths = range(2, math.isqrt(64) + 1)
    return [f"{shape}:{w}x{h}" for w in widths for h in range(w, 64 // w + 1)]


def graphs(_: Options) -> Iterator[Row]:
    with TemporaryDirectory() as folder:
        shapes = itertools.product((8, 12, 16, 24, 32, 48, 64), (2, 3, 4, 6))
        families = {
            "meshes": grids("mesh"),
            "tori": grids("torus"),
            "random graphs": [str(write_random_graph(Path(folder), *shape)) for shape in shapes],
        }
        for title, topologies in families.items():
            requests = [f"allgather {each} --k {k}" for each in topologies for k in (*PORTS, 4)]
            yield from judge(f"allgather on {title}", requests, "within 10%", lambda b: b // 10)


def timing(options: Options) -> Iterator[Row]:
    small = "spidergon:62", "spidergon:64", "spidergon:14 --fat 4", "mesh:7x9", "torus:8x8"
    large = "spidergon:254", "spidergon:256", "spidergon:62 --fat 4", "mesh:16x16", "torus:16x16"
    for limit, shapes in (0.1, small), (2.0, large):
        for operation in (*OPERATIONS, "allreduce"):
            seconds, words = max(
                (statistics.median(run_plan(words)[1] for _ in range(options.runs)), words)
                for words in (f"{operation} {shape} --k {k}" for shape in shapes for k in (1, 3))
            )
            slowest = f"{words}: {seconds * 1000:.0f} ms with its proof and JSON, the slowest"
            yield Row(slowest, f"{limit * 1000:.0f} ms", seconds / limit, at_most=1)


CASES = [
    Case("plans-slim", "every slim Spidergon from 6 to 64, k = 1 to 3", slim, needs_root=False),
    Case("plans-fat", "the same with 2 and 4 processors on a router", fat, needs_root=False),
    Case("plans-graphs", "allgather on meshes, tori and random graphs", graphs, needs_root=False),
    Case("plans-time", "planning for up to 64 and 256 processors", timing, needs_root=False),
]

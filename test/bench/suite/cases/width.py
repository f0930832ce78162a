"""The survey of ../width. Each ratio is weft's speed over the peer's or the limit: see --rank."""

from collections.abc import Callable, Iterator
from functools import partial

from rig import Cluster

from ..case import Case, Options, Row
from ..width import files, programs, streams
from ..width.growth import growth
from ..width.setting import SETTINGS, Setting
from ..width.simulated import SHAPES, Shape

Jobs = Callable[[Setting, Cluster, Options], Iterator[Row]]
JOBS: list[Jobs] = [
    files.large,
    files.small,
    streams.perf,
    streams.tunnel,
    programs.library,
    programs.fabric,
    programs.collective,
]


def survey(setting: Setting, jobs: Jobs, options: Options) -> Iterator[Row]:
    with setting.running() as cluster:
        yield from jobs(setting, cluster, options)


def simulate(shapes: list[Shape], options: Options) -> Iterator[Row]:
    for shape in shapes:
        yield from shape.run(options)
        yield from shape.collectives(options)


CASES = [
    *(
        Case(f"width-{setting.name}-{jobs.__name__}", setting.about, partial(survey, setting, jobs))
        for setting in SETTINGS
        for jobs in JOBS
    ),
    *(
        Case(f"width-lab-{name}", "in the lab", partial(simulate, shapes), needs_root=False)
        for name, shapes in SHAPES.items()
    ),
    Case("width-growth", "ten times the bytes, files, streams and nodes", growth),
]

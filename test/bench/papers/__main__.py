"""Writes a table and a plot for each study. It needs no root; lab times are simulated."""

import argparse
import shutil
import sys
from pathlib import Path

from rig import BUILD, Failure

from . import acknowledgements, mesh, rediscovery, spidergon, streams
from .study import Study

STUDIES: list[Study] = [
    acknowledgements.STUDY,
    mesh.STUDY,
    rediscovery.STUDY,
    spidergon.STUDY,
    streams.STUDY,
]


def main() -> int:
    names = [study.name for study in STUDIES]
    parser = argparse.ArgumentParser(prog="reproduce", description=__doc__)
    parser.add_argument("studies", nargs="*", metavar="STUDY", help=", ".join(names))
    parser.add_argument("--out", type=Path, default=BUILD / "reproduce", metavar="DIR")
    parser.add_argument("--quick", action="store_true", help="only the first points of each")
    options = parser.parse_args()
    for name in set(options.studies) - set(names):
        parser.error(f"no study {name!r}; there are {', '.join(names)}")
    if not shutil.which("gnuplot"):
        parser.error("the plots need gnuplot, from the package gnuplot-nox")

    status = 0
    for study in STUDIES:
        if study.name in (options.studies or names):
            try:
                print(study.write(options.out, options.quick), flush=True)
            except Failure as failure:
                print(f"reproduce: {study.name}: {failure}", file=sys.stderr)
                status = 1
    print(f"The tables and plots are in {options.out}", file=sys.stderr)
    return status


sys.exit(main())

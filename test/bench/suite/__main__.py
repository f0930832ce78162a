"""Measures weft beside its peers, and prints each ratio beside its target.

Runs are interleaved, figures are medians, and every copy is checked. MB/s is the size of what was
sent over the time until all receivers had it, with MB = 10^6 bytes. Single runs go to standard
error. The exit status is 1 if weft failed or missed a target.
"""

import argparse
import importlib
import pkgutil
import signal
import sys
from collections.abc import Iterator
from fnmatch import fnmatch
from pathlib import Path

from rig import Failure, Testnet

from . import cases
from .case import Case, Options, Row


def all_cases() -> list[Case]:
    names = [module.name for module in pkgutil.iter_modules(cases.__path__, f"{cases.__name__}.")]
    return [case for name in names for case in importlib.import_module(name).CASES]


def parse_arguments(known: list[Case]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "scripts/bench", description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("cases", nargs="*", default=["*"], metavar="CASE", help="a name, or a pattern with *")
    add("--list", action="store_true", help="list the cases")
    add("--rank", action="store_true", help="end with all rows again, the lowest ratio first")
    add("--runs", type=int, default=3, help="of each contender (default 3)")
    add("--size", type=float, metavar="MB", help="in place of the case's own")
    add("--peers", metavar="LIST", help="only these peers, with commas between, or none")
    add("--timeout", type=float, default=120, metavar="SECONDS", help="of one run (default 120)")
    add("--perf", type=Path, metavar="FILE", help="record weft's last run with `perf record -ag`")
    add("--hold", type=float, default=0, metavar="SECONDS", help="keep the daemons after the runs")
    arguments = parser.parse_args()
    if arguments.runs < 1:
        parser.error("--runs must be at least 1")
    for pattern in arguments.cases:
        if not any(fnmatch(case.name, pattern) for case in known):
            parser.error(f"no case matches {pattern}; --list shows them")
    return arguments


def rows_of(case: Case, options: Options) -> Iterator[Row]:
    if case.needs_root and (obstacle := Testnet.obstacle()):
        yield Row(f"skipped: {obstacle}")
        return
    try:
        yield from case.run(options)
    except Failure as failure:
        print(failure, file=sys.stderr)
        yield Row(str(failure).splitlines()[0], failed=True)


def print_cells(*cells: str) -> None:
    print("|", " | ".join(cells), "|", flush=True)


def print_headings() -> None:
    print_cells("case", "weft", "against", "ratio", "target", "result")
    print_cells(*["---"] * 6)


def main() -> int:
    known = all_cases()
    arguments = parse_arguments(known)
    chosen = [case for case in known if any(fnmatch(case.name, p) for p in arguments.cases)]
    if arguments.list:
        for case in chosen:
            print(f"{case.name:31} {case.about}")
        return 0

    peers = None if arguments.peers is None else arguments.peers.split(",")
    options = Options(
        arguments.runs, arguments.size, peers, arguments.timeout, arguments.perf, arguments.hold
    )
    rows = []
    print_headings()
    for case in chosen:
        for row in rows_of(case, options):
            print_cells(case.name, *row.cells())
            rows.append((case.name, row))
    if arguments.rank:
        print()
        print_headings()
        for name, row in sorted(rows, key=lambda named: named[1].ratio or 0):
            print_cells(name, *row.cells())
    return 1 if any(row.verdict() in ("FAILED", "MISSED") for _, row in rows) else 0


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit(130)

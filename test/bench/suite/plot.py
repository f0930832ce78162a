"""Reads tables that scripts/bench has printed, and writes an SVG plot of their ratios.

Each row with a ratio is a bar from 1, with a mark at its target. Rows whose target is an upper
bound are inverted, so that further right is always better.
"""

import argparse
import subprocess
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

WIDTH, ROW_HEIGHT, MARGINS_HEIGHT = 900, 17, 110
COLOURS = {"met": 0x2E7D32, "MISSED": 0xC62828, "": 0x607D8B}


@dataclass(frozen=True)
class Bar:
    label: str
    ratio: float
    target: float | None
    verdict: str


def bars_in(lines: Iterable[str]) -> Iterator[Bar]:
    for line in lines:
        cells = [cell.strip() for cell in line.split("|")[1:-1]]
        if len(cells) != 6 or not cells[3][:1].isdigit() or float(cells[3]) == 0:
            continue
        case, _, against, ratio, target, verdict = cells
        power = -1 if target.startswith("≤") else 1
        bound = float(target.split()[1]) ** power if target else None
        yield Bar(f"{case}: {against}"[:70], float(ratio) ** power, bound, verdict)


def script(bars: list[Bar], title: str) -> Iterator[str]:
    height = ROW_HEIGHT * len(bars) + MARGINS_HEIGHT
    yield f"set terminal svg size {WIDTH},{height} noenhanced font 'sans,11' background 'white'"
    yield "$bars << END"
    for bar in bars:
        label = bar.label.replace('"', "'")
        yield f'"{label}" {bar.ratio} {bar.target or "NaN"} {COLOURS[bar.verdict]}'
    yield "END"
    yield "set title '" + title.replace("'", "''") + "'"
    yield f"set yrange [{len(bars)}:-1]; set ytics scale 0; set logscale x 2; set grid xtics"
    yield "set format x '%g'; set xlabel 'ratio; further right is better'; set key below"
    yield "set style fill solid noborder"
    yield (
        "plot $bars using 2:0:(1):2:($0-0.35):($0+0.35):4:ytic(1) with boxxyerror lc rgb variable"
        " notitle, $bars using 3:($0-0.5):(0):(1) with vectors nohead lw 2 lc 'black'"
        " title 'target'"
    )


def main() -> int:
    parser = argparse.ArgumentParser("scripts/plot-bench", description=__doc__)
    parser.add_argument("title", nargs="?", default="weft beside its peers")
    title = parser.parse_args().title
    bars = list(bars_in(sys.stdin))
    if not bars:
        parser.error("standard input has no row with a ratio")
    return subprocess.run("gnuplot", input="\n".join(script(bars, title)), text=True).returncode


if __name__ == "__main__":
    sys.exit(main())

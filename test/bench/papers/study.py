"""A study yields rows. Its table is all of them, and each panel of its plot two columns."""

import itertools
import subprocess
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from rig import Failure

Row = dict[str, float | str]

PANEL_SIZE = 560, 420
QUICK_ROWS = 2


@dataclass(frozen=True)
class Panel:
    """`x` and `ys` name columns. There is a line for each of `ys` and each value of `split`."""

    x: str
    ys: tuple[str, ...]
    y_label: str
    split: str | None = None
    log: str = ""  # the axes that are logarithmic: "x", "y" or "xy"
    only: tuple[str, float | str] | None = None  # the rows that have this value in this column

    def lines(self, rows: list[Row]) -> dict[str, list[str]]:
        lines: dict[str, list[str]] = {}
        for row, y in itertools.product(rows, self.ys):
            if self.only and row[self.only[0]] != self.only[1]:
                continue
            parts = [y] if len(self.ys) > 1 or not self.split else []
            parts += [f"{self.split} = {row[self.split]}"] if self.split else []
            lines.setdefault(", ".join(parts), []).append(f"{row[self.x]} {row[y]}")
        return lines

    def script(self, rows: list[Row]) -> list[str]:
        lines = self.lines(rows)
        if not lines:
            return []
        title = " = ".join(map(str, self.only or ()))
        plots = (f"'-' with linespoints lw 2 title {quoted(name)}" for name in lines)
        return [
            "unset logscale; set autoscale",
            "set logscale x 2" if "x" in self.log else "",
            "set logscale y 10" if "y" in self.log else "set yrange [0:*]",
            f"set xlabel {quoted(self.x)}; set ylabel {quoted(self.y_label)}",
            f"set title {quoted(title)}",
            f"plot {', '.join(plots)}",
            *(point for points in lines.values() for point in [*points, "e"]),
        ]


def quoted(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def cell(value: float | str) -> str:
    if isinstance(value, float):
        return f"{value:.3g}" if value < 100 else f"{value:.0f}"
    return str(value)


@dataclass(frozen=True)
class Study:
    name: str
    paper: str
    question: str
    method: str
    rows: Callable[[], Iterable[Row]]
    panels: tuple[Panel, ...]
    source: str = "simulated in the lab"

    @property
    def caption(self) -> str:
        return f"Our reading of {self.paper}; {self.source}"

    def table(self, rows: list[Row]) -> str:
        cells = [list(rows[0]), *([cell(value) for value in row.values()] for row in rows)]
        widths = [max(3, *map(len, column)) for column in zip(*cells)]
        cells.insert(1, ["-" * (width - 1) + ":" for width in widths])
        lines = ["| " + " | ".join(map(str.rjust, row, widths)) + " |" for row in cells]
        heading = f"# {self.question}\n\n{self.caption}.\n\n{self.method}\n"
        return "\n".join([heading, *lines, ""])

    def plot(self, rows: list[Row]) -> str:
        width, height = PANEL_SIZE
        title = f'{quoted(self.question)} . "\\n" . {quoted(self.caption)}'
        script = [
            f"set terminal svg size {width * len(self.panels)},{height} noenhanced"
            " font 'sans,12' background 'white'",
            "set grid; set key below; set format x '%.7g'",
            f"set multiplot layout 1,{len(self.panels)} title {title}",
            *(line for panel in self.panels for line in panel.script(rows)),
            "unset multiplot",
        ]
        drawn = subprocess.run("gnuplot", input="\n".join(script), capture_output=True, text=True)
        if drawn.returncode != 0:
            raise Failure(f"gnuplot: {drawn.stderr}")
        return drawn.stdout

    def write(self, folder: Path, quick: bool) -> str:
        """Returns the table."""
        rows = list(itertools.islice(self.rows(), QUICK_ROWS if quick else None))
        table = self.table(rows)
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"{self.name}.svg").write_text(self.plot(rows))
        (folder / f"{self.name}.md").write_text(f"{table}\n![plot]({self.name}.svg)\n")
        return table

"""What a case is given, and what it reports."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

MB = 1_000_000


@dataclass(frozen=True)
class Options:
    runs: int
    size_mb: float | None
    peers: list[str] | None
    timeout: float
    perf: Path | None
    hold: float

    def size(self, usual_mb: float) -> int:
        return round((self.size_mb or usual_mb) * MB)

    def wants(self, peer: str) -> bool:
        return self.peers is None or peer in self.peers


@dataclass(frozen=True)
class Row:
    """A line of the table. `ratio` is None where there is nothing to compare with."""

    weft: str
    against: str = ""
    ratio: float | None = None
    at_least: float | None = None
    at_most: float | None = None
    failed: bool = False

    def verdict(self) -> str:
        if self.failed:
            return "FAILED"
        if self.ratio is None or (self.at_least is None and self.at_most is None):
            return ""
        too_low = self.at_least is not None and self.ratio < self.at_least
        too_high = self.at_most is not None and self.ratio > self.at_most
        return "MISSED" if too_low or too_high else "met"

    def cells(self) -> list[str]:
        bounds = ("≥", self.at_least), ("≤", self.at_most)
        target = " ".join(f"{sign} {bound:g}" for sign, bound in bounds if bound is not None)
        ratio = "" if self.ratio is None else f"{self.ratio:.3g}"
        return [self.weft, self.against, ratio, target, self.verdict()]


@dataclass(frozen=True)
class Case:
    name: str
    about: str
    run: Callable[[Options], Iterable[Row]]
    needs_root: bool = True

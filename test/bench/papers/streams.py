"""Many streams and many paths in one association."""

import itertools
from collections.abc import Iterator

from .lab import lab
from .study import Panel, Row, Study

RATE = "Mbit/s"
PAUSE = "longest pause of a stream, ms"
PING = "mean round trip beside bulk, ms"


def rows() -> Iterator[Row]:
    for streams, paths in itertools.product((1, 2, 4, 8, 16), (1, 2, 4)):
        shape = f"--streams {streams} --paths {paths} --time 100ms"
        send, ping = lab(
            "switch:2x4",
            [f"perf send n2 --size 4k {shape}", f"perf ping n2 --beside-bulk {shape}"],
            *("--rate", "1gbit", "--delay", "50us", "--loss", "1%"),
        )
        yield {
            "streams": streams,
            "paths": paths,
            RATE: send["results"][0]["rate_bps"] / 1e6,
            PAUSE: send["results"][0]["longest_pause_seconds"] * 1e3,
            PING: ping["results"][0]["mean_seconds"] * 1e3,
        }


STUDY = Study(
    "streams",
    "Bestler, Multi-stream MPA (2005)",
    "What do more streams and more paths do to throughput and to blocking?",
    "Two nodes on four rails of 1 Gbit/s, with 50 us of delay and 1% loss. First every stream"
    " sends 4 KiB messages for 100 ms. Then each pings, while one more stream fills the links.",
    rows,
    tuple(Panel("streams", (y,), y, split="paths", log="x") for y in (RATE, PAUSE, PING)),
)

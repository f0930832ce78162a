"""Tree multicast on a 2D mesh."""

import itertools
import random
import statistics
from collections.abc import Iterator

from .lab import lab, weft
from .study import Panel, Row, Study

MESH = "mesh:8x8"
NODES = [f"n{number}" for number in range(1, 65)]
ROOT = "n28"
LENGTHS = 4_000, 256_000, 4_000_000
SCHEMES = "quad-branch", "unicasts", "dual-path", "U-mesh"
GROUPS_PLANNED = 20
CAST = "cast, ms"
COPIES = "copies in turn, ms"


def group(size: int, seed: int) -> list[str]:
    return random.Random(seed).sample([node for node in NODES if node != ROOT], size)


def mean_links(size: int) -> Row:
    groups = (",".join(group(size, seed)) for seed in range(GROUPS_PLANNED))
    plans = (weft("plan", "multicast", MESH, "--root", ROOT, "--to", to)[0] for to in groups)
    schemes = [scheme for plan in plans for scheme in plan["schemes"]]
    return {
        name: statistics.fmean(scheme["links"] for scheme in schemes if scheme["name"] == name)
        for name in SCHEMES
    }


def rows() -> Iterator[Row]:
    for size, length in itertools.product((2, 8, 24, 63), LENGTHS):
        members = group(size, 0)
        cast, *copies = lab(
            MESH,
            [
                f"on {ROOT} cast file --to {','.join(members)}",
                *(f"on {ROOT} copy file {member}:again" for member in members),
            ],
            file_size=length,
        )
        yield {
            "members": size,
            "bytes": length,
            CAST: cast["seconds"] * 1e3,
            COPIES: sum(copy["seconds"] for copy in copies) * 1e3,
            **mean_links(size),
        }


STUDY = Study(
    "mesh",
    "Yang and King (1997)",
    "How does multicast latency on a mesh grow with the group and with the message?",
    "An 8x8 mesh of 10 Gbit/s cables, with the root near its middle and members drawn at random."
    " A time is that of a whole command, with set-up and the receivers' disks. The last four"
    f" columns are the links that one message crosses, as planned for {GROUPS_PLANNED} groups.",
    rows,
    (
        Panel("members", (CAST, COPIES), "ms", split="bytes", log="xy"),
        Panel("bytes", (CAST,), CAST, split="members", log="xy"),
        Panel("members", SCHEMES, "links crossed"),
    ),
)

"""Delay, unequal links and irregular cabling in the lab, beside what the links allow."""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from rig import Failure, digest, write_random
from rig.cluster import WEFT
from rig.testnet import output_of

from ..case import MB, Options, Row

ODD_MB = 30.000_007
PERF_TIME = "300ms"
BLOCK_MB = 1.000_008
# The blocks that a member receives, by the number of members.
INFLOWS: dict[str, Callable[[int], float]] = {
    "broadcast": lambda _: 1,
    "allgather": lambda members: members - 1,
    "allreduce": lambda members: 2 * (members - 1) / members,
}


@dataclass(frozen=True)
class Shape:
    """The limits are the least cuts from n1: to n2, and to any node."""

    name: str
    topology: str  # with commas, the lines of a file
    to_one_mbit: int
    to_all_mbit: int
    flags: str = "--rate 1gbit"
    scale: int = 1  # of the file, so that it outlasts the start on a long path

    def lab(self, folder: Path, commands: str) -> list[Any]:
        topology = self.topology
        if "," in topology:
            (folder / "cabling").write_text(topology.replace(",", "\n"))
            topology = str(folder / "cabling")
        flags = [*self.flags.split(), "--dir", folder / "inboxes", "--json"]
        lines = output_of(WEFT, "lab", topology, *flags, "-e", commands).splitlines()
        return [json.loads(line) for line in lines]

    def row(self, job: str, rate_bps: float, limit_mbit: int) -> Row:
        ours = f"{self.name}, {job}: {rate_bps / MB:.0f} Mbit/s (simulated)"
        return Row(ours, f"the links' {limit_mbit}", rate_bps / MB / limit_mbit)

    def run(self, options: Options) -> Iterator[Row]:
        with TemporaryDirectory(dir="/dev/shm") as name:
            folder = Path(name)
            source = write_random(folder / "file", options.size(ODD_MB * self.scale))
            transfers = {
                "cast": (f"cast {source}", self.to_all_mbit),
                "copy": (f"copy {source} n2:copied", self.to_one_mbit),
                "pull": (f"copy n2:file {folder}/inboxes/pulled", self.to_one_mbit),
            }
            runs = [f"perf {kind} n2 --time {PERF_TIME}" for kind in ("write", "read")]
            commands = [command for command, _ in transfers.values()] + runs
            results = self.lab(folder, ";".join(commands))
            copies = {digest(copy) for copy in folder.glob("inboxes/**/file")}
            if copies != {digest(source)}:
                raise Failure(f"{self.name}: a copy differs from its source")
        for (job, (_, limit)), result in zip(transfers.items(), results, strict=False):
            yield self.row(job, result["rate_bps"], limit)
        for job, result in zip(("write", "read"), results[len(transfers) :], strict=True):
            yield self.row(f"perf {job}", result["results"][0]["rate_bps"], self.to_one_mbit)

    def collectives(self, options: Options) -> Iterator[Row]:
        """`weft perf` checks the results. The limit is what must enter the worst placed member."""
        size = options.size(BLOCK_MB) // 8 * 8
        commands = ";".join(f"perf {operation} --size {size} --count 1" for operation in INFLOWS)
        with TemporaryDirectory(dir="/dev/shm") as name:
            reports = self.lab(Path(name), commands)
        for (operation, inflow), report in zip(INFLOWS.items(), reports, strict=True):
            bits = 8 * size * inflow(len(report["nodes"]))
            yield self.row(operation, bits / report["results"][0]["seconds"], self.to_all_mbit)


IRREGULAR = "n1 n3,n3 n4,n4 n2,n1 n5,n5 n6,n6 n7,n7 n2,n3 n6,n4 n7"
SHAPES = {
    "switch": [
        Shape("3 nodes", "switch:3", 1000, 1000),
        Shape("13 nodes", "switch:13", 1000, 1000),
        Shape("MTU 9000", "switch:3", 1000, 1000, "--rate 1gbit --mtu 9000"),
        Shape("1% reordered", "switch:3", 1000, 1000, "--rate 1gbit --reorder 1%"),
        Shape("no multicast", "switch:5", 1000, 1000, "--rate 1gbit --no-multicast"),
    ],
    "delay": [
        Shape("5 ms", "switch:3", 1000, 1000, "--rate 1gbit --delay 2500us"),
        Shape("5 ms, 1% loss", "switch:3", 1000, 1000, "--rate 1gbit --delay 2500us --loss 1%"),
        Shape("5 ms, 10 Gbit/s", "switch:3", 10000, 10000, "--delay 2500us", 10),
        Shape("5 ms a cable", "ring:5", 2000, 2000, "--rate 1gbit --delay 2500us", 4),
    ],
    "cables": [
        Shape("a ring of 13", "ring:13", 2000, 2000),
        Shape("irregular", IRREGULAR, 2000, 2000),
        Shape("unequal rails", "n[1-3] 1gbit,n[1-3] 300mbit", 1300, 1300),
        Shape("unequal cables", "n1 n2 300mbit,n2 n3 1gbit,n3 n4 1gbit,n4 n1 1gbit", 1300, 1300),
        Shape("two switches", "n1 n3 n4 n5,n5 n6 n7 n2", 1000, 1000),
    ],
}

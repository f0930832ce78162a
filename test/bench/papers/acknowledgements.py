"""Reliable multicast whose receivers form an M-ary tree."""

import itertools
from collections.abc import Iterator

from .lab import lab
from .study import Panel, Row, Study

FILE_SIZE = 8_000_000
RATE = "Mbit/s"
FEEDBACK = "packets to the sender"
BUSIEST = "most packets from one receiver"


def rows() -> Iterator[Row]:
    for receivers, fanout in itertools.product((4, 16, 64), (1, 2, 4, 8)):
        ports = [f"on n{node + 1} show ports" for node in range(receivers + 1)]
        results = lab(
            f"switch:{receivers + 1}",
            [*ports, f"cast file --fanout {fanout}", *ports],
            *("--rate", "1gbit", "--loss", "1%"),
            file_size=FILE_SIZE,
        )
        cast = results.pop(len(ports))
        counts = [result["ports"][0] for result in results]
        sender, *others = zip(counts, counts[len(ports) :])
        yield {
            "receivers": receivers,
            "M": fanout,
            RATE: FILE_SIZE * 8 / cast["seconds"] / 1e6,
            FEEDBACK: sender[1]["rx_packets"] - sender[0]["rx_packets"],
            BUSIEST: max(after["tx_packets"] - before["tx_packets"] for before, after in others),
        }


STUDY = Study(
    "acknowledgements",
    "Ding, MTRMP (2003)",
    "Do throughput and the sender's feedback hold as the group grows, and for which M?",
    "A cast of 8 MB behind one switch at 1 Gbit/s, with 1% loss at each port. Packets are all"
    " that a port carried during the cast, hellos and repairs too.",
    rows,
    tuple(Panel("receivers", (y,), y, split="M", log="x") for y in (RATE, FEEDBACK, BUSIEST)),
)

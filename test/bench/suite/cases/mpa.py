"""MPA framing with its CRC on one core, in memory, beside the bare CRC."""

import json
from collections.abc import Iterator

from rig import BUILD
from rig.testnet import output_of

from ..case import Case, Options, Row

SHARE_OF_CRC = {1440: 0.5, 8940: 0.7}


def run(_: Options) -> Iterator[Row]:
    for line in output_of(BUILD / "test/bench_mpa").splitlines():
        rates = json.loads(line)
        size, crc = rates["fpdu_size"], rates["crc32_iscsi"]
        for work in "frame", "deframe", "frame_markers", "deframe_markers":
            yield Row(
                f"{work.replace('_', ' with ')}, {size} B: {rates[work]:.0f} Gbit/s",
                f"crc32_iscsi {crc:.0f} Gbit/s",
                rates[work] / crc,
                at_least=None if "markers" in work else SHARE_OF_CRC[size],
            )


CASES = [Case("mpa", "framing and deframing FPDUs in memory", run, needs_root=False)]

"""The forwarder on one core beside copying and testpmd, and a cast over a torus in the lab."""

import json
import re
import subprocess
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from rig import BUILD, Failure, write_random
from rig.cluster import WEFT
from rig.testnet import output_of

from ..case import Case, Options, Row

TESTPMD = (
    "timeout --signal INT 4 dpdk-testpmd --no-huge --no-pci --no-shconf -m 256 --lcores 0@0,1@1 "
    "--vdev net_null0,size=1514 --vdev net_null1,size=1514 -- "
    "--forward-mode mac --total-num-mbufs 4096 --stats-period 1"
)
CABLE_MBIT = 200
TORUS_CUT = 4


def testpmd_mpps() -> float:
    """The best second's sum over both ports, which one core serves."""
    run = subprocess.run(TESTPMD.split(), capture_output=True, text=True)
    rates = [int(rate) for rate in re.findall(r"Tx-pps:\s+(\d+)", run.stdout)]
    if not any(rates):
        raise Failure(f"testpmd forwarded nothing: {run.stderr}")
    return max(one + other for one, other in zip(rates[::2], rates[1::2], strict=False)) / 1e6


def replication(options: Options) -> Iterator[Row]:
    single, trains = map(json.loads, output_of(BUILD / "test/bench_forward").splitlines())
    for name, rates in ("single packets", single), (f"trains of {trains['packets']}", trains):
        yield Row(
            f"fan-out 4, {name}: {rates['reference']:.1f} Mpps",
            f"copying each {rates['copy']:.1f} Mpps",
            rates["reference"] / rates["copy"],
            at_least=2.5,
        )
    if options.wants("testpmd"):
        peer = testpmd_mpps()
        ours = f"plain forwarding: {single['plain']:.1f} Mpps"
        yield Row(ours, f"testpmd mac {peer:.1f} Mpps", single["plain"] / peer)


def torus(options: Options) -> Iterator[Row]:
    """The copies take 255 times the file's size in the temporary folder."""
    size = options.size(40)
    with TemporaryDirectory() as folder:
        source = write_random(Path(folder) / "file", size)
        lab = [str(WEFT), "lab", "torus:16x16", "--rate", f"{CABLE_MBIT}mbit", "--json"]
        lab += ["--dir", f"{folder}/inboxes", "-e", f"cast {source}"]
        run = subprocess.run(lab, capture_output=True, text=True, timeout=10 * options.timeout)
    if run.returncode != 0:
        raise Failure(f"the lab failed: {run.stderr}")
    seconds = json.loads(run.stdout)["seconds"]
    mbit, cut = 8 * size / seconds / 1e6, TORUS_CUT * CABLE_MBIT
    yield Row(f"{mbit:.0f} Mbit/s (simulated)", f"least cut {cut} Mbit/s", mbit / cut, at_least=0.88)


CASES = [
    Case("forward", "1,500-byte packets through one core", replication, needs_root=False),
    Case("lab-torus", "40 MB over a 16x16 torus in the lab", torus, needs_root=False),
]

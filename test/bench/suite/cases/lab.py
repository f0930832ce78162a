"""A cast to a thousand receivers, in the lab."""

import json
import subprocess
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from rig import Failure, digest, write_random
from rig.cluster import WEFT

from ..case import Case, Options, Row

FEW, MANY = 16, 1000
FEEDBACK = {"cast.feedback": "messages", "cast.feedback_bytes": "bytes"}


def cast_to(receivers: int, source: Path, options: Options) -> tuple[float, dict[str, int]]:
    """Returns the simulated seconds and the sender's counters, once every copy is checked."""
    with TemporaryDirectory(dir=source.parent) as inboxes:
        lab = [str(WEFT), "lab", f"switch:{receivers + 1}", "--loss", "1%", "--dir", inboxes]
        commands = ["--json", "-e", f"cast {source}; show counters"]
        run = subprocess.run(lab + commands, capture_output=True, timeout=10 * options.timeout)
        if run.returncode != 0:
            raise Failure(f"the lab failed: {run.stderr.decode(errors='replace')}")
        copies = [digest(copy) for copy in Path(inboxes).glob(f"n*/{source.name}")]
    if copies != [digest(source)] * receivers:
        raise Failure(f"{copies.count(digest(source))} of {receivers} copies are right")
    cast, shown = map(json.loads, run.stdout.splitlines())
    return cast["seconds"], {each["name"]: each["value"] for each in shown["counters"]}


def feedback(options: Options) -> Iterator[Row]:
    with TemporaryDirectory(dir="/dev/shm") as folder:
        source = write_random(Path(folder) / "file", options.size(2))
        few_seconds, few = cast_to(FEW, source, options)
        many_seconds, many = cast_to(MANY, source, options)
    yield Row(
        f"{MANY} right copies in {many_seconds * 1000:.1f} ms (simulated)",
        f"{FEW} in {few_seconds * 1000:.1f} ms",
    )
    for name, unit in FEEDBACK.items():
        ours = f"feedback at the sender: {many[name]} {unit}"
        yield Row(ours, f"with {FEW}: {few[name]}", many[name] / few[name], at_most=2)


CASES = [Case("lab-1000", "2 MB to 1,000 and to 16 in the lab, 1% loss", feedback, needs_root=False)]

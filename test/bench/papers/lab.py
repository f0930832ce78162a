"""Runs `weft` and its lab, for their results as JSON."""

import json
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from rig import Failure, write_random
from rig.cluster import WEFT


def weft(*words: object, folder: str | None = None, typed: str = "") -> list[Any]:
    """One result for each command that it ran. Fails unless all of them worked."""
    command = [str(word) for word in (WEFT, *words, "--json")]
    ran = subprocess.run(command, cwd=folder, input=typed, capture_output=True, text=True)
    if ran.returncode != 0:
        raise Failure(f"{' '.join(command)}: {ran.stderr}")
    return [json.loads(line) for line in ran.stdout.splitlines()]


def lab(topology: str, commands: Sequence[str], *options: object, file_size: int = 0) -> list[Any]:
    """The commands find a file called "file" of that size."""
    with tempfile.TemporaryDirectory() as folder:
        write_random(Path(folder) / "file", file_size)
        return weft("lab", topology, *options, folder=folder, typed="\n".join(commands))

"""Files to send."""

import hashlib
import random
from pathlib import Path

CHUNK = 1 << 20


def write_random(path: Path, size: int, seed: int = 0) -> Path:
    source = random.Random(seed)
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        for offset in range(0, size, CHUNK):
            file.write(source.randbytes(min(CHUNK, size - offset)))
    return path


def digest(path: Path) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()

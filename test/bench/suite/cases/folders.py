"""Many small files, and a folder that is sent again, beside rsync and tar."""

import os
import subprocess
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from rig import BUILD, Cluster, Testnet, digest, write_random

from ..case import MB, Case, Options, Row
from ..folder_peers import rsync, tar_chain
from ..peers import Peers
from ..race import WEFT, Race, against_best, weft_cast

FILE_BYTES = 4096
FILES_PER_FOLDER = 200
SHARDS = 4


def small_files_in(folder: Path, count: int) -> Path:
    for number in range(count):
        write_random(folder / f"{number // FILES_PER_FOLDER}/{number}", FILE_BYTES, seed=number)
    return folder


def file_count(options: Options) -> int:
    return options.size(20_000 * FILE_BYTES / MB) // FILE_BYTES


def cost_of_creating(folder: Path, copies: int, count: int) -> float:
    """Seconds that no tool can go below on this machine. The best of three."""
    times = []
    for _ in range(3):
        with TemporaryDirectory(dir=folder) as empty:
            command = [str(BUILD / "test/bench_create_files"), empty, str(copies), str(count)]
            times.append(float(subprocess.check_output(command)))
    return min(times)


def small_files(options: Options) -> Iterator[Row]:
    with Testnet(5) as net, Cluster(net) as cluster:
        cluster.start(5)
        source = small_files_in(cluster.folder / "files", file_count(options))
        peers = Peers(cluster, source)
        others = [rsync(peers, "rsync", "--whole-file"), tar_chain(peers)]
        results = Race(cluster, source, options).run(weft_cast(cluster, source), others)
        creating = cost_of_creating(cluster.folder, len(cluster.nodes) - 1, file_count(options))
    yield against_best(results, [peer.name for peer in others], 2)
    floor = f"only creating the files, with no network: {creating:.3g} s"
    yield Row(f"{results[WEFT].seconds:.3g} s", floor, creating / results[WEFT].seconds)


def growth(options: Options) -> Iterator[Row]:
    """Linear growth gives ratios of 10 at most."""
    counts = file_count(options), 10 * file_count(options)
    seconds, peaks = [], []
    for count in counts:
        with Testnet(3) as net, Cluster(net) as cluster:
            cluster.start(3)
            source = small_files_in(cluster.folder / "files", count)
            results = Race(cluster, source, options).run(weft_cast(cluster, source))
            seconds.append(results[WEFT].seconds)
            peaks.append(max(node.peak_resident_bytes() for node in cluster) / MB)
    for (few, many), unit in (seconds, "s"), (peaks, "MB resident"):
        yield Row(f"{counts[1]} files: {many:.3g} {unit}", f"{counts[0]}: {few:.3g}", many / few)


def again(options: Options) -> Iterator[Row]:
    with Testnet(3) as net, Cluster(net) as cluster:
        cluster.start(3)
        source = cluster.folder / "model"
        shard_bytes = options.size(2000) // SHARDS
        for shard in range(SHARDS):
            write_random(source / f"shard{shard}", shard_bytes, seed=shard)
        peers = Peers(cluster, source)
        weft = weft_cast(cluster, source)
        others = [rsync(peers, "rsync", "--whole-file"), rsync(peers, "rsync-delta")]
        race = Race(cluster, source, replace(options, runs=1), again=True)
        race.run(weft, others)
        race.options = options

        def rewrite() -> None:
            """Always the same range, so that each contender finds just that much changed."""
            with (source / "shard0").open("r+b") as file:
                file.seek(shard_bytes // 3)
                file.write(os.urandom(shard_bytes // 100))
            race.digests[Path("shard0")] = digest(source / "shard0")

        for state, most_on_wire in ("unchanged", 0.01), ("1% of one file rewritten", 0.05):
            results = race.run(weft, others)
            row = against_best(results, [peer.name for peer in others], 1)
            yield replace(row, weft=f"{state}: {row.weft}")
            yield Row("bytes on the wire", "the folder", results[WEFT].wire, at_most=most_on_wire)
            race.before_run = rewrite


CASES = [
    Case("files-small", "20,000 files of 4 KB to 4", small_files),
    Case("files-growth", "20,000 and 200,000 files of 4 KB to 2", growth),
    Case("files-again", "2 GB to 2 again: unchanged, and with 1% of one file rewritten", again),
]

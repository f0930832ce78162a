"""Casts, copies and pulls, beside unencrypted TCP. In memory it costs them nothing to sync."""

import os
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from rig import Cluster, write_random

from ..case import Options, Row
from ..folder_peers import tar_chain
from ..peers import Peers
from ..race import WEFT, Contender, Race, against_best, remove, weft_cast
from .setting import Setting

ODD_BYTES = 100_000_007
TINY_FILES = 5003
MIXED_FILES = 301


def files_in(folder: Path, sizes: list[int]) -> Path:
    for number, size in enumerate(sizes):
        write_random(folder / f"{number % 7}/{number}", size, seed=number)
    return folder


def then_sync(job: "partial[None]") -> None:
    job()
    os.sync()


@dataclass(frozen=True)
class Transfers:
    setting: Setting
    cluster: Cluster
    options: Options

    def peer(self, source: Path, receivers: int) -> Contender:
        """On a disk it syncs, as weft does."""
        peers = Peers(self.cluster, source, routed=bool(self.setting.cables))
        peers.hosts = peers.hosts[:receivers]
        peer = tar_chain(peers) if source.is_dir() else peers.tcp("chain", "bbr")
        assert isinstance(peer.sender, partial)
        return replace(peer, sender=partial(then_sync, peer.sender)) if self.setting.on_disk else peer

    def cell(self, name: str, source: Path, weft: Contender) -> Row:
        peer = self.peer(source, len(weft.copies))
        race = Race(self.cluster, source, self.options)
        if self.setting.on_disk:
            race.before_run = os.sync
        row = against_best(race.run(weft, [peer]), [peer.name], None)
        return replace(row, weft=f"{name}: {row.weft}")

    def cast(self, name: str, source: Path) -> Row:
        return self.cell(f"cast {name}", source, weft_cast(self.cluster, source))

    def copy(self, name: str, source: Path) -> Row:
        command = self.cluster["n1"].command("copy", source, "n2:")
        copy = self.cluster["n2"].inbox / source.name
        return self.cell(f"copy {name}", source, Contender(WEFT, command, [copy]))

    def pull(self, name: str, source: Path) -> Row:
        remote = source.rename(self.cluster["n2"].inbox / source.name)
        copy = self.cluster.folder / "pulled" / source.name
        command = self.cluster["n1"].command("copy", f"n2:{source.name}", copy.parent)
        row = self.cell(f"pull {name}", remote, Contender(WEFT, command, [copy]))
        remove(remote)
        return row

    def pipe(self, source: Path) -> Row:
        cast = self.cluster["n1"].command("cast", "-", "--as", source.name)
        line = f"cat {shlex.quote(str(source))} | {shlex.join(cast)}"
        weft = replace(weft_cast(self.cluster, source), sender=["sh", "-c", line])
        return self.cell("cast a pipe", source, weft)

    def in_shell(self, source: Path) -> Row:
        command = self.cluster["n1"].command("shell", "-e", f"cast {shlex.quote(str(source))}")
        weft = replace(weft_cast(self.cluster, source), sender=command)
        return self.cell("cast 1 byte in the shell", source, weft)


def large(setting: Setting, cluster: Cluster, options: Options) -> Iterator[Row]:
    transfers = Transfers(setting, cluster, options)
    size = options.size(ODD_BYTES * setting.scale / 1e6)
    source = write_random(cluster.folder / "odd", size)
    yield transfers.cast("a file", source)
    yield transfers.pipe(source)
    yield transfers.copy("a file", source)
    yield transfers.pull("a file", source)


def small(setting: Setting, cluster: Cluster, options: Options) -> Iterator[Row]:
    transfers = Transfers(setting, cluster, options)
    byte = write_random(cluster.folder / "byte", 1)
    yield transfers.cast("1 byte", byte)
    yield transfers.in_shell(byte)
    yield transfers.pull("1 byte", byte)
    yield transfers.copy("1 MB", write_random(cluster.folder / "medium", 1_000_003))
    sizes = [number % 100 for number in range(round(TINY_FILES * setting.scale))]
    tiny = files_in(cluster.folder / "tiny", sizes)
    yield transfers.cast(f"{len(sizes)} tiny files", tiny)
    yield transfers.pull(f"{len(sizes)} tiny files", tiny)
    sizes = [3 ** (number % 14) for number in range(round(MIXED_FILES * setting.scale))]
    yield transfers.cast("files of 1 byte to 1.6 MB", files_in(cluster.folder / "mixed", sizes))

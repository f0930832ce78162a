"""Times one delivery from host 1 to the others, by each contender in turn."""

import os
import shlex
import shutil
import signal
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from rig import Cluster, Failure, digest, wait_until

from .case import MB, Options, Row
from .process import Job, Process

WEFT = "weft"
SETTLE_SECONDS = 0.05  # for the processes that were just started to come to rest


@dataclass(frozen=True)
class Contender:
    """The receivers start first, and are ready when they listen on `port`."""

    name: str
    sender: Job
    copies: Sequence[Path]
    receivers: dict[int, Job] = field(default_factory=dict)
    port: int = 0


@dataclass
class Result:
    name: str
    size: int
    as_rate: bool
    times: list[float] = field(default_factory=list)
    wire_bytes: list[int] = field(default_factory=list)

    @property
    def seconds(self) -> float:
        return statistics.median(self.times)

    @property
    def wire(self) -> float:
        """The sender's bytes on the wire, for each byte of what was sent."""
        return statistics.median(self.wire_bytes) / self.size

    def __str__(self) -> str:
        if self.size < MB or not self.as_rate:
            return f"{self.seconds * 1000:.1f} ms"
        return f"{self.size / MB / self.seconds:.1f} MB/s"


def files_under(path: Path) -> dict[Path, Path]:
    """By their names relative to it. A file stands for itself."""
    found = [path] if path.is_file() else filter(Path.is_file, path.rglob("*"))
    return {file.relative_to(path): file for file in found}


def digests_of(path: Path) -> dict[Path, bytes]:
    return {name: digest(file) for name, file in files_under(path).items()}


def size_of(path: Path) -> int:
    return sum(file.stat().st_size for file in files_under(path).values())


def remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    path.unlink(missing_ok=True)


def weft_cast(cluster: Cluster, source: Path, *flags: object) -> Contender:
    sender, *receivers = cluster
    copies = [node.inbox / source.name for node in receivers]
    return Contender(WEFT, sender.command("cast", source, *flags), copies)


@contextmanager
def profiled(path: Path | None) -> Iterator[None]:
    if path is None:
        yield
        return
    remove(path)
    with subprocess.Popen(["perf", "record", "-qag", "-o", path]) as perf:
        try:
            wait_until(lambda: path and path.exists() and path.stat().st_size, "perf to start")
            yield
        finally:
            perf.send_signal(signal.SIGINT)


class Race:
    """Each run starts from nothing. With `again`, it starts from the copies of the run before."""

    def __init__(
        self, cluster: Cluster, source: Path, options: Options, again: bool = False
    ) -> None:
        self.again = again
        self.cluster = cluster
        self.source = source
        self.options = options
        self.size = size_of(source)
        self.digests = digests_of(source)
        self.before_run: Callable[[], None] = lambda: None

    def start_afresh(self, contender: Contender) -> None:
        """A new time on the source, so that no digest of it is remembered."""
        for file in files_under(self.source).values():
            os.utime(file)
        for copy in contender.copies:
            remove(copy)
            copy.parent.mkdir(parents=True, exist_ok=True)

    def bytes_sent(self) -> int:
        return self.cluster.net.bytes_sent(1) if self.cluster.net else 0

    def start_receivers(self, contender: Contender, cleanup: ExitStack) -> None:
        net = self.cluster.net
        for host, job in contender.receivers.items():
            cleanup.enter_context(Process(net, host, job)).release()
        for host in contender.receivers:
            assert net
            wait_until(partial(net.listens, host, contender.port), f"host {host} to listen")

    def is_whole(self, copy: Path) -> bool:
        """A sender of one file may exit just before its last receiver has written all."""
        return copy.is_dir() or (copy.exists() and copy.stat().st_size == self.size)

    def run_once(self, contender: Contender) -> tuple[float, int]:
        """Returns the seconds, and the bytes that host 1 sent."""
        if not self.again:
            self.start_afresh(contender)
        self.before_run()
        with ExitStack() as cleanup:
            self.start_receivers(contender, cleanup)
            sender = cleanup.enter_context(Process(self.cluster.net, 1, contender.sender))
            sent_before = self.bytes_sent()
            time.sleep(SETTLE_SECONDS)
            with profiled(self.options.perf if contender.name == WEFT else None):
                began = time.monotonic()
                sender.release()
                sender.finish(self.options.timeout)
                wait_until(lambda: all(map(self.is_whole, contender.copies)), "whole copies", 2)
                seconds = time.monotonic() - began
            sent = self.bytes_sent() - sent_before
        for copy in contender.copies:
            if digests_of(copy) != self.digests:
                raise Failure(f"{copy} differs from its source")
            if not self.again:
                remove(copy)
        return seconds, sent

    def run(self, weft: Contender, peers: Sequence[Contender] = ()) -> dict[str, Result]:
        """A peer's failed runs are left out of its median. A failure of weft's ends the case."""
        contenders = [weft, *(peer for peer in peers if self.options.wants(peer.name))]
        result_of = partial(Result, size=self.size, as_rate=not self.again)
        results = {contender.name: result_of(contender.name) for contender in contenders}
        for contender in contenders * self.options.runs:
            try:
                seconds, sent = self.run_once(contender)
            except Failure as failure:
                if contender is weft:
                    raise
                print(f"    {contender.name:16}failed: {failure}", file=sys.stderr)
                continue
            results[contender.name].times.append(seconds)
            results[contender.name].wire_bytes.append(sent)
            run = result_of(contender.name, times=[seconds], wire_bytes=[sent])
            print(f"    {run.name:16}{run!s:>12}  wire {run.wire:.3f}", file=sys.stderr)
        self.hold(weft)
        return {name: result for name, result in results.items() if result.times}

    def hold(self, weft: Contender) -> None:
        if not self.options.hold or callable(weft.sender):
            return
        for node in self.cluster:
            print(f"{node.name}: process {node.pid} in {node.folder}", file=sys.stderr)
        print(shlex.join(map(str, weft.sender)), file=sys.stderr, flush=True)
        time.sleep(self.options.hold)


def against_best(results: dict[str, Result], peers: Sequence[str], at_least: float | None) -> Row:
    """How many times faster weft was than the fastest of these peers."""
    weft = results[WEFT]
    ran = sorted((results[name] for name in peers if name in results), key=lambda r: r.seconds)
    if not ran:
        return Row(str(weft), f"no result from {' or '.join(peers)}", at_least=at_least)
    others = ", ".join(f"{peer.name} {peer}" for peer in ran)
    return Row(str(weft), others, ran[0].seconds / weft.seconds, at_least)

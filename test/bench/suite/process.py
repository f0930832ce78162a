"""A program or a function on a host of a testnet, made ready before the clock starts."""

import os
import select
import signal
import tempfile
import traceback
from collections.abc import Callable, Sequence
from contextlib import nullcontext, suppress

from rig import Failure, Testnet

Job = Sequence[object] | Callable[[], None]


class Process:
    """It is forked at once, and waits for release(). Leaving the `with` block ends its group."""

    def __init__(self, net: Testnet | None, host: int, job: Job) -> None:
        self.log = tempfile.TemporaryFile()
        gate, self.gate = os.pipe()
        self.pid = os.fork()
        if self.pid == 0:
            try:
                with net.inside(host) if net else nullcontext():
                    self.become(gate, job)
                os._exit(0)
            except BaseException:
                traceback.print_exc()
            finally:
                os._exit(1)
        os.close(gate)
        self.handle = os.pidfd_open(self.pid)

    def become(self, gate: int, job: Job) -> None:
        os.setsid()
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(self.log.fileno(), 1)
        os.dup2(self.log.fileno(), 2)
        os.close(self.gate)
        if not callable(job):
            # A small shell waits in our place, so that Python's own end is not timed.
            os.dup2(gate, 0)
            os.execvp("sh", ["sh", "-c", 'read -r _ && exec "$@" </dev/null', "-", *map(str, job)])
        if os.read(gate, 1):
            job()

    def release(self) -> None:
        os.write(self.gate, b"\n")

    def finish(self, seconds: float) -> str:
        """Returns its output. Fails unless it exits in time, with status 0."""
        if not select.select([self.handle], [], [], seconds)[0]:
            raise Failure(f"timed out after {seconds:g} s")
        result = os.waitid(os.P_PID, self.pid, os.WEXITED | os.WNOWAIT)
        self.log.seek(0)
        output = self.log.read().decode(errors="replace")
        if result and result.si_status != 0:
            raise Failure(f"ended with status {result.si_status}: {output[-1000:].strip()}")
        return output

    def __enter__(self) -> "Process":
        return self

    def __exit__(self, *_: object) -> None:
        os.kill(self.pid, signal.SIGKILL)
        with suppress(ProcessLookupError):
            os.killpg(self.pid, signal.SIGKILL)
        os.waitpid(self.pid, 0)
        os.close(self.handle)
        os.close(self.gate)
        self.log.close()

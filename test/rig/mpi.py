"""Debian's Open MPI across the hosts of a testnet.

    mpi = Mpi(cluster.net, cluster.folder)
    output = mpi.run(["NPopenmpi", "-u", 1024], [1, 5], mpi.over_tcp())

mpirun runs in the switch's namespace, and has a link of its own to each host. The hosts cannot
reach each other that way, so no message of the job can.
"""

import os
import shutil
import signal
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from .support import Failure
from .testnet import Testnet

LAUNCH_NETWORK = "10.76.0.0/16"
LAUNCHER_ADDRESS = "10.76.0.1"

# In place of ssh. Open MPI tells hosts apart by name, and shares memory among those of one name.
AGENT = """#!/bin/sh
host=$1 && shift
exec ip netns exec "{net}-$host" unshare --uts sh -c "hostname $host; . {folder}/$host.env; $*"
"""


def mca(**parameters: object) -> list[str]:
    return [word for name, value in parameters.items() for word in ("--mca", name, str(value))]


class Mpi:
    """Make it once for a testnet. Jobs run in `folder`."""

    def __init__(self, net: Testnet, folder: Path) -> None:
        self.net = net
        self.folder = folder
        self.agent = folder / "agent"
        self.agent.write_text(AGENT.format(net=net.name, folder=folder))
        self.agent.chmod(0o755)
        net.run(0, "ip", "link", "add", "launch", "up", "type", "bridge")
        net.run(0, "ip", "address", "add", f"{LAUNCHER_ADDRESS}/16", "dev", "launch")
        for host in net.hosts:
            self.link(host)
            self.set_environment(host, {})

    @staticmethod
    def obstacle(*programs: str) -> str | None:
        missing = [program for program in ("mpirun", *programs) if not shutil.which(program)]
        return f"{missing[0]} is not installed" if missing else None

    def link(self, host: int) -> None:
        """A macvlan, because Testnet takes every veth for a port. Private ones are kept apart."""
        namespace = self.net.namespace(host)
        kind = ["type", "veth", "peer", "name", f"launch{host}far"]
        self.net.run(0, "ip", "link", "add", f"launch{host}", "up", "master", "launch", *kind)
        self.net.run(0, "bridge", "link", "set", "dev", f"launch{host}", "isolated", "on")
        self.net.run(0, "ip", "link", "set", f"launch{host}far", "up")
        upper = ["name", "mgmt", "netns", namespace, "type", "macvlan"]
        self.net.run(0, "ip", "link", "add", "link", f"launch{host}far", *upper)
        self.net.run(host, "ip", "address", "add", f"10.76.1.{host}/16", "dev", "mgmt")
        self.net.run(host, "ip", "link", "set", "mgmt", "up")

    def over_tcp(self) -> list[str]:
        """Options for Open MPI's own TCP transport: on all rails, or by the routes of --routed."""
        if self.net.routed_address(1) not in self.net.run(1, "ip", "address", "show", "lo"):
            interfaces = self.net.ports(1)
        else:
            # Open MPI doesn't look for addresses on lo.
            interfaces = ["routed"]
            for host in self.net.hosts:
                if "routed" not in self.net.run(host, "ip", "link"):
                    address = f"{self.net.routed_address(host)}/32"
                    self.net.run(host, "ip", "link", "add", "routed", "up", "type", "bridge")
                    self.net.run(host, "ip", "address", "add", address, "dev", "routed")
        return mca(pml="ob1", btl="self,vader,tcp", btl_tcp_if_include=",".join(interfaces))

    def set_environment(self, host: int, variables: Mapping[str, object]) -> None:
        """For the ranks on that host, such as its WEFT_SOCKET."""
        lines = [f"export {name}='{value}'\n" for name, value in variables.items()]
        (self.folder / f"h{host}.env").write_text("".join(lines))

    def command(
        self, program: Sequence[object], hosts: Sequence[int], options: Sequence[str]
    ) -> list[str]:
        """One rank for each entry of `hosts`, in that order."""
        launch = mca(
            plm_rsh_agent=self.agent,
            plm_rsh_no_tree_spawn=1,
            routed="direct",
            oob_tcp_if_include=LAUNCH_NETWORK,
            orte_tmpdir_base=self.folder,
            # The hosts share this machine's cores, which each takes for its own.
            hwloc_base_binding_policy="none",
            mpi_yield_when_idle=1,
        )
        names = ",".join(f"h{host}" for host in hosts)
        where = ["--host", names, "--map-by", "seq", "-np", len(hosts), "--wdir", self.folder]
        mpirun = ["mpirun", "--allow-run-as-root", *launch, *where, *options]
        return self.net.command(0, *mpirun, *program)

    @contextmanager
    def start(
        self, program: Sequence[object], hosts: Sequence[int], options: Sequence[str]
    ) -> Iterator["subprocess.Popen[str]"]:
        """Both outputs come through `stdout`. Leaving the block ends the job."""
        with subprocess.Popen(
            self.command(program, hosts, options),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            start_new_session=True,
        ) as job:
            try:
                yield job
            finally:
                job.terminate()
                with suppress(subprocess.TimeoutExpired):
                    job.wait(5)
                with suppress(ProcessLookupError):
                    os.killpg(job.pid, signal.SIGKILL)

    @staticmethod
    def finish(job: "subprocess.Popen[str]", timeout: float = 60) -> str:
        """Returns the job's output. Fails unless it ends in time, with status 0."""
        try:
            output, _ = job.communicate(timeout=timeout)
        except subprocess.TimeoutExpired as late:
            said = (late.output or b"").decode(errors="replace")
            raise Failure(f"mpirun took over {timeout:g} s:\n{said[-2000:]}") from None
        if job.returncode != 0:
            raise Failure(f"mpirun ended with status {job.returncode}:\n{output[-2000:]}")
        return output

    def run(
        self,
        program: Sequence[object],
        hosts: Sequence[int],
        options: Sequence[str],
        timeout: float = 60,
    ) -> str:
        with self.start(program, hosts, options) as job:
            return self.finish(job, timeout)

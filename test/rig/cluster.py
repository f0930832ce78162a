"""Daemons that share a key, and the `weft` command as a user would run it on each."""

import json
import re
import shutil
import signal
import socket
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from .support import BUILD, Failure, wait_until
from .testnet import Testnet, output_of

WEFT = BUILD / "app/weft/weft"
WEFTD = BUILD / "app/weftd/weftd"
ENDS_WITH_US = "setpriv", "--pdeathsig=TERM"  # even if this process is killed outright


class Node:
    """One weftd. Its pipeline file, inbox, state and log are in `folder`."""

    def __init__(self, name: str, folder: Path, prefix: Sequence[str]) -> None:
        self.name = name
        self.folder = folder
        self.prefix = list(prefix)
        self.pipeline = folder / "node.ini"
        self.inbox = folder / "inbox"
        self.socket = folder / "socket"
        self.log = folder / "log"
        self.daemon: subprocess.Popen[bytes] | None = None
        self.commands: list[subprocess.Popen[str]] = []

    @property
    def pid(self) -> int:
        assert self.daemon, f"{self.name} is not running"
        return self.daemon.pid

    def launch(self) -> None:
        with self.log.open("ab") as log:
            self.daemon = subprocess.Popen(
                [*self.prefix, *ENDS_WITH_US, str(WEFTD), "-c", str(self.pipeline)],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    def answers(self) -> bool:
        if self.daemon is None or self.daemon.poll() is not None:
            self.daemon = None
            raise Failure(f"{self.name} is not running:\n{self.log.read_text(errors='replace')}")
        return self.socket.exists() and self.run("show", "pools", status=None).returncode == 0

    def start(self) -> None:
        self.launch()
        wait_until(self.answers, f"{self.name} to answer", 30)

    def kill(self) -> None:
        """A crash."""
        if self.daemon:
            self.daemon.kill()
            self.daemon.wait()
            self.daemon = None

    def stop(self) -> None:
        """Fails unless the daemon was still running, and ends cleanly."""
        if self.daemon is None:
            return
        self.daemon.send_signal(signal.SIGCONT)
        self.daemon.terminate()
        try:
            status = self.daemon.wait(20)
        except subprocess.TimeoutExpired:
            status = None
        self.kill()
        if status != 0:
            ending = "hung" if status is None else f"ended with status {status}"
            raise Failure(f"{self.name} {ending}:\n{self.log.read_text(errors='replace')}")

    def command(self, *words: object) -> list[str]:
        return [str(WEFT), "--socket", str(self.socket), *map(str, words)]

    def spawn(self, *words: object, **options: Any) -> "subprocess.Popen[str]":
        """Starts `weft WORDS`, with its output in pipes. The options are Popen's."""
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        options = {"text": True, "errors": "surrogateescape", **pipes, **options}
        started = subprocess.Popen(self.command(*words), **options)
        self.commands = [command for command in self.commands if command.poll() is None]
        self.commands.append(started)
        return started

    def run(
        self, *words: object, status: int | None = 0, timeout: float = 60, **options: Any
    ) -> "subprocess.CompletedProcess[str]":
        """Runs `weft WORDS`. Fails unless it exits with `status`; None allows any."""
        process = self.spawn(*words, **options)
        out, errors = process.communicate(timeout=timeout)
        if status not in (None, process.returncode):
            typed = " ".join(map(str, words))
            raise Failure(f"weft {typed}: status {process.returncode}, not {status}\n{out}{errors}")
        return subprocess.CompletedProcess(process.args, process.returncode, out, errors)

    def json(self, *words: object, **options: Any) -> Any:
        return json.loads(self.run(*words, "--json", **options).stdout)

    def peak_resident_bytes(self) -> int:
        status = Path(f"/proc/{self.pid}/status").read_text()
        return int(re.findall(r"VmHWM:\s*(\d+) kB", status)[0]) * 1024

    def cpu_seconds(self) -> float:
        threads = Path(f"/proc/{self.pid}/task").glob("*/schedstat")
        return sum(int(thread.read_text().split()[0]) for thread in threads) / 1e9


def free_udp_port() -> int:
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


class Cluster:
    """Nodes on the hosts of a testnet, or else on loopback with a UDP port of their own.

    Leaving the `with` block stops every daemon, fails if one did not end cleanly, and removes
    `folder`, which is in memory by default and has room for files to send.
    """

    def __init__(self, net: Testnet | None = None, within: Path = Path("/dev/shm")) -> None:
        self.net = net
        self.folder = Path(tempfile.mkdtemp(prefix="weft-", dir=within))
        self.key = self.new_key("cluster.key")
        self.udp_port = 7471 if net else free_udp_port()
        self.nodes: list[Node] = []

    def __enter__(self) -> "Cluster":
        return self

    def __exit__(self, *_: object) -> None:
        failures = []
        for node in self.nodes:
            for command in node.commands:
                with command:
                    command.kill()
            try:
                node.stop()
            except Failure as failure:
                failures.append(str(failure))
        shutil.rmtree(self.folder)
        if failures:
            raise Failure("\n".join(failures))

    def __iter__(self) -> Iterator[Node]:
        return iter(self.nodes)

    def __getitem__(self, name: str) -> Node:
        return next(node for node in self.nodes if node.name == name)

    def new_key(self, name: str) -> Path:
        output_of(WEFT, "key", "new", self.folder / name)
        return self.folder / name

    def add(
        self,
        host: int | None = None,
        *,
        ports: Sequence[str | dict[str, object]] = (),
        inbox: bool = True,
        sections: str = "",
        wrapper: Sequence[str] = (),
        **keys: object,
    ) -> Node:
        """Describes a node without starting it. The nth is called n<n>, and is on host n.

        A port is a device, or the keys of a [port]. `keys` go in [node], and `sections` at the
        file's end. `wrapper` is a command that executes weftd, such as setpriv.
        """
        number = len(self.nodes) + 1
        prefix = self.net.command(host or number) if self.net else []
        name = str(keys.get("name", f"n{number}"))
        node = Node(name, self.folder / f"n{number}", [*prefix, *wrapper])
        node.inbox.mkdir(parents=True)
        own = {"name": name, "key": self.key, "udp_port": self.udp_port, "socket": node.socket}
        parts = {"node": own | {"state": node.folder / "state"} | keys}
        for index, port in enumerate(ports or ["eth0" if self.net else "lo"]):
            parts[f"port p{index}"] = {"device": port} if isinstance(port, str) else port
        if inbox:
            parts["inbox"] = {"path": node.inbox}
        lines = []
        for title, values in parts.items():
            lines += [f"[{title}]", *(f"{key} = {value}" for key, value in values.items())]
        node.pipeline.write_text("\n".join([*lines, sections, ""]))
        self.nodes.append(node)
        return node

    def start_on_all_ports(self) -> list[Node]:
        """A node on each host of the testnet, which is told its ports and nothing else."""
        assert self.net
        for host in self.net.hosts:
            self.add(ports=self.net.ports(host))
        return self.start()

    def start(self, count: int = 0, *, meet: bool = True, **options: Any) -> list[Node]:
        """Adds `count` like nodes, starts all that are not running, and waits until they meet."""
        for _ in range(count):
            self.add(**options)
        starting = [node for node in self.nodes if node.daemon is None]
        for node in starting:
            node.launch()
        for node in starting:
            wait_until(node.answers, f"{node.name} to answer", 30)
        if meet:
            for node in self.nodes:
                node.run("wait", "nodes", len(self.nodes), "--timeout", "30s")
        return list(self.nodes)

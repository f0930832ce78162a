"""The `weft` command as people and scripts use it."""

import json
import os
import pty
import select
import signal
import subprocess

import pytest
from rig import digest, wait_until, write_random
from rig.cluster import WEFT, WEFTD, free_udp_port
from rig.support import ROOT


def weft(*words, **options):
    command = [WEFT, *map(str, words)]
    return subprocess.run(command, capture_output=True, text=True, timeout=60, **options)


class Terminal:
    """`weft WORDS` on a terminal of its own."""

    def __init__(self, cleanup, command):
        self.master, slave = pty.openpty()
        cleanup.callback(os.close, self.master)
        self.process = subprocess.Popen(
            ["setsid", "--ctty", *command], stdin=slave, stdout=slave, stderr=slave
        )
        cleanup.enter_context(self.process)
        cleanup.callback(self.process.kill)
        cleanup.callback(os.close, slave)
        self.unread = b""

    def type(self, text):
        os.write(self.master, text.encode())

    def expect(self, text):
        while text.encode() not in self.unread:
            assert select.select([self.master], [], [], 20)[0], f"no {text!r} in {self.unread!r}"
            self.unread += os.read(self.master, 4096)
        self.unread = self.unread.split(text.encode(), 1)[1]


def test_the_reference_is_what_the_table_says():
    assert (ROOT / "doc/commands.md").read_text().endswith(weft("help", "--markdown").stdout)


def test_weft_loads_neither_dpdk_nor_openssl():
    libraries = subprocess.check_output(["ldd", WEFT], text=True)
    assert "libjansson" in libraries
    assert "librte" not in libraries and "libcrypto" not in libraries


def test_exit_status_tells_failure_from_bad_usage(tmp_path):
    key = tmp_path / "key"
    assert json.loads(weft("key", "new", key, "--json").stdout) == {"ok": True, "path": str(key)}
    before = key.read_bytes()
    again = weft("key", "new", key)
    assert (again.returncode, again.stdout, key.read_bytes()) == (1, "", before)

    absent = weft("show", "nodes", "--json", "--socket", tmp_path / "none")
    assert absent.returncode == 1 and "no weftd listens" in json.loads(absent.stdout)["error"]
    slip = weft("shwo", "nodes")
    assert (slip.returncode, slip.stdout) == (2, "") and 'did you mean "show"' in slip.stderr
    with open("/dev/full", "w") as full:
        assert subprocess.run([WEFT, "help"], stdout=full, stderr=subprocess.PIPE).returncode == 1


def test_a_file_of_commands_may_come_from_windows(tmp_path):
    lines = ["# who is there", "wait nodes 3", "", "  on n2 show \\", "nodes ; show pools"]
    (tmp_path / "plain").write_text("\n".join(lines) + "\n")
    (tmp_path / "windows").write_bytes("\r\n".join(lines).encode("utf-8-sig"))
    plain = weft("lab", "switch:3", "-f", tmp_path / "plain")
    assert plain.returncode == 0 and "n2    self" in plain.stdout
    assert weft("lab", "switch:3", "-f", tmp_path / "windows").stdout == plain.stdout
    with open(tmp_path / "windows") as commands:
        assert weft("lab", "switch:3", stdin=commands).stdout == plain.stdout


def test_the_only_daemon_is_found_and_several_are_listed(tmp_path, cleanup):
    """In a user namespace, so that even root is an ordinary user with a folder of its own."""
    user = ["unshare", "--map-user=1000", "--map-group=1000"] if os.geteuid() == 0 else []
    if subprocess.run([*user, "true"]).returncode != 0:
        pytest.skip("user namespaces are not allowed here")
    home = {"XDG_RUNTIME_DIR": str(tmp_path), "XDG_STATE_HOME": str(tmp_path / "state")}
    home["PATH"] = os.environ["PATH"]
    weft("key", "new", tmp_path / "key")
    (tmp_path / "node.ini").write_text(f"[node]\nkey = key\nudp_port = {free_udp_port()}\n")

    def start(name):
        flags = ["-c", tmp_path / "node.ini", "--port", "lo", "--name", name]
        daemon = cleanup.enter_context(subprocess.Popen([*user, WEFTD, *flags], env=home))
        cleanup.callback(daemon.kill)
        wait_until((tmp_path / f"weft/{name}.sock").exists, f"the socket of {name}")
        return daemon

    def ask(*words):
        return subprocess.run([*user, WEFT, *words], env=home, capture_output=True, text=True)

    first = start("first")
    assert ask("wait", "nodes", "1").returncode == 0
    start("second")
    assert ask("wait", "nodes", "2", "--socket", tmp_path / "weft/second.sock").returncode == 0
    ambiguous = ask("show", "nodes")
    assert ambiguous.returncode == 1 and "first.sock, " in ambiguous.stderr
    first.kill()
    first.wait()
    assert json.loads(ask("show", "nodes", "--json").stdout)["nodes"][0]["name"] == "second"


def test_wait_nodes_waits_for_the_daemon_too(cluster):
    node = cluster.add()
    waiting = node.spawn("wait", "nodes", 1)
    node.launch()
    assert waiting.communicate(timeout=30) == ("1 node is up\n", "")


def test_results_name_each_node_and_are_safe_to_print(cluster):
    n1, n2, n3 = cluster.start(3)
    source = write_random(cluster.folder / "clear\033[2J\n\udcff", 100_000)
    hosts = cluster.folder / "my hosts"
    hosts.write_bytes(b"\xef\xbb\xbf# rack 1\r\nn[1-2] slots=8\r\n")

    result = n1.run("cast", source, "--to", f"@{hosts}", "--into", "a/b")
    assert result.stdout.startswith(f"n2  ok  {n2.inbox}/a/b/clear\\x1b[2J\\x0a\\xff\n")
    assert "n1 is the sender" in result.stdout and result.stderr == ""
    assert digest(n2.inbox / "a/b" / source.name) == digest(source)

    nodes = n1.json("cast", source, "--into", "a/b")["nodes"]
    summary = [(node["name"], node["status"], node["changed"], node["error"]) for node in nodes]
    assert summary == [("n2", "ok", False, None), ("n3", "ok", True, None)]
    assert n1.json("show", "ports")["ports"][0]["tx_bytes"] > 200_000
    assert n3.json("perf", "ping", "n1", "--time", "20ms")["results"][0]["messages"] > 0


def test_the_shell_shows_progress_and_survives_control_c(cluster, cleanup):
    n1, n2 = cluster.start(2)
    source = write_random(cluster.folder / "large", 20_000_000)
    terminal = Terminal(cleanup, n1.command())
    terminal.expect("weft> ")
    terminal.type(f"cast {source} --rate 8mbit\n")
    terminal.expect(" left")
    assert [cast["name"] for cast in n2.json("show", "casts")["casts"]] == ["large"]
    terminal.type("\x03")
    terminal.expect("weft: interrupted")
    terminal.expect("weft> ")
    terminal.type("half a li")
    terminal.expect("half a li")
    terminal.type("\x03")
    terminal.expect("weft> ")
    terminal.type("wait nodes 2\n")
    terminal.expect("2 nodes are up")
    terminal.expect("weft> ")
    terminal.type("quit\n")
    assert terminal.process.wait(20) == 0
    assert not (n2.inbox / "large").exists()


def test_a_suspended_or_killed_command_holds_nothing_up(cluster):
    n1, n2 = cluster.start(2)
    casting = n1.spawn("cast", write_random(cluster.folder / "a", 20_000_000), "--rate", "8mbit")
    wait_until(lambda: n1.json("show", "casts")["casts"], "the cast to begin")
    casting.send_signal(signal.SIGSTOP)
    n1.run("cast", write_random(cluster.folder / "b", 1000))
    casting.kill()
    wait_until(lambda: not n1.json("show", "casts")["casts"], "the cast to end")
    assert [path.name for path in n2.inbox.glob("[ab]")] == ["b"]

    waiting = n1.spawn("perf", "ping", "n2", "--time", "60s")
    sent = n1.json("show", "ports")["ports"][0]["tx_packets"]
    wait_until(lambda: n1.json("show", "ports")["ports"][0]["tx_packets"] > sent + 500, "pings")
    n1.stop()
    assert "n1 was stopped" in waiting.communicate(timeout=20)[1] and waiting.returncode == 1

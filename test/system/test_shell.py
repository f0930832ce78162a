"""The shell, typed into through a real terminal, and what other shells and `man` are given."""

import os
import shutil
import signal
import socket
import subprocess

import pexpect
import pytest
from rig import BUILD, ROOT, digest, wait_until, write_random
from rig.cluster import WEFT, WEFTD

UP = "\x1b[A"


class Terminal:
    def __init__(self, command, folder, prompt):
        environment = os.environ | {"TERM": "xterm", "HOME": str(folder), "LC_ALL": "C"}
        environment.pop("XDG_STATE_HOME", None)
        program, *arguments = map(str, command)
        self.process = pexpect.spawn(
            program, arguments, cwd=folder, env=environment, encoding="utf-8", timeout=20
        )
        self.process.delaybeforesend = None
        self.process.setwinsize(50, 200)
        self.prompt = prompt
        self.wait_for_prompt()

    def wait_for_prompt(self):
        """Not for one that only redraws the current line."""
        self.process.expect(f"(?<!\r){self.prompt}")
        printed = self.process.before.replace("\x1b[K", "")
        wait_until(lambda: not self.process.getecho(), "the editor to take the terminal")
        return printed

    def type(self, keys):
        """Returns all that is printed up to the next prompt."""
        self.process.send(keys)
        return self.wait_for_prompt()

    def interrupt(self):
        """A signal that comes just before a read does not end it, so wait for the read."""
        stat = f"/proc/{self.process.pid}/stat"
        wait_until(lambda: open(stat).read().rpartition(")")[2].split()[0] == "S", "a sleep")
        return self.type("\x03")

    def leave(self, keys="quit\r"):
        self.process.send(keys)
        self.process.expect(pexpect.EOF)
        return self.process.wait()


@pytest.fixture
def terminal(cluster, cleanup):
    def start(command, prompt="weft> "):
        made = Terminal(command, cluster.folder, prompt)
        cleanup.callback(made.process.close)
        return made

    return start


def test_tab_completes_commands_options_nodes_ports_and_paths(cluster, terminal):
    n1, n2 = cluster.add(), cluster.add(name="gpu7")
    cluster.start()
    (cluster.folder / "my data").mkdir()
    source = write_random(cluster.folder / "my data/größe;1", 1000)
    shell = terminal(n1.command())
    assert "socket" in shell.type("sho\tports\r")
    assert "MAC address" in shell.type("show port i\tp\t\r")
    shell.type("cas\tmy\t\t--t\tg\t\r")
    assert digest(n2.inbox / source.name) == digest(source)
    shell.type("cop\t'my\t\t--as again g\t\r")
    assert digest(n2.inbox / "again") == digest(source)
    assert shell.type("show po\t").split()[-3:] == ["pools", "port", "ports"]
    shell.interrupt()
    assert shell.leave() == 0
    assert n1.answers()


def test_a_question_mark_explains_and_a_slip_gets_a_suggestion(cluster, terminal):
    (node,) = cluster.start(1)
    shell = terminal(node.command())
    assert "list this node's ports" in shell.type("show ?")
    assert "small" in shell.type("pools\r")
    assert "--fanout M" in shell.type("cast ?")
    assert "no?file" in shell.type("no?file\r").splitlines()[-1]
    assert 'did you mean "show"?' in shell.type("shwo ports\r")
    assert 'did you mean "stats"?' in shell.type("show port stast all\r")
    assert "show counters [PATTERN]" in shell.type("help show\r")
    shell.process.send("show \\\r")
    shell.process.expect_exact("\n> ")
    assert "BUFFERS" in shell.type("poo\t\r")
    assert shell.leave("\x04") == 0


def test_history_is_kept_and_shared_between_shells(cluster, terminal):
    (node,) = cluster.start(1)
    first, second = terminal(node.command()), terminal(node.command())
    first.type("show pools\r")
    second.type("show ports\r")
    second.leave("\x04")
    first.leave("\x04")
    third = terminal(node.command())
    assert "BUFFERS" in third.type(UP + UP + "\r")
    assert "DRIVER" in third.type(UP + UP + "\r")
    assert (cluster.folder / ".local/state/weft/.history").stat().st_mode & 0o077 == 0


def test_weftd_i_survives_ctrl_c_and_stops_on_quit(cluster, terminal):
    node = cluster.add()
    shell = terminal([WEFTD, "-c", node.pipeline, "-i"])
    shell.process.send("top --interval 20ms\r")
    for _ in range(2):
        shell.process.expect_exact("DROPS/S")
    assert "weft:" not in shell.type("\x03")
    assert "self" in node.run("show", "nodes").stdout
    assert "self" in shell.type("show nodes\r")
    assert shell.leave() == 0
    assert not node.socket.exists()


def test_the_labs_shell_completes_nodes_and_ctrl_c_ends_only_the_command(terminal):
    shell = terminal([WEFT, "lab", "switch:3"], "lab> ")
    assert shell.type("on n\t").split()[-3:] == ["n1", "n2", "n3"]
    assert "n3, over 1.00 s (simulated)" in shell.type("3\ttop\r")
    shell.process.send("help quit; run 1000h\r")
    shell.process.expect_exact("--help")
    wait_until(lambda: catches_sigint(shell.process.pid), "the command to run")
    assert "interrupted" in shell.type("\x03")
    assert "n3" in shell.type("show nodes\r")
    assert shell.leave("exit\r") == 0


def catches_sigint(pid):
    with open(f"/proc/{pid}/status") as status:
        mask = next(line for line in status if line.startswith("SigCgt")).split()[1]
    return int(mask, 16) & 1 << signal.SIGINT - 1


def test_command_files_run_whole_or_not_at_all(cluster):
    (node,) = cluster.start(1)
    inner, outer = cluster.folder / "inner", cluster.folder / "outer"
    inner.write_bytes(b"\xef\xbb\xbf# as Notepad saves it\r\nport stop \\\r\n  all\r\n")
    outer.write_text(f"load {inner}\nshow ports\nport start p0\n")
    assert "stopped" in node.run("-f", outer).stdout
    assert node.run("-e", "show pools; show ports", "--json").stdout.count('{"ok": true') == 2
    outer.write_text("port stop all\nshwo ports\n")
    assert f"{outer}:2:" in node.run("-f", outer, status=2).stderr
    assert node.json("show", "ports")["ports"][0]["link"] == "up"
    outer.write_text(f"load {outer}; load {outer}")
    assert "without end" in node.run("load", outer, status=2).stderr


def test_a_closed_standard_descriptor_is_an_error(cluster):
    n1, _ = cluster.start(2)
    for words, closed in (["cast", "-", "--as", "x"], 0), (["show", "ports"], 1):
        n1.run(*words, status=1, timeout=10, preexec_fn=lambda: os.close(closed))


def test_clients_that_hang_or_die_hold_nobody_up(cluster, cleanup):
    n1, n2 = cluster.start(2)
    for half_a_request in b"", b"\0\0\1":
        silent = cleanup.enter_context(socket.socket(socket.AF_UNIX))
        silent.connect(str(n1.socket))
        silent.sendall(half_a_request)
    captures = [n1.spawn("capture", "-w", os.devnull) for _ in range(2)]
    for capture, fate in zip(captures, [signal.SIGSTOP, signal.SIGKILL]):
        assert "Capturing" in capture.stderr.readline()
        capture.send_signal(fate)
    watchers = [n1.spawn("top", "--interval", "10ms") for _ in range(8)]
    source = write_random(cluster.folder / "file", 1 << 20)
    n1.run("cast", source)
    assert digest(n2.inbox / "file") == digest(source)
    assert [watcher.wait(10) for watcher in watchers] == [0] * 8
    n1.stop()


@pytest.mark.parametrize(
    "typed, expected",
    [
        ("weft sho", "show"),
        ("weft cast x --fa", "--fanout"),
        ("weft cast x --to=n1,g", "n1,gpu7"),
        ("weft copy x gp", "gpu7:"),
        ("weftd --inb", "--inbox"),
    ],
)
def test_bash_completes(cluster, terminal, typed, expected):
    node = cluster.add(name="gpu7")
    if "gpu7" in expected:
        node.start()
    rc = cluster.folder / "rc"
    rc.write_text(
        f"PS1='bash> ' PATH={WEFT.parent}:{WEFTD.parent}:$PATH\n"
        f"export WEFT_SOCKET={node.socket}\nsource {ROOT}/share/completion.bash\n"
    )
    shell = terminal(["bash", "--rcfile", rc], "bash> ")
    printed = shell.type(f"{typed}\t\x01printf '<%s>' \r")
    assert f"{expected}>" in printed


@pytest.mark.skipif(not shutil.which("mandoc"), reason="mandoc is not installed")
@pytest.mark.parametrize(
    "page, words",
    [("weft.1", "--snaplen BYTES"), ("weftd.8", "--inbox PATH"), ("weft.ini.5", "[port NAME]")],
)
def test_manual_pages_are_well_formed(page, words):
    path = BUILD / "share" / page
    subprocess.run(["mandoc", "-Tlint", "-Wwarning", path], check=True)
    assert words.replace("-", "\\-") in path.read_text().replace("\\fR", "")


def test_weftds_manual_page_has_every_option():
    page = (BUILD / "share/weftd.8").read_text().replace("\\-", "-")
    described = subprocess.run([WEFTD, "--help"], capture_output=True, text=True).stdout
    options = [line.split()[0].strip(",") for line in described.splitlines() if line[:3] == "  -"]
    assert len(options) > 10 and [option for option in options if option not in page] == []

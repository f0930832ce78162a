"""weftd as an operator meets it: flags, files, refusals, signals, idling, and what it remembers."""

import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from rig import BUILD, ROOT, digest, wait_until, write_random
from rig.cluster import WEFT, WEFTD


def weftd(*words, status, **options):
    command = [WEFTD, *map(str, words)]
    result = subprocess.run(command, capture_output=True, text=True, timeout=30, **options)
    assert result.returncode == status, result.stdout + result.stderr
    return result


def states(node):
    return {each["name"]: each["state"] for each in node.json("show", "nodes")["nodes"]}


def test_flags_alone_start_a_node(cluster, cleanup):
    (n1,) = cluster.start(1)
    flags = ["--key", "cluster.key", "--port", "lo", "--name", "b", "--inbox", "new/inbox"]
    flags += ["--socket", "b.sock", "--udp-port", str(cluster.udp_port)]
    environment = os.environ | {"XDG_STATE_HOME": str(cluster.folder / "state")}
    daemon = cleanup.enter_context(
        subprocess.Popen([WEFTD, *flags, "--", "--no-huge"], cwd=cluster.folder, env=environment)
    )
    cleanup.callback(daemon.kill)

    n1.run("wait", "nodes", 2)
    source = write_random(cluster.folder / "file", 100_000)
    n1.run("cast", source)
    assert digest(cluster.folder / "new/inbox/file") == digest(source)
    assert (cluster.folder / "b.sock").stat().st_mode & 0o777 == 0o600

    daemon.send_signal(signal.SIGINT)
    assert daemon.wait(10) == 0
    assert not (cluster.folder / "b.sock").exists()
    assert list((cluster.folder / "state/weft/b").glob("nodes-*"))


def test_bad_usage_is_status_2():
    assert "did you mean --inbox" in weftd("--inbxo", "x", status=2).stderr
    assert "--key needs a value" in weftd("--key", "--port", "lo", status=2).stderr
    assert "a node needs a port" in weftd("--key", "k", status=2).stderr
    assert "goes after -c" in weftd("node.ini", status=2).stderr


def test_check_names_the_line_and_changes_nothing(cluster):
    good = cluster.add()
    good.inbox.rmdir()
    assert str(good.inbox) in weftd("-c", good.pipeline, "--check", status=0).stdout
    assert list(good.folder.iterdir()) == [good.pipeline]

    bad = cluster.add(ports=["nosuch7"])
    line = bad.pipeline.read_text().splitlines().index("device = nosuch7") + 1
    error = weftd("-c", bad.pipeline, "--check", status=1).stderr
    assert f'{bad.pipeline}:{line}: port "p0": ' in error and "nosuch7" in error


def test_a_key_that_others_can_read_is_refused(cluster):
    node = cluster.add()
    cluster.key.chmod(0o644)
    assert str(cluster.key) in weftd("-c", node.pipeline, status=1).stderr


@pytest.mark.parametrize("flag", ["key", "socket", "state", "config"])
def test_an_inbox_may_not_hold_the_nodes_own_files(cluster, flag):
    node = cluster.add()
    (cluster.folder / "alias").symlink_to(node.inbox)
    shutil.copy(cluster.key, node.inbox / "key")
    shutil.copy(node.pipeline, node.inbox / "config")
    file = [] if flag == "config" else ["-c", node.pipeline]
    error = weftd(*file, f"--{flag}", cluster.folder / "alias" / flag, status=1).stderr
    assert f"the inbox {node.inbox} holds" in error


def test_a_key_may_be_beside_the_inbox_but_not_behind_a_link_in_it(cluster):
    node = cluster.add()
    weftd("-c", node.pipeline, "--key", "../../cluster.key", "--check", status=0, cwd=node.inbox)
    (node.inbox / "link").symlink_to(cluster.key)
    error = weftd("-c", node.pipeline, "--key", node.inbox / "link", "--check", status=1).stderr
    assert "holds the cluster key" in error


def test_a_second_instance_is_refused_and_harms_nothing(cluster):
    (n1,) = cluster.start(1)
    error = weftd("-c", n1.pipeline, "--state", cluster.folder / "other", status=1).stderr
    assert "another weftd" in error and str(n1.socket) in error
    error = weftd("-c", n1.pipeline, "--socket", cluster.folder / "other.sock", status=1).stderr
    assert "another weftd" in error and str(n1.folder / "state") in error
    assert states(n1) == {"n1": "self"}


def test_nodes_are_remembered_under_their_key_until_forgotten(cluster):
    n1, n2 = cluster.start(2)
    wait_until(lambda: list((n1.folder / "state").glob("nodes-????????")), "the state file")
    n1.run("forget", "n2", status=1)
    n1.kill()
    n2.stop()

    n1.start()
    assert states(n1) == {"n1": "self", "n2": "away"}
    result = n1.json("cast", write_random(cluster.folder / "file", 10), status=1)
    assert [(node["name"], node["status"]) for node in result["nodes"]] == [("n2", "unreachable")]
    n1.stop()

    cluster.key.rename(cluster.folder / "first.key")
    cluster.new_key(cluster.key.name)
    n1.start()
    assert states(n1) == {"n1": "self"}
    n1.stop()

    (cluster.folder / "first.key").rename(cluster.key)
    n1.start()
    n1.run("forget", "n2")
    n1.stop()
    n1.start()
    assert states(n1) == {"n1": "self"}


def test_damaged_state_is_not_taken_for_an_empty_cluster(cluster):
    n1, _ = cluster.start(2)
    n1.stop()
    (file,) = (n1.folder / "state").glob("nodes-*")
    file.write_text(file.read_text()[:-3])
    assert f"{file}: line 2 is damaged" in weftd("-c", n1.pipeline, status=1).stderr


@pytest.mark.parametrize("stopped", ["n1", "n2"])
def test_stopping_in_a_cast_ends_cleanly_and_leaves_nothing_partial(cluster, stopped):
    n1, n2, _ = cluster.start(3)
    cast = n1.spawn("cast", write_random(cluster.folder / "file", 8 << 20), "--rate", "100mbit")
    wait_until(lambda: any(c["done_bytes"] for c in n2.json("show", "casts")["casts"]), "data")
    cluster[stopped].stop()
    out, errors = cast.communicate(timeout=20)
    assert cast.returncode == 1
    assert stopped in out + errors
    assert not (n2.inbox / "file").exists()


def test_several_lcores_of_every_kind_cast(cluster):
    cpus = sorted(os.sched_getaffinity(0))
    if len(cpus) < 2:
        pytest.skip("needs two CPUs")
    cluster.add(lcores=3)
    cluster.add(sections=f"[lcore {cpus[0]}]\nports = p0\nstages = forward\n[lcore {cpus[1]}]\n")
    cluster.add(lcores=2)
    n1, n2, n3 = cluster.start()
    for turn in range(3):
        source = write_random(cluster.folder / "file", 3 << 20, seed=turn)
        n1.run("cast", source)
        assert digest(n2.inbox / "file") == digest(n3.inbox / "file") == digest(source)

    threads = Path(f"/proc/{n2.pid}/task").iterdir()
    lcores = [int(path.name) for path in threads if "lcore" in (path / "comm").read_text()]
    assert sorted(tuple(os.sched_getaffinity(each)) for each in lcores) == [(cpus[0],), (cpus[1],)]


def test_an_lcore_sleeps_unless_told_to_poll(cluster):
    cluster.add()
    cluster.add(poll="always")
    sleeper, spinner = cluster.start()
    slept, spun = sleeper.cpu_seconds(), spinner.cpu_seconds()
    wait_until(lambda: spinner.cpu_seconds() > spun + 0.3, "the polling lcore to use CPU time")
    assert sleeper.cpu_seconds() - slept < 0.03


@pytest.mark.parametrize("example", sorted((ROOT / "config").glob("*.ini")), ids=lambda p: p.name)
def test_an_example_is_a_right_pipeline(cluster, example):
    """The key is looked at only after the whole file has been found right."""
    flags = ["--name", "n1", "--key", cluster.folder / "none", "--socket", cluster.folder / "s"]
    assert weftd("-c", example, "--check", *flags, status=1).stderr.startswith("weftd: --key: ")


def test_the_manual_has_the_reference_that_the_table_gives():
    assert weftd("--help-keys", status=0).stdout.strip() in (ROOT / "doc/pipeline.md").read_text()


def test_the_installed_programs_run_a_lab(tmp_path):
    install = ["meson", "install", "-C", BUILD, "--no-rebuild", "--quiet", "--destdir", tmp_path]
    subprocess.run(install, check=True)
    (weft,) = tmp_path.glob("**/bin/weft")
    subprocess.run([weft, "lab", "switch:2", "-e", "wait nodes 2"], check=True, cwd=tmp_path)


class TestLab:
    @staticmethod
    def lab(folder, *words, status=0, **options):
        environment = os.environ | {"TMPDIR": str(folder)}
        options |= {"capture_output": True, "text": True, "cwd": folder, "env": environment}
        result = subprocess.run([WEFT, "lab", *words], timeout=60, **options)
        assert result.returncode == status, result.stdout + result.stderr
        return result

    def test_the_three_ways_to_give_commands_print_the_same(self, tmp_path):
        write_random(tmp_path / "file", 300_000)
        commands = "cast file\non n2 show counters\n"
        (tmp_path / "script").write_text(commands)
        start = ["switch:4", "--loss", "2%"]
        typed = self.lab(tmp_path, *start, "-e", commands).stdout
        assert "simulated" in typed
        assert self.lab(tmp_path, *start, "-f", "script").stdout == typed
        assert self.lab(tmp_path, *start, input=commands).stdout == typed
        assert self.lab(tmp_path, *start, "--seed", "2", "-e", commands).stdout != typed
        assert sorted(path.name for path in tmp_path.iterdir()) == ["file", "script"]

    def test_dir_keeps_the_inboxes(self, tmp_path):
        source = write_random(tmp_path / "file", 300_000)
        self.lab(tmp_path, "switch:3x2", "--dir", "kept", "-e", "cast file")
        assert digest(tmp_path / "kept/n2/file") == digest(tmp_path / "kept/n3/file")
        assert digest(tmp_path / "kept/n2/file") == digest(source)

    def test_a_killed_lab_leaves_nothing_behind(self, tmp_path):
        environment = os.environ | {"TMPDIR": str(tmp_path)}
        with subprocess.Popen([WEFT, "lab", "switch:2"], stdin=subprocess.PIPE, env=environment) as lab:
            wait_until(lambda: list(tmp_path.glob("*/n2")), "the lab to start")
            lab.kill()
        wait_until(lambda: not list(tmp_path.iterdir()), "its folder to go")

    def test_what_it_cannot_build_is_refused(self, tmp_path):
        assert "switch:N" in self.lab(tmp_path, "cube:4", status=2).stderr
        assert "from 1 to 8192" in self.lab(tmp_path, "switch:100000", status=2).stderr
        assert "--loss" in self.lab(tmp_path, "switch:2", "--loss", "100%", status=1).stderr

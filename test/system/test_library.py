"""libweft on real daemons: test/program/library.c, the examples, and what is installed."""

import os
import subprocess

import pytest
from rig import BUILD, wait_until

TWO_LCORES = {"sections": "[lcore 0]\nports = p0\n[lcore 1]\n"} if os.cpu_count() > 1 else {}


def exercise(pattern, near, far):
    words = [BUILD / "test/program_library", pattern, near.socket, far.socket, str(far.pid)]
    result = subprocess.run(words, capture_output=True, text=True, timeout=25)
    assert result.returncode == 0 and " OK ]" in result.stdout, result.stdout + result.stderr


def counters(node):
    rows = node.json("show", "counters", "program.", "--all")["counters"]
    return {row["name"].removeprefix("program."): row["value"] for row in rows}


def start(cleanup, node, *words, **variables):
    process = subprocess.Popen(
        [str(word) for word in words],
        env=os.environ | {"WEFT_SOCKET": str(node.socket)} | variables,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    cleanup.enter_context(process)
    cleanup.callback(process.kill)
    return process


def output_of(process, status=0):
    output = process.communicate(timeout=30)[0]
    assert process.returncode == status, output
    return output


def test_streams_between_two_nodes(cluster):
    n1, n2 = cluster.start(2, **TWO_LCORES)
    exercise("streams_*", n1, n2)
    exercise("nodes_*", n1, n2)
    wait_until(lambda: not n1.json("show", "programs")["programs"], "the programs to be gone")
    assert counters(n1)["expelled"] == 1
    assert counters(n1)["sent_bytes"] > counters(n2)["placed_bytes"] > 0


@pytest.mark.parametrize("lcores", [{}, TWO_LCORES], ids=["one lcore", "two"])
def test_streams_within_a_node(cluster, lcores):
    (n1,) = cluster.start(1, **lcores)
    exercise("streams_*", n1, n1)


def test_a_daemon_dies_and_starts_again(cluster):
    n1, n2 = cluster.start(2)
    exercise("death_*", n1, n2)
    n2.kill()
    cluster.start()
    exercise("streams_begin*", n1, n2)


def test_the_echo_example_is_listed_and_told_of_a_stop(cluster, cleanup):
    n1, n2 = cluster.start(2)
    echo = start(cleanup, n2, BUILD / "examples/echo")
    assert echo.stdout.readline() == "listening on n2\n"
    hello = start(cleanup, n1, BUILD / "examples/hello", "n2", "good morning")
    assert output_of(hello) == "n2 says: good morning\n"

    (row,) = n2.json("show", "programs")["programs"]
    assert (row["pid"], row["sent_bytes"], row["received_bytes"]) == (echo.pid, 12, 12)
    assert n2.run("show", "programs").stdout.splitlines()[1].split()[:2] == [str(echo.pid), "echo"]
    assert "only a program can attach" in n2.run("attach", status=1).stderr
    n2.stop()
    assert "its node is stopping" in output_of(echo, status=1)

"""libweft on real daemons: test/program/library, the examples, and what is installed."""

import fcntl
import os
import re
import socket
import struct
import subprocess

import pytest
from rig import BUILD, wait_until

TWO_LCORES = {"sections": "[lcore 0]\nports = p0\n[lcore 1]\n"} if os.cpu_count() > 1 else {}


def exercise(pattern, near, far, timeout=25):
    words = [BUILD / "test/program_library", pattern, near.socket, far.socket, str(far.pid)]
    result = subprocess.run(words, capture_output=True, text=True, timeout=timeout)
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


def test_streams_and_groups_between_two_nodes(cluster):
    n1, n2 = cluster.start(2, **TWO_LCORES)
    exercise("streams_*", n1, n2)
    exercise("nodes_*", n1, n2)
    exercise("groups_*", n1, n2)
    wait_until(lambda: not n1.json("show", "programs")["programs"], "the programs to be gone")
    assert counters(n1)["expelled"] == 1 and counters(n2)["collected_bytes"] > 0
    assert counters(n1)["sent_bytes"] > counters(n2)["placed_bytes"] > 0


@pytest.mark.parametrize("lcores", [{}, TWO_LCORES], ids=["one lcore", "two"])
def test_streams_and_groups_within_a_node(cluster, lcores):
    (n1,) = cluster.start(1, **lcores)
    exercise("streams_*", n1, n1)
    exercise("groups_*", n1, n1)


def test_a_daemon_dies_and_starts_again(cluster):
    n1, n2 = cluster.start(2)
    exercise("death_*", n1, n2)
    n2.kill()
    cluster.start()
    exercise("streams_begin*", n1, n2)


@pytest.mark.slow
def test_a_suspended_daemon_is_given_up(cluster):
    (n1,) = cluster.start(1)
    exercise("suspension_*", n1, n1, timeout=50)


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


def test_the_sum_example(cluster, cleanup):
    n1, n2 = cluster.start(2)
    members = [
        start(cleanup, node, BUILD / "examples/sum", rank + 0.25, rank, "n1", "n2", "n2")
        for rank, node in enumerate([n1, n2, n2])
    ]
    assert [output_of(member) for member in members] == ["3.75\n"] * 3


def pass_memory(node, size, seals, version):
    """What weft_attach() does. Returns the node's answer."""
    ours, theirs = socket.socketpair()
    with ours, theirs, socket.socket(socket.AF_UNIX) as control:
        with open(os.memfd_create("test", os.MFD_ALLOW_SEALING), "wb", buffering=0) as memory:
            memory.write(struct.pack("=I", version))
            memory.truncate(size)
            fcntl.fcntl(memory, fcntl.F_ADD_SEALS, seals)
            socket.send_fds(ours, [struct.pack("!IB", 0, 1)], [memory.fileno()])
        request = struct.pack("!HI", 1, 1) + b"attach\0"
        control.connect(str(node.socket))
        socket.send_fds(control, [struct.pack("!IB", len(request), 1) + request], [theirs.fileno()])
        return control.makefile("rb").read().decode(errors="replace")


def test_memory_that_could_fault_is_refused(cluster):
    (n1,) = cluster.start(1)
    assert '"node":"n1"' in pass_memory(n1, 8 << 20, fcntl.F_SEAL_SHRINK, 1)
    assert "cannot shrink" in pass_memory(n1, 8 << 20, fcntl.F_SEAL_GROW, 1)
    assert "from 4 MiB to 64 GiB" in pass_memory(n1, 4096, fcntl.F_SEAL_SHRINK, 1)
    assert "from 4 MiB to 64 GiB" in pass_memory(n1, 1 << 40, fcntl.F_SEAL_SHRINK, 1)
    assert "version 9 of the rings" in pass_memory(n1, 8 << 20, fcntl.F_SEAL_SHRINK, 9)


def test_the_installed_library_serves_c_and_cxx(cluster, cleanup, tmp_path):
    def shell(line):
        done = subprocess.run(line, shell=True, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    if "libasan" in shell(f"readelf -d {BUILD}/libweft.so"):
        pytest.skip("a sanitized library needs sanitized programs")
    shell(f"meson install -C {BUILD} --no-rebuild --quiet --destdir {tmp_path}")
    (library,) = tmp_path.rglob("libweft.so")
    (examples,) = tmp_path.rglob("weft/examples")
    assert list(tmp_path.rglob("man3/libweft.3"))
    dynamic = shell(f"readelf -d {library}")
    assert "[libweft.so.0]" in dynamic and "librte" not in dynamic
    assert "json_set_alloc_funcs" not in shell(f"nm -D {library}")
    exported = set(re.findall(r" [A-Z] (\w+)@", shell(f"nm -D --defined-only {library}")))
    header = next(tmp_path.rglob("weft.h")).read_text()
    assert exported == set(re.findall(r"\b(weft_\w+)\(", header))

    found = f"PKG_CONFIG_SYSROOT_DIR={tmp_path} PKG_CONFIG_PATH={library.parent}/pkgconfig"
    flags = f"-Wall -Wextra -Wpedantic -Werror {shell(f'{found} pkg-config --cflags --libs weft')}"
    (tmp_path / "name.cc").write_text(
        "#include <weft.h>\n#include <cstdio>\n"
        "int main() { std::puts(weft_node_name(weft_attach(nullptr, 0))); }\n"
    )
    shell(f"c++ name.cc -o name {flags}")
    shell(f"cc {examples}/sum.c -o sum {flags}")
    (n1,) = cluster.start(1)
    path = {"LD_LIBRARY_PATH": str(library.parent)}
    assert output_of(start(cleanup, n1, tmp_path / "name", **path)) == "n1\n"
    assert output_of(start(cleanup, n1, tmp_path / "sum", 7, 0, "n1", **path)) == "7\n"

"""The limits on what connects or attaches to a daemon, whose memory is capped."""

import os
import resource
import select
import signal
import socket
import subprocess
import time

import pytest
from limits import LEEWAY, MIB, SCALE, capped, cost_of
from rig import BUILD, wait_until
from test_tunnel import LOOPBACK, Tunnel, free_tcp_port


def test_the_metrics_page_serves_64_connections_and_makes_the_next_wait(cluster, cleanup):
    port = free_tcp_port()
    cluster.start(1, sections=f"[metrics]\nport = {port}", wrapper=capped(1024 * MIB))

    def connect():
        return cleanup.enter_context(socket.create_connection((LOOPBACK, port), 20))

    request = b"GET /metrics HTTP/1.1\r\nHost: weft\r\n\r\n"
    *_, last, late = (connect() for _ in range(65))
    late.sendall(request)
    assert not select.select([late], [], [], 0.3)[0]
    last.sendall(request)
    assert last.recv(12) == b"HTTP/1.1 200"
    last.close()
    assert late.recv(12) == b"HTTP/1.1 200"


@pytest.mark.slow
def test_a_command_waits_30_seconds_for_a_silent_daemon(cluster, cleanup):
    (node,) = cluster.start(1)
    os.kill(node.pid, signal.SIGSTOP)
    cleanup.callback(os.kill, node.pid, signal.SIGCONT)
    early = node.spawn("show", "nodes")
    time.sleep(3)
    late = node.spawn("show", "nodes")
    assert "has not answered for 30" in early.communicate(timeout=40)[1]
    os.kill(node.pid, signal.SIGCONT)
    assert node.name in late.communicate(timeout=20)[0]
    assert (early.returncode, late.returncode) == (1, 0)


def allow_open_files(count):
    _, allowed = resource.getrlimit(resource.RLIMIT_NOFILE)
    if allowed < count:
        pytest.skip("needs more open files than are allowed")
    resource.setrlimit(resource.RLIMIT_NOFILE, (allowed, allowed))


QUICK = "memory", "handles", "operations", "registrations", "private_data", "members"
SLOW = "programs", "waiting_requests", "message"


@pytest.mark.parametrize("what", [*QUICK, *(pytest.param(w, marks=pytest.mark.slow) for w in SLOW)])
def test_a_limit_of_libweft_is_reached_and_then_refused(cluster, what):
    allow_open_files(5000)
    (node,) = cluster.start(1, wrapper=capped(1024 * MIB))
    words = [BUILD / "test/program_library", f"limit_of_{what}", node.socket, node.socket, node.pid]
    cost = cost_of(words, cluster.folder, 512 * MIB)
    print(cost, node.cpu_seconds(), node.peak_resident_bytes())
    assert cost.status == 0
    assert "[  PASSED  ] 1 test" in cost.said


@pytest.mark.slow
def test_a_tunnel_carries_10000_connections_and_resets_the_next(cluster, cleanup):
    most = 10000
    allow_open_files(most + 1000)
    tunnel = Tunnel(cluster, cleanup)
    for node in cluster:
        subprocess.run([*capped(1024 * MIB), f"--pid={node.pid}"], check=True)
    seconds = [tunnel.n1.cpu_seconds()]
    for _ in range(SCALE):
        for _ in range(most // SCALE):
            near = tunnel.connect()
            with tunnel.server.accept()[0] as far:  # the near end keeps the connection
                far.sendall(b"x")
            assert near.recv(1) == b"x"
        seconds.append(tunnel.n1.cpu_seconds())
    assert seconds[-1] - seconds[-2] <= LEEWAY * (seconds[1] - seconds[0])
    with pytest.raises(ConnectionResetError):
        tunnel.connect().recv(1)
    wait_until(lambda: "too many connections" in tunnel.n1.log.read_text(), "the cause")

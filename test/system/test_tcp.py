"""Our TCP on host 1, over the packet driver, against the Linux kernel's on host 2."""

import socket
import struct
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from rig import Testnet
from rig.tcp_peer import PORT, TcpPeer, receive_pattern, send_pattern

SIZE = 3_000_000


@pytest.fixture(scope="module")
def shared_net():
    if obstacle := Testnet.obstacle():
        pytest.skip(obstacle)
    with Testnet(2) as made:
        yield made


@pytest.fixture
def net(shared_net):
    shared_net.do("loss", 0)
    return shared_net


@pytest.fixture
def connect(net, cleanup):
    """Returns our end and the kernel's, connected."""

    def kernel_opens(size, options):
        peer = cleanup.enter_context(TcpPeer(net, 1, size, *options))
        with net.inside(2):
            return peer, socket.create_connection((peer.address, PORT), 20)

    def weft_opens(size, options):
        with net.inside(2), socket.create_server(("", PORT)) as server:
            peer = cleanup.enter_context(TcpPeer(net, 1, size, "connect", net.address(2), *options))
            server.settimeout(20)
            return peer, server.accept()[0]

    def make(size, *options, opener="kernel"):
        peer, link = (kernel_opens if opener == "kernel" else weft_opens)(size, options)
        link.settimeout(20)
        return peer, cleanup.enter_context(link)

    return make


def exchange(peer, link):
    with ThreadPoolExecutor() as pool:
        sending = pool.submit(send_pattern, link, SIZE)
        assert receive_pattern(link) == SIZE
        sending.result()
    return ended_well(peer, SIZE)


def ended_well(peer, size):
    result = peer.result()
    assert (result["received"], result["garbled"], result["cause"]) == (size, False, None)
    return result


@pytest.mark.parametrize("opener", ["kernel", "weft"])
@pytest.mark.parametrize("offload, loss", [("on", 0), ("off", 0), ("off", 1), ("off", 5)])
def test_bytes_cross_both_ways_at_once(net, connect, opener, offload, loss):
    net.do("loss", loss)
    net.do("offload", offload)
    result = exchange(*connect(SIZE, opener=opener))
    if loss:
        assert result["retransmits"] > 0 and result["out_of_order"] > 0


@pytest.mark.parametrize("option", ["tcp_sack", "tcp_timestamps", "tcp_window_scaling"])
def test_a_peer_may_lack_an_option(net, connect, cleanup, option):
    net.run(2, "sysctl", f"net.ipv4.{option}=0")
    cleanup.callback(net.run, 2, "sysctl", f"net.ipv4.{option}=1")
    net.do("loss", 0.2)
    exchange(*connect(SIZE))


def test_the_kernels_reader_stalls_after_a_half_close(connect):
    peer, link = connect(10 * SIZE)
    send_pattern(link, 1)
    time.sleep(0.7)
    assert receive_pattern(link) == 10 * SIZE
    ended_well(peer, 1)


def test_our_reader_stalls_after_a_half_close(connect):
    peer, link = connect(1, "stall", "700ms")
    assert receive_pattern(link) == 1
    began = time.monotonic()
    send_pattern(link, 20 * SIZE)
    assert time.monotonic() - began > 0.6
    ended_well(peer, 20 * SIZE)


def test_the_kernel_resets(connect):
    peer, link = connect(1000 * SIZE)
    link.recv(1)
    link.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    link.close()
    assert peer.result()["cause"] == "the peer reset the connection"


def test_we_reset(connect):
    _, link = connect(0, "abort", "10ms")
    with pytest.raises((ConnectionResetError, BrokenPipeError)):
        send_pattern(link, 1000 * SIZE)


def test_a_closed_port_refuses(net):
    with TcpPeer(net, 1, 1, "connect", net.address(2)) as peer:
        assert peer.result()["cause"] == "the connection was refused"


@pytest.mark.slow
def test_the_peer_vanishes(net, connect, cleanup):
    peer, link = connect(1000 * SIZE)
    link.recv(1)
    net.do("cut", 2, "eth0", "--silent")
    cleanup.callback(net.do, "mend", 2, "eth0")
    assert peer.result(35)["cause"] == "the peer has been silent for 30 s"

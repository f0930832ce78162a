"""Our TCP over the packet driver on a 1 Gbit/s link, against the kernel's and beside it."""

import socket
import statistics
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from functools import partial

from rig import Testnet
from rig.tcp_peer import CHUNK, PORT, TcpPeer, send_pattern

from ..case import MB, Case, Options, Row
from ..process import Process
from ..tcp import connect

ENDLESS = 1 << 40
WARM_UP_SECONDS = 0.3  # the shaper's bucket is empty by then
SECONDS = 1.5


def flood(address: str, congestion: str) -> None:
    send_pattern(connect(address, congestion, PORT), ENDLESS)


@contextmanager
def flow(net: Testnet, sender: str, host: int = 1) -> Iterator[socket.socket]:
    """From weft, or the kernel with this congestion control. Yields its end on host 2."""
    with ExitStack() as cleanup:
        with net.inside(2):
            server = cleanup.enter_context(socket.create_server(("", PORT), reuse_port=True))
        server.settimeout(10)
        if sender == "weft":
            cleanup.enter_context(TcpPeer(net, host, ENDLESS, "connect", net.address(2)))
        else:
            job = partial(flood, net.address(2), sender)
            cleanup.enter_context(Process(net, host, job)).release()
        link = cleanup.enter_context(server.accept()[0])
        server.shutdown(socket.SHUT_RD)
        yield link


def drain(link: socket.socket, seconds: float) -> float:
    """Returns the Mbit/s."""
    buffer = bytearray(CHUNK)
    size = 0
    began = time.monotonic()
    link.settimeout(0.1)
    while (elapsed := time.monotonic() - began) < seconds:
        with suppress(TimeoutError):
            size += link.recv_into(buffer, 0, socket.MSG_TRUNC)
    return size * 8 / MB / elapsed


def rate_of(link: socket.socket) -> float:
    drain(link, WARM_UP_SECONDS)
    return drain(link, SECONDS)


def median_of(options: Options, measure: Callable[[], float]) -> float:
    return statistics.median(measure() for _ in range(options.runs))


def alone(loss_percent: int, options: Options) -> Iterator[Row]:
    def measure(sender: str) -> float:
        with flow(net, sender) as link:
            return rate_of(link)

    with Testnet(2, "--rate", "1gbit") as net:
        net.do("loss", loss_percent)
        ours, theirs = (median_of(options, partial(measure, name)) for name in ("weft", "bbr"))
    yield Row(f"{ours:.0f} Mbit/s", f"bbr {theirs:.0f} Mbit/s", ours / theirs, at_least=0.95)


def share_beside(net: Testnet, rival: str, host: int) -> float:
    """The rival starts first, and has filled the queue by the time that weft measures the path."""
    with ThreadPoolExecutor() as pool, flow(net, rival, host) as theirs:
        lead = pool.submit(drain, theirs, 2 * WARM_UP_SECONDS)
        with flow(net, "weft") as ours:
            while not lead.done():
                drain(ours, 0.01)
            our_rate, their_rate = pool.map(rate_of, [ours, theirs])
    return our_rate / (our_rate + their_rate)


def shared(host: int, options: Options) -> Iterator[Row]:
    with Testnet(3, "--rate", "1gbit") as net:
        for rival in "bbr", "cubic":
            share = median_of(options, partial(share_beside, net, rival, host))
            yield Row(f"{share:.0%} of the bytes", f"one {rival} flow", share, 0.25, 0.75)


CASES = [
    Case("tcp-1g", "one flow to the kernel, 1 Gbit/s", partial(alone, 0)),
    *(Case(f"tcp-1g-loss{n}", f"the same with {n}% loss", partial(alone, n)) for n in (1, 5)),
    Case("tcp-beside", "beside a kernel flow from the same host", partial(shared, 1)),
    Case("tcp-merging", "beside a kernel flow from another host", partial(shared, 3)),
]

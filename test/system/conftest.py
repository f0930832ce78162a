"""Fixtures for tests of real processes. Whatever they start is stopped when the test ends.

    def test_a_copy_arrives(cluster):                  # on loopback, as any user
        n1, n2 = cluster.start(2)
        source = write_random(cluster.folder / "file", 1000)
        n1.run("copy", source, "n2:")
        assert digest(n2.inbox / "file") == digest(source)

    def test_under_loss(testnet):                      # in namespaces; skipped without root
        cluster = testnet(3, "--rate", "1gbit")
        cluster.net.do("loss", 5)
        n1, n2, n3 = cluster.start(3)
"""

import os
import signal
from contextlib import ExitStack

import pytest
from rig import Cluster, Testnet

pytest.register_assert_rewrite("limits")


def pytest_configure():
    """SIGTERM ends a run as Ctrl-C does, so that daemons, namespaces and folders are removed."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)


def pytest_runtest_setup(item):
    if item.get_closest_marker("slow") and not os.environ.get("WEFT_SLOW"):
        pytest.skip("slow; set WEFT_SLOW=1 to run it")


def print_logs(cluster):
    """pytest shows them if the test has failed."""
    for node in cluster:
        if node.log.exists():
            print(f"--- log of {node.name}\n{node.log.read_text(errors='replace')[-4000:]}")


@pytest.fixture
def cleanup():
    """An ExitStack, for anything else that a test starts."""
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def cluster(cleanup):
    """A Cluster on loopback, with no nodes yet."""
    made = cleanup.enter_context(Cluster())
    cleanup.callback(print_logs, made)
    return made


@pytest.fixture
def testnet(cleanup):
    """Makes a Cluster, with no nodes yet, on `scripts/testnet up NAME HOSTS OPTIONS...`."""
    if obstacle := Testnet.obstacle():
        pytest.skip(obstacle)

    def make(hosts, *options):
        net = cleanup.enter_context(Testnet(hosts, *options))
        made = cleanup.enter_context(Cluster(net))
        cleanup.callback(print_logs, made)
        return made

    return make

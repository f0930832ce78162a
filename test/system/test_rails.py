"""Copies between real daemons on two rails."""

import pytest
from rig import digest, wait_until, write_random


def paths_of(node):
    associations = node.json("show", "streams")["associations"]
    return [path for association in associations for path in association["paths"]]


@pytest.mark.parametrize("how", [["--silent"], []], ids=["silent", "no carrier"])
def test_a_copy_uses_both_rails_and_survives_a_cut(testnet, how):
    cluster = testnet(2, "--rails", 2, "--rate", "100mbit")
    n1, n2 = cluster.start(2, ports=["eth0", "eth1"])
    wait_until(lambda: len(n1.json("show", "nodes")["nodes"][1]["addresses"]) == 2, "both links")
    source = write_random(cluster.folder / "file", 20_000_000)

    copy = n1.spawn("copy", source, "n2:")
    wait_until(lambda: sum(path["sent_bytes"] > 1e6 for path in paths_of(n1)) == 2, "both paths")
    table = n1.run("show", "streams").stdout
    cluster.net.do("cut", 2, "eth0", *how)
    assert copy.poll() is None

    _, errors = copy.communicate(timeout=30)
    assert copy.returncode == 0, errors
    assert digest(n2.inbox / "file") == digest(source)
    assert [line.split()[3] for line in table.splitlines()] == ["PORT", "p0", "p1"]

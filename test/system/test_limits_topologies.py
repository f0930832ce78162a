"""The limits of topologies, the lab and plans."""

import math

import pytest
from limits import MIB, Limits, Site, padded
from rig.cluster import WEFT

limit = Limits()


def cables(pairs):
    return "".join(f"n{a + 1} n{b + 1}\n" for a, b in pairs)


def circle(nodes, count):
    """`count` cables, which go round and round the nodes."""
    return cables((i % nodes, (i + 1) % nodes) for i in range(count))


@limit(8192, "8,?192")
def nodes_of_a_topology(site, size):
    return site.topology(circle(size, size))


@limit(255, "255")
def ports_of_a_topologys_node(site, size):
    return site.topology(cables((0, i + 1) for i in range(size)))


@limit(131072, "131,?072", step=2, slow=True)
def ports_of_a_topology(site, size):
    return site.topology(circle(size // 32, size // 2))


@limit(16 * MIB, "16.0 MiB")
def file_of_a_topology(site, size):
    return site.topology(padded("n1 n2\n", size))


@limit(128, "128")
def ports_of_a_labs_node(site, size):
    return site.lab(f"cast {site.file(100000)}", site.write("cables", circle(2, size)))


@limit(2048, "2,?048", slow=True, power=2, memory=6144 * MIB)
def ports_on_a_labs_switch(site, size):
    return site.lab(f"cast {site.file()}", f"switch:{size}")


@limit(32768, "32,?768", slow=True, step=2, power=2, memory=6144 * MIB)
def ports_of_a_lab(site, size):
    return site.lab("show nodes", site.write("cables", circle(math.ceil(size / 128), size // 2)))


def plan_limit(operation, most, power, slow):
    def command(_, size):
        return [WEFT, "plan", operation, f"ring:{size}"]

    command.__name__ = f"processors_in_{operation}"
    limit(most, f"{most}|{most:,}", power=power, slow=slow)(command)


# A plan states each hop, and on a ring the hops of a transfer grow with its size too.
for arguments in [
    ("broadcast", 1024, 2, False),
    ("scatter", 1024, 2, False),
    ("gather", 1024, 2, False),
    ("reduce", 1024, 2, False),
    ("allgather", 512, 2, True),
    ("allreduce", 512, 2, True),
    ("barrier", 512, 2, True),
    ("alltoall", 256, 3, True),
]:
    plan_limit(*arguments)


@limit(16384, "16,?384", step=2, power=2, slow=True)
def ports_in_a_plan(site, size):
    return [WEFT, "plan", "broadcast", site.write("cables", circle(size // 32, size // 2))]


@pytest.mark.parametrize("case", limit)
def test_a_limit_is_reached_at_a_fair_cost_and_then_refused(cluster, case):
    case.check(Site(cluster))

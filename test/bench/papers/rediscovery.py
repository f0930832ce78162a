"""Exploring only the region that a change has affected."""

from collections.abc import Iterator
from typing import Any

from rig import Failure

from .lab import lab
from .study import Panel, Row, Study

STEP_US = 10
STEPS = 100
MESSAGES = "discovery.routed_messages", "discovery.spread_messages"


def total(results: list[Any], *names: str) -> int:
    counters = (counter for result in results for counter in result["counters"])
    return sum(counter["value"] for counter in counters if counter["name"] in names)


def cost(mesh: str, nodes: int, command: str) -> tuple[int, int, Any]:
    """The probes and all messages that follow a command, and its result."""
    counts = [f"on n{node + 1} show counters discovery" for node in range(nodes)]
    results = lab(mesh, ["run 100ms", *counts, command, "run 100ms", *counts])
    before, after = results[1 : nodes + 1], results[-nodes:]
    probes = total(after, "discovery.probes") - total(before, "discovery.probes")
    return probes, total(after, *MESSAGES) - total(before, *MESSAGES), results[nodes + 1]


def microseconds_to_learn(mesh: str, cut: str) -> int:
    """Until the manager's own map has changed."""
    manager = lab(mesh, ["show map"])[0]["manager"]
    look = [f"on {manager} show counters discovery.published", f"run {STEP_US}us"]
    results = lab(mesh, ["run 100ms", cut, *look * STEPS])
    published = [total([result], "discovery.published") for result in results[2::2]]
    if published[-1] == published[0]:
        raise Failure(f"the manager of {mesh} did not learn of the cut")
    return published.count(published[0]) * STEP_US


def rows() -> Iterator[Row]:
    for side in 4, 8, 12, 16:
        mesh, nodes = f"mesh:{side}x{side}", side * side
        middle = nodes // 2 + side // 2
        cut = f"cut n{middle} n{middle + 1}"
        partial_probes, partial_messages, _ = cost(mesh, nodes, cut)
        full_probes, full_messages, full = cost(mesh, nodes, "rediscover --full")
        yield {
            "nodes": nodes,
            "partial probes": partial_probes,
            "full probes": full_probes,
            "partial messages": partial_messages,
            "full messages": full_messages,
            "partial us": microseconds_to_learn(mesh, cut),
            "full us": full["seconds"] * 1e6,
        }


STUDY = Study(
    "rediscovery",
    "Bermúdez et al., On the InfiniBand subnet discovery process (2003)",
    "What does partial rediscovery save over exploring everything again?",
    "Square meshes of 10 Gbit/s cables. Partial is what follows when a cable in the middle loses"
    " its carrier, timed until the manager has the new map. Full is `rediscover --full` on n1,"
    " as that command times it. Messages count every hop of every probe, answer and report, and"
    " those that spread the result. Computing takes no time in the lab.",
    rows,
    tuple(
        Panel("nodes", (f"partial {what}", f"full {what}"), what, log="x")
        for what in ("probes", "messages", "us")
    ),
)

"""Collective schedules on Spidergons with more ports and fatter nodes."""

from collections.abc import Iterator

from .lab import weft
from .study import Panel, Row, Study

LATENCY = "latency, ms"
WORTH = "performance for cost, % of the best"


def rows() -> Iterator[Row]:
    for design in weft("plan", "tradeoff", "spidergon:32")[0]["designs"]:
        yield {
            "operation": design["operation"],
            "M": design["fat"],
            "k": design["k"],
            "steps": design["steps"],
            "bound": design["bound"],
            LATENCY: design["latency_seconds"] * 1e3,
            "link use, %": design["link_usage"] * 100,
            "router use, %": design["router_usage"] * 100,
            "crosspoints": design["crosspoints"],
            WORTH: design["performance_for_cost"] * 100,
        }


STUDY = Study(
    "spidergon",
    "Jaroš and Dvořák, collective schedules for k-port Spidergons (2011)",
    "What do more ports and fatter nodes buy a Spidergon?",
    "32 processors with k ports each, M to a router. Messages of 64 KiB at 10 Gbit/s, with 10 us to"
    " start a step and 5 us a hop. Performance for cost is 1 / (latency x crosspoints).",
    rows,
    tuple(
        Panel("k", (y,), y, split="M", only=("operation", operation))
        for operation in ("alltoall", "allgather")
        for y in (LATENCY, WORTH)
    ),
    source="computed by the planner",
)

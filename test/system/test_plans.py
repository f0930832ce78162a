"""`weft plan`, judged by its output alone."""

import json
import subprocess
from collections import Counter

import pytest
from rig.cluster import WEFT


def weft(*words):
    return subprocess.run([WEFT, *map(str, words)], capture_output=True, text=True, timeout=60)


def result(*words):
    ran = weft(*words, "--json")
    assert ran.returncode == 0, ran.stderr
    return json.loads(ran.stdout)


@pytest.mark.parametrize("operation", ["broadcast", "scatter", "gather", "allgather", "alltoall"])
def test_the_json_plays_out_on_a_fat_spidergon(operation):
    routers, fat, k, root = 10, 2, 2, 3
    everyone = range(routers * fat)
    plan = result("plan", operation, f"spidergon:{routers}", "--k", k, "--fat", fat, "--root", root)
    origins = [root] if operation in ("broadcast", "scatter") else everyone
    receivers = [root] if operation == "gather" else everyone
    copied = operation in ("broadcast", "allgather")
    wanted = {(to, origin, None if copied else to) for origin in origins for to in receivers}
    held = {(origin, origin, target) for _, origin, target in wanted}

    assert plan["bound"] <= plan["steps"] == len(plan["schedule"])
    for step in plan["schedule"]:
        links = [link for each in step for link in zip(each["path"], each["path"][1:])]
        assert len(set(links)) == len(links)
        assert all((b - a) % routers in (1, routers // 2, routers - 1) for a, b in links)
        for side, end in ("from", 0), ("to", -1):
            assert max(Counter(each[side] for each in step).values()) <= k
            assert all(each["path"][end] == each[side] // fat for each in step)
        assert all(list(each) == ["from", "to", "origin", "target", "path"] for each in step)
        assert {(each["from"], each["origin"], each["target"]) for each in step} <= held
        held |= {(each["to"], each["origin"], each["target"]) for each in step}
    assert wanted <= held


def test_the_table_names_the_routers_of_a_file(tmp_path):
    (tmp_path / "cables").write_text("left right\n")
    assert weft("plan", "broadcast", tmp_path / "cables", "--root", 1).stdout.splitlines() == [
        " STEP  FROM    TO  ORIGIN  TARGET  PATH",
        "    1     1     0       1     all  1 0",
        "",
        "router 0 is left",
        "router 1 is right",
        "broadcast, P = 2, k = 1: 1 step, checked. The lower bound is 1 (ports).",
    ]


def test_live_plans_on_the_discovered_map():
    plan = result("lab", "spidergon:16", "-e", "plan alltoall live")
    assert (plan["k"], plan["steps"], plan["bound"], plan["limit"]) == (3, 16, 16, "cut")
    assert sorted(plan["routers"]) == sorted(f"n{i + 1}" for i in range(16))


def test_the_tradeoff_marks_the_best_design_of_each_operation():
    designs = result("plan", "tradeoff", "spidergon:8", "--size", "1M")["designs"]
    for operation in "broadcast", "scatter", "allgather", "alltoall":
        ours = [design for design in designs if design["operation"] == operation]
        shapes = [(design["routers"], design["fat"], design["k"]) for design in ours]
        assert shapes == [(8 // fat, fat, k) for fat in (1, 2) for k in (1, 2, 3)]
        best = min(ours, key=lambda design: design["latency_seconds"] * design["crosspoints"])
        assert best["best"] and best["performance_for_cost"] == 1
        assert not all(design["best"] for design in ours)


@pytest.mark.parametrize(
    "words, status, cause",
    [
        ("alltoall spidergon:7", 2, "even number"),
        ("multicast spidergon:7", 2, "even number"),
        ("tradeoff spidergon:7", 2, "even number"),
        ("alltoall live --socket absent", 1, "no weftd listens"),
        ("multicast live --socket absent", 1, "no weftd listens"),
        ("alltoall spidergon:8000", 1, "at most 256 processors"),
        ("alltoall spidergon:8 --k 0", 2, "--k"),
        ("tradeoff ring:8", 2, "not a Spidergon"),
        ("tradeoff spidergon:512", 1, "at most 256 processors"),
    ],
)
def test_a_refusal_names_its_cause(words, status, cause):
    ran = weft("plan", *words.split())
    assert (ran.returncode, ran.stdout) == (status, "")
    assert cause in ran.stderr

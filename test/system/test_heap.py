"""The heap in use, as `show pools` gives it. test_endurance.py watches it for much longer."""

import pytest
from rig import wait_until, write_random

PERF_REGION = 64 << 20
ROUNDS = 100
SLACK = 32 << 10  # threads cache some freed blocks, which count as in use


def heap(node):
    return node.json("show", "pools")["heap_bytes"] or pytest.skip("a sanitizer has the heap")


def test_the_heap_counts_what_a_job_holds_until_it_ends(cluster):
    n1, n2 = cluster.start(2)
    assert "of heap in use" in n2.run("show", "pools").stdout
    assert heap(n2) < PERF_REGION
    perf = n1.spawn("perf", "write", "n2", "--size", "1k", "--time", "60s")
    wait_until(lambda: heap(n2) > PERF_REGION, "the region to be counted")
    perf.kill()
    wait_until(lambda: heap(n2) < PERF_REGION, "the region to be freed")


def test_transfers_leave_the_heap_as_it_was(cluster):
    n1, _ = cluster.start(2)
    source = write_random(cluster.folder / "file", 1000)
    jobs = f"cast {source}; copy {source} n2:; copy n2:file {cluster.folder / 'back'}"

    def heaps_after_jobs():
        n1.run("-e", "; ".join([jobs] * ROUNDS))
        return [heap(node) for node in cluster]

    for before, after in zip(heaps_after_jobs(), heaps_after_jobs(), strict=True):
        print(f"from {before} to {after} bytes")
        assert after < before + SLACK

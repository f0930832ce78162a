"""`weft perf OP` on real daemons."""

from rig import Cluster


def test_every_operation_checks_out_across_three_daemons():
    with Cluster() as cluster:
        n1, *_ = cluster.start(3)
        for operation in "broadcast scatter gather allgather alltoall reduce allreduce".split():
            result = n1.json("perf", operation, "--size", "1,1100k", "--count", 2)
            assert result["nodes"] == ["n1", "n2", "n3"]
            assert [row["size"] for row in result["results"]] == [1, 1100 * 1024]
        assert "All 2 nodes" in n1.run("perf", "barrier", "--with", "n3").stdout

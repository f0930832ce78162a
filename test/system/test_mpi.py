"""Debian's own libfabric and MPI programs, unchanged, on the provider. See also test/fabric."""

import re
import subprocess

import pytest
from rig import BUILD, ROOT, Failure, fabric, wait_until
from rig.fabric import OVER_WEFT, PINGPONG_PORT, beside, mpi_on

OBSTACLE = fabric.obstacle("fi_pingpong", "NPopenmpi", "hpcc", "mpicc")
pytestmark = pytest.mark.skipif(OBSTACLE is not None, reason=OBSTACLE or "")

MIB = 1 << 20
LONG_NETPIPE = ["NPopenmpi", "-i", "-u", 2 * MIB, "-n", 5]


def start(testnet, shape, *options):
    """Daemons on two rails, or on a Spidergon whose hosts have no addresses at all."""
    if shape == "rails":
        cluster = testnet(2, "--rails", 2, *options)
    else:
        cluster = testnet(8, "--cables", "spidergon", *options)
    cluster.start_on_all_ports()
    return cluster, mpi_on(cluster)


def received_by_programs(node):
    counters = node.json("show", "counters")["counters"]
    return sum(each["value"] for each in counters if each["name"] == "program.received_bytes")


def checked_bytes(output):
    """What NetPIPE says that it has sent each way, and found intact."""
    assert "failed" not in output.lower()
    rows = re.findall(r"(\d+) bytes +(\d+) times --> +Integrity check passed", output)
    assert rows, output
    return sum(int(size) * int(times) for size, times in rows)


def write_hpcc_input(folder, size, rows, columns):
    """HPL's input, of which hpcc skips the first two lines. The rest are its usual choices."""
    grid = ["hpcc.out", 8, 1, size, 1, 40, 0, 1, rows, columns, 16.0]
    factoring = [1, 2, 1, 4, 1, 2, 1, 1, 1, 1, 1, 1, 2, 64, 0, 0, 1, 8]
    lines = ["", "", *grid, *factoring, "#", 0, 0, 0, 0]
    (folder / "hpccinf.txt").write_text("".join(f"{line} .\n" for line in lines))


def assert_hpcc_verified(folder, ranks):
    """Its own verification allows RandomAccess 1% of errors.

    With more than four ranks it keeps four receives posted, and stops at the last "finished"
    message though others of the four hold updates. With fewer it has one, and may lose nothing.
    """
    report = (folder / "hpccoutf.txt").read_text()
    summary = dict(re.findall(r"^(\w+)=(.*)$", report, re.MULTILINE))
    assert (summary["Success"], summary["CommWorldProcs"]) == ("1", str(ranks))
    assert float(summary["MPIFFT_maxErr"]) < 1e-12
    if ranks <= 4:
        assert summary["MPIRandomAccess_Errors"] == summary["MPIRandomAccess_LCG_Errors"] == "0"
    assert "PASSED" in report and "FAILED" not in report


def test_fi_info_lists_both_kinds_of_endpoint_while_a_node_runs(cluster):
    (node,) = cluster.start(1)
    command = [str(word) for word in beside(node, ["fi_info", "-p", "weft"])]
    listed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    offers = re.findall(r"provider: (\S+).*?type: (\w+)", listed, re.DOTALL)
    assert set(offers) == {("weft", "FI_EP_MSG"), ("weft;ofi_rxm", "FI_EP_RDM")}
    node.stop()
    assert subprocess.run(command, capture_output=True).returncode != 0


@pytest.mark.parametrize("kind", ["msg", "rdm"])
def test_fi_pingpong_checks_its_data_at_all_sizes(testnet, cleanup, kind):
    cluster = testnet(2, "--rails", 2)
    n1, n2 = cluster.start_on_all_ports()
    program = ["fi_pingpong", "-p", "weft", "-e", kind, "-c", "-S", "all", "-I", 2]
    server = cleanup.enter_context(subprocess.Popen(cluster.net.command(2, *beside(n2, program))))
    cleanup.callback(server.kill)
    wait_until(lambda: cluster.net.listens(2, PINGPONG_PORT), "fi_pingpong to listen")

    output = cluster.net.run(1, *beside(n1, [*program, cluster.net.address(2)]))
    assert server.wait(20) == 0
    sizes = [line.split()[0] for line in output.splitlines()[1:]]
    assert (sizes[0], sizes[-1], len(sizes)) == ("0", "6m", 46)
    assert received_by_programs(n2) > 2 * 20 * MIB


def test_the_manual_has_the_options_that_are_tested():
    page = " ".join((ROOT / "doc/mpi.md").read_text().replace("\\\n", "").split())
    assert f"mpirun {' '.join(OVER_WEFT)} " in page


@pytest.mark.parametrize(
    "shape, hosts",
    [("rails", [1, 2]), ("rails", [1, 1]), ("spidergon", [1, 3])],
    ids=["rails", "one node", "spidergon"],
)
def test_netpipe_finds_every_byte_intact(testnet, shape, hosts):
    cluster, mpi = start(testnet, shape)
    sent = checked_bytes(mpi.run(["NPopenmpi", "-i", "-u", 4 * MIB, "-n", 2], hosts, OVER_WEFT))
    assert sent > 8 * MIB
    for host in hosts:
        assert received_by_programs(cluster[f"n{host}"]) > sent


def test_one_sided_calls_and_truncation_behave_as_mpi_says(testnet):
    cluster, mpi = start(testnet, "rails")
    output = mpi.run([BUILD / "test/fabric/mpi_program"], [1, 2], OVER_WEFT)
    assert (output.count("one-sided: right"), output.count("truncation: right")) == (2, 12), output
    assert all(received_by_programs(node) > 5_000_000 for node in cluster)


def test_a_job_fails_rather_than_use_tcp(testnet):
    cluster, mpi = start(testnet, "rails")
    cluster["n2"].stop()
    with pytest.raises(Failure, match="(?s)ended with status.*weft"):
        mpi.run(["NPopenmpi", "-u", 1], [1, 2], OVER_WEFT)


def test_a_job_ends_when_a_daemon_restarts(testnet):
    cluster, mpi = start(testnet, "rails", "--rate", "100mbit")
    with mpi.start(LONG_NETPIPE, [1, 2], OVER_WEFT) as job:
        wait_until(lambda: received_by_programs(cluster["n2"]) > MIB, "the job to begin", 30)
        cluster["n2"].kill()
        cluster.start()
        output, _ = job.communicate(timeout=30)
    assert job.returncode == 1 and "Segmentation" not in output, output
    assert re.search(r"weft: a program on n\d lost .*n2", output), output
    checked_bytes(mpi.run(["NPopenmpi", "-i", "-u", 1000, "-n", 1], [1, 2], OVER_WEFT))


@pytest.mark.parametrize(
    "shape, peer, how",
    [
        pytest.param("rails", 2, ["--silent"], id="rails-silent"),
        pytest.param("rails", 2, [], id="rails-carrier", marks=pytest.mark.slow),
        pytest.param("spidergon", 3, ["--silent"], id="spidergon-silent", marks=pytest.mark.slow),
        pytest.param("spidergon", 3, [], id="spidergon-carrier", marks=pytest.mark.slow),
    ],
)
def test_netpipe_survives_a_cut(testnet, shape, peer, how):
    cluster, mpi = start(testnet, shape, "--rate", "200mbit")
    n1 = cluster["n1"]
    with mpi.start(LONG_NETPIPE, [1, peer], OVER_WEFT) as job:
        wait_until(lambda: received_by_programs(n1) > 2 * MIB, "the job to begin", 30)
        cluster.net.do("cut", 1, "eth0", *how)
        at_cut = received_by_programs(n1)
        checked_bytes(mpi.finish(job))
    assert received_by_programs(n1) > at_cut + 2 * MIB


@pytest.mark.parametrize("shape", ["rails", pytest.param("spidergon", marks=pytest.mark.slow)])
def test_messages_keep_their_order_through_a_cut(testnet, shape):
    cluster, mpi = start(testnet, shape, "--rate", "200mbit")
    hosts = [1, 1, 2, 2] if shape == "rails" else list(cluster.net.hosts)
    n1 = cluster["n1"]
    with mpi.start([BUILD / "test/fabric/mpi_order"], hosts, OVER_WEFT) as job:
        wait_until(lambda: received_by_programs(n1) > MIB, "the job to begin", 60)
        cluster.net.do("cut", 1, "eth0", "--silent")
        at_cut = received_by_programs(n1)
        wait_until(lambda: received_by_programs(n1) > at_cut + 4 * MIB, "the job to go on", 60)
        (cluster.folder / "stop").touch()
        output = mpi.finish(job)
    assert output.count("order: right") == len(hosts), output


@pytest.mark.parametrize(
    "shape, cut",
    [
        pytest.param("rails", False, id="rails"),
        pytest.param("rails", True, id="rails-cut", marks=pytest.mark.slow),
        pytest.param("spidergon", False, id="spidergon", marks=pytest.mark.slow),
        pytest.param("spidergon", True, id="spidergon-cut", marks=pytest.mark.slow),
    ],
)
def test_hpcc_passes_its_own_verification(testnet, shape, cut):
    cluster, mpi = start(testnet, shape)
    hosts = [1, 1, 2, 2] if shape == "rails" else list(cluster.net.hosts)
    write_hpcc_input(cluster.folder, 400, 2, len(hosts) // 2)
    with mpi.start(["hpcc"], hosts, OVER_WEFT) as job:
        if cut:
            wait_until(lambda: received_by_programs(cluster["n1"]) > MIB, "the job to begin", 60)
            cluster.net.do("cut", 1, "eth0", "--silent")
            assert job.poll() is None
        mpi.finish(job, 600)
    assert_hpcc_verified(cluster.folder, len(hosts))
    assert all(received_by_programs(node) > 10 * MIB for node in cluster)

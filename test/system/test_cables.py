"""Daemons that are cabled to each other, and are told nothing but their ports."""

import json
import subprocess

import pytest
from rig import ROOT, SHARED, digest, wait_until, write_random
from rig.cluster import WEFT

SIZE = 6_000_000


def await_map(node, topology):
    wait_until(lambda: node.run("check", "map", topology, status=None).returncode == 0, "the map")


def sent_by_port(node):
    return [port["tx_bytes"] for port in node.json("show", "ports")["ports"]]


def assert_all_have(cluster, source):
    _, *receivers = cluster
    assert {digest(node.inbox / source.name) for node in receivers} == {digest(source)}


@pytest.mark.parametrize("flags", [[], ["--routed"]], ids=["no addresses", "addresses"])
def test_a_cast_and_a_copy_use_both_ways_round_a_ring(testnet, flags):
    cluster = testnet(4, "--cables", "ring", "--rate", "200mbit", *flags)
    n1, _, n3, _ = cluster.start_on_all_ports()
    await_map(n1, "ring:4")
    source = write_random(cluster.folder / "file", SIZE)

    for command in ["cast", source], ["copy", source, "n3:again"]:
        before = sent_by_port(n1)
        n1.run(*command)
        assert min(now - then for now, then in zip(sent_by_port(n1), before)) > SIZE / 4
    assert_all_have(cluster, source)
    assert digest(n3.inbox / "again/file") == digest(source)


@pytest.mark.parametrize(
    "how", [[], pytest.param(["--silent"], marks=pytest.mark.slow)], ids=["no carrier", "silent"]
)
def test_a_cast_survives_a_cut_cable_and_the_map_names_it(testnet, how):
    cluster = testnet(4, "--cables", "ring", "--rate", "100mbit")
    n1, *_ = cluster.start_on_all_ports()
    await_map(n1, "ring:4")
    source = write_random(cluster.folder / "file", 3 * SIZE)

    cast = n1.spawn("cast", source)
    wait_until(lambda: sum(sent_by_port(n1)) > 1e6, "the cast to begin")
    cluster.net.do("cut", 2, "eth1", *how)
    assert cast.poll() is None
    _, errors = cast.communicate(timeout=30)

    assert cast.returncode == 0, errors
    assert_all_have(cluster, source)
    assert n1.json("check", "map", "ring:4", status=1)["missing_cables"] == [{"a": "n2", "b": "n3"}]


@pytest.mark.slow
def test_a_slow_management_rail_leaves_the_bulk_to_the_cables(testnet):
    cluster = testnet(4, "--cables", "ring", "--rate", "200mbit")
    cluster.net.add_segment("manage", cluster.net.hosts, "10mbit", "10.76.0")
    n1, *_ = cluster.start_on_all_ports()
    (cluster.folder / "cabling").write_text("n1 n2\nn2 n3\nn3 n4\nn4 n1\nn[1-4]\n")
    await_map(n1, cluster.folder / "cabling")
    source = write_random(cluster.folder / "file", 4 * SIZE)

    for command in ["cast", source], ["copy", source, "n3:again"]:
        before = sent_by_port(n1)
        n1.run(*command)
        *cables, rail = (now - then for now, then in zip(sent_by_port(n1), before))
        assert min(cables) > SIZE > 2 * rail
    assert_all_have(cluster, source)


@pytest.mark.slow
@pytest.mark.parametrize("addresses, arp_ignore", [(False, 0), (True, 1), (True, 0)])
def test_two_ports_on_one_segment_are_one_cable(testnet, addresses, arp_ignore):
    """By default Linux answers ARP for one port on the other, and then only one carries data."""
    cluster = testnet(3, "--cables", "ring")
    for a, b in (1, 2), (2, 3), (3, 1):
        cluster.net.add_segment(f"twin{a}-", [a, a, b, b], "100mbit", f"10.75.{a}" * addresses)
    for host in cluster.net.hosts:
        cluster.net.run(host, "sysctl", f"net.ipv4.conf.all.arp_ignore={arp_ignore}")
        cluster.add(ports=[port for port in cluster.net.ports(host) if port.startswith("twin")])
    n1, *_ = cluster.start()
    await_map(n1, "ring:3")
    source = write_random(cluster.folder / "file", 4 * SIZE)

    n1.run("cast", source)
    if arp_ignore or not addresses:
        assert min(sent_by_port(n1)) > SIZE / 2
    assert_all_have(cluster, source)


def weft_json(*words):
    return json.loads(subprocess.run([WEFT, *words, "--json"], capture_output=True).stdout)


@pytest.mark.parametrize(
    "name, nodes, cables",
    [
        pytest.param("dgx-ndr.ibnetdiscover", 622, 1114, marks=pytest.mark.slow),
        ("plafrim.ports", 134, 201),
        ("plafrim2-subnet0.ports", 103, 155),
        ("plafrim2-subnet1.ports", 24, 23),
    ],
)
def test_the_lab_discovers_a_real_fabric(name, nodes, cables):
    path = SHARED / "data/topologies" / name
    if not path.exists():
        pytest.skip(f"{path} is not here")
    found = weft_json("lab", path, "-e", "show map")
    assert (len(found["nodes"]), len(found["cables"])) == (nodes, cables)


def test_a_multicast_plan_needs_no_daemon_and_reads_a_windows_file(tmp_path):
    (tmp_path / "square").write_bytes("\ufeffa,b\r\nb,d\r\na,c\r\nc,d\r\n".encode())
    plan = weft_json("plan", "multicast", tmp_path / "square", "--root", "d", "--to", "a,b")
    links = {scheme["name"]: scheme["links"] for scheme in plan["schemes"]}
    assert (links["shortest-path"], links["unicasts"], len(plan["trees"])) == (2, 3, 2)
    assert 'no node "e"' in weft_json("plan", "multicast", "ring:4", "--to", "e")["error"]


@pytest.mark.slow
def test_each_paper_gets_a_labelled_table_and_plot(tmp_path):
    subprocess.run([ROOT / "scripts/reproduce", "--quick", "--out", tmp_path], check=True)
    assert len(list(tmp_path.glob("*.svg"))) == len(list(tmp_path.glob("*.md"))) >= 4
    assert all("Our reading of" in path.read_text() for path in tmp_path.iterdir())

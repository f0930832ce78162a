"""`weft doctor` finds each fault that is put in its way, and its remedies work."""

import json
import subprocess

from rig import wait_until
from rig.cluster import WEFT


def troubles(report):
    return {f["check"]: f for f in report["findings"] if f["status"] in ("warning", "failed")}


def examine(cluster, *flags, wrapper=()):
    command = cluster.net.command(1, *wrapper, WEFT, "doctor", "--json", *flags)
    result = subprocess.run(command, capture_output=True, timeout=60)
    report = json.loads(result.stdout)
    assert result.returncode == (0 if report["ok"] else 1)
    return report


def mend(cluster, *flags):
    """Types the command that begins each remedy. Returns the checks that asked for one."""
    found = troubles(examine(cluster, *flags))
    for finding in found.values():
        cluster.net.run(1, *finding["remedy"].split(",")[0].split())
    return set(found)


def test_without_a_daemon_faults_of_the_host_are_found_and_mended(testnet):
    cluster = testnet(2)
    run = cluster.net.run
    flags = "--key", cluster.key, "--port", "eth0"
    run(1, "ethtool", "-K", "eth0", "tx", "off")
    run(1, "ip", "link", "set", "eth0", "down", "multicast", "off")
    assert mend(cluster, *flags) == {"interface", "multicast", "offload"}
    run(1, "sysctl", "-w", *(f"net.ipv4.conf.{name}.arp_ignore=0" for name in ("all", "default")))
    run(1, "ip", "link", "add", "twin", "up", "type", "veth")
    run(1, "ip", "address", "add", "10.77.0.99/24", "dev", "twin")
    wait_until(lambda: set(troubles(examine(cluster, *flags))) == {"arp"}, "the carrier")
    mend(cluster, *flags)
    assert not troubles(examine(cluster, *flags))

    run(1, "nft", "table inet t { chain in { type filter hook input priority 0; policy drop; }; }")
    cluster.key.chmod(0o644)
    report = examine(cluster, *flags)
    assert not report["ok"] and set(troubles(report)) == {"key", "firewall"}
    run(1, "nft", "add rule inet t in udp dport { 53, 7000-8000 } accept")
    assert "firewall" not in troubles(examine(cluster, *flags))

    run(1, "ip", "address", "flush", "eth0")
    powerless = "setpriv", "--bounding-set", "-net_raw", "--inh-caps", "-net_raw"
    found = troubles(examine(cluster, *flags, wrapper=powerless))
    assert "CAP_NET_RAW" in found["rights"]["finding"]


def test_a_node_under_another_key_is_reported(cluster):
    ours = cluster.add()
    cluster.add(key=cluster.new_key("other.key"))
    cluster.start(meet=False)
    wait_until(lambda: not ours.json("doctor", status=None)["ok"], "the stranger to be heard")
    assert "has another key" in ours.run("doctor", status=1).stdout
    assert "has another key" in ours.run("show", "nodes").stdout


def test_a_path_that_drops_full_frames_is_an_mtu_problem(testnet):
    cluster = testnet(2, "--mtu", 9000)
    cluster.net.do("offload", "off")
    cluster.net.run(0, "ip", "link", "set", "h2eth0", "mtu", 1500)
    n1, _ = cluster.start(2)
    wait_until(lambda: "mtu" in troubles(n1.json("doctor", status=None)), "the MTU probes", 30)
    assert "9000 bytes" in troubles(n1.json("doctor", status=1))["mtu"]["finding"]

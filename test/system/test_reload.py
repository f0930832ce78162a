"""`reload` and SIGHUP, on real daemons."""

import os
import re
import signal
import socket
from pathlib import Path

import pytest
from rig.files import digest, write_random
from rig.support import wait_until


def edit(node, old, new):
    text = node.pipeline.read_text()
    assert old in text
    node.pipeline.write_text(text.replace(old, new, 1))


def set_keys(node, first, second=None):
    text = re.sub(r"(?m)^(second_)?key = .*\n", "", node.pipeline.read_text())
    keys = f"key = {first}\n" + (f"second_key = {second}\n" if second else "")
    node.pipeline.write_text(text.replace("[node]\n", f"[node]\n{keys}"))


def counter(node, name):
    return node.json("show", "counters", name)["counters"][0]["value"]


def listener(cleanup):
    made = cleanup.enter_context(socket.create_server(("127.0.0.1", 0)))
    made.settimeout(10)
    return made


def free_tcp_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def start_slow_cast(cluster, sender, receiver, seconds):
    source = write_random(cluster.folder / "slow", seconds * 1_000_000)
    cast = sender.spawn("cast", source, "--rate", "8mbit")
    wait_until(lambda: receiver.json("show", "casts")["casts"], "the cast to begin")
    return source, cast


def test_only_the_difference_is_applied_and_named(cluster):
    (node,) = cluster.start(1, sections="[pool large]\nsize = 32M")
    edit(node, "32M", "32768k  # the same\n[pool small]\nsize = 16M")
    assert node.run("reload").stdout == "nothing has changed\n"
    edit(node, "[node]", "[node]\npoll = always")
    node.daemon.send_signal(signal.SIGHUP)
    wait_until(lambda: "reloaded: [node] poll changed" in node.log.read_text(), "the reload")
    waits = counter(node, "lcore.waits")
    assert counter(node, "lcore.waits") == waits
    edit(node, "always", "adaptive")
    assert node.json("reload")["changes"] == ["[node] poll changed"]
    wait_until(lambda: counter(node, "lcore.waits") > waits, "the lcore to sleep again")


def test_a_refused_file_changes_nothing(cluster, cleanup):
    (node,) = cluster.start(1)
    edit(node, "[node]", "[node]\npoll = always")
    unmade = cluster.folder / "unmade"
    edit(node, str(node.inbox), str(unmade))
    good = node.pipeline.read_text()
    taken = listener(cleanup).getsockname()[1]
    for text, cause in [
        (good + "mdoe = 0600", 'did you mean "mode"'),
        (good + "[pool large]\nsize = 8M", "needs a restart: [pool large] size changed"),
        (good + "[port more]\ndevice = eth9", "needs a restart: [port more] added"),
        (good[: good.index("[inbox]")], "needs a restart: [inbox] removed"),
        (good + f"[tunnel t]\nlisten = 127.0.0.1:{taken}\nnode = n2", "cannot listen"),
        (good.replace(str(unmade), str(cluster.folder)), "holds the cluster key"),
        (good.replace("[node]", "[node]\ngroup = no-such-group"), "has no group"),
        (good.replace(str(cluster.key), str(cluster.new_key("other"))), "cut the node off"),
        ("", "needs a port"),
    ]:
        node.pipeline.write_text(text)
        assert cause in node.run("reload", status=1).stderr
        assert node.json("show", "pipeline")["lcores"][0]["poll"] == "adaptive"
        assert not unmade.exists()


def test_a_running_cast_keeps_its_inbox(cluster):
    n1, n2 = cluster.start(2)
    source, cast = start_slow_cast(cluster, n1, n2, 1)
    moved = cluster.folder / "moved"
    edit(n2, str(n2.inbox), f"{moved}\nmode = 0604")
    assert n2.json("reload")["changes"] == ["[inbox] path changed", "[inbox] mode changed"]
    assert cast.wait(30) == 0
    assert digest(n2.inbox / "slow") == digest(source)
    n1.run("cast", source)
    assert digest(moved / "slow") == digest(source)
    assert (moved / "slow").stat().st_mode & 0o777 == 0o604


def test_tunnels_come_and_go_around_an_open_connection(cluster, cleanup):
    n1, n2 = cluster.start(2, lcores=2)
    server, entrance = listener(cleanup), ("127.0.0.1", free_tcp_port())
    before = {node: node.pipeline.read_text() for node in cluster}
    edit(n1, "[inbox]", f"[tunnel t]\nlisten = 127.0.0.1:{entrance[1]}\nnode = n2\n[inbox]")
    edit(n2, "[inbox]", f"[service t]\nconnect = 127.0.0.1:{server.getsockname()[1]}\n[inbox]")
    for node in n1, n2, n1:
        node.run("reload")
    (tunnel,) = n1.json("show", "pipeline")["tunnels"]
    assert (tunnel["listen"], tunnel["node"]) == (f"127.0.0.1:{entrance[1]}", "n2")
    assert "CONNECTS TO" in n2.run("show", "pipeline").stdout
    near = cleanup.enter_context(socket.create_connection(entrance, 10))
    far = cleanup.enter_context(server.accept()[0])
    for node, text in before.items():
        node.pipeline.write_text(text)
        assert node.run("reload").stdout.endswith(" t] removed\n")
    far.sendall(b"still here")
    assert near.recv(100) == b"still here"
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(entrance, 10)


def test_a_peer_that_is_added_is_greeted(testnet):
    cluster = testnet(2)
    cluster.net.block_multicast()
    n1, n2 = cluster.start(2, meet=False)
    n1.run("wait", "nodes", 2, "--timeout", "300ms", status=1)
    edit(n1, "[node]", f"[node]\npeers = {cluster.net.address(2)}")
    assert n1.json("reload")["changes"] == ["[node] peers changed"]
    n2.run("wait", "nodes", 2, "--timeout", "10s")


def test_an_iwarp_listener_comes_moves_and_goes(testnet):
    cluster = testnet(2)
    n1 = cluster.add(ports=[{"device": "eth0", "address": "10.77.0.101/24"}], lcores=2)
    n2 = cluster.add(ports=[{"device": "eth0", "address": "10.77.0.102/24"}])
    cluster.start()
    plain = n1.pipeline.read_text()

    def answering():
        ports = 7174, 7175
        pings = [n2.run("rping", f"10.77.0.101:{port}", status=None) for port in ports]
        return [port for port, ping in zip(ports, pings) if ping.returncode == 0]

    for ports, change in ([7174], "added"), ([7175], "listen changed"), ([], "removed"):
        sections = [f"[iwarp echo]\nlisten = 10.77.0.101:{port}\nserve = rping" for port in ports]
        n1.pipeline.write_text(plain + "".join(sections))
        assert n1.json("reload")["changes"] == [f"[iwarp echo] {change}"]
        assert len(n1.json("show", "pipeline")["iwarp"]) == len(ports)
        assert answering() == ports


def test_the_key_changes_during_a_cast(cluster):
    n1, n2, n3 = cluster.start(3)
    old, new = cluster.key, cluster.new_key("new.key")
    n3.stop()
    n1.run("forget", "n3")
    source, cast = start_slow_cast(cluster, n1, n2, 2)
    gone = counter(n2, "hello.links_down")
    for keys in (old, new), (new, old), (new,):
        for node in n1, n2:
            set_keys(node, *keys)
            assert "key" in node.run("reload").stdout
    assert cast.wait(30) == 0
    assert digest(n2.inbox / "slow") == digest(source)
    assert counter(n2, "hello.links_down") == gone

    n2.stop()
    n2.start()
    assert {"n3": "away"}.items() <= {
        node["name"]: node["state"] for node in n2.json("show", "nodes")["nodes"]
    }.items()
    n3.start()
    wait_until(lambda: counter(n2, "hello.drop_other_key"), "the old key to be refused")


@pytest.mark.slow
def test_a_node_that_is_left_with_the_old_key_loses_its_running_cast(cluster):
    n1, n2 = cluster.start(2)
    old, new = cluster.key, cluster.new_key("new.key")
    _, cast = start_slow_cast(cluster, n1, n2, 20)
    for keys in (old, new), (new, old), (new,):
        set_keys(n2, *keys)
        n2.run("reload")
    assert cast.wait(60) == 1
    n1.run("copy", write_random(cluster.folder / "file", 1000), "n2:", status=1)
    assert [path.name for path in n2.inbox.iterdir() if path.name != ".weft"] == []


def test_nodes_that_hold_two_keys_in_either_order_work_together(cluster):
    new = cluster.new_key("new.key")
    n1 = cluster.add(second_key=new)
    n2 = cluster.add(key=new, second_key=cluster.key)
    cluster.start()
    source = write_random(cluster.folder / "file", 100_000)
    n1.run("copy", source, "n2:")
    assert digest(n2.inbox / "file") == digest(source)


def test_a_hundred_reloads_during_a_cast_leak_nothing(cluster):
    """Each daemon also counts its packet buffers when it stops, and under ASan its heap."""
    tunnel = f"[tunnel t]\nlisten = 127.0.0.1:{free_tcp_port()}\nnode = n1"
    n1, n2 = cluster.add(), cluster.add(lcores=2, sections=f"mode = 0600\n{tunnel}")
    cluster.start()
    source, cast = start_slow_cast(cluster, n1, n2, 4)

    def tcp_sockets():
        table = Path(f"/proc/{n2.pid}/net/tcp").read_text()
        names = {f"socket:[{line.split()[9]}]" for line in table.splitlines()[1:]}
        links = Path(f"/proc/{n2.pid}/fd").iterdir()
        return sum(os.path.basename(os.path.realpath(link)) in names for link in links)

    for round in range(100):
        edit(n2, f"mode = 0{0o600 + round:o}", f"mode = 0{0o601 + round:o}")
        n1.daemon.send_signal(signal.SIGHUP)
        assert n2.json("reload")["changes"] == ["[inbox] mode changed"]
    # Only root may look at the descriptors of a process that dumps no core.
    if os.geteuid() == 0:
        assert tcp_sockets() == 1
    assert cast.wait(60) == 0
    assert digest(n2.inbox / "slow") == digest(source)

"""A cast into a guest on Debian's own kernel, through each driver. Set WEFT_GUEST=1 to run it."""

import json
import os
import shutil
from contextlib import ExitStack

import pytest
from rig import Cluster, Testnet
from rig.cluster import WEFT, WEFTD
from rig.files import digest, write_random
from rig.guest import Guest

pytestmark = pytest.mark.skipif(not os.environ.get("WEFT_GUEST"), reason="set WEFT_GUEST=1")

VIRTIO = "virtio-net-pci,disable-legacy=on,iommu_platform=on"
CARDS = [VIRTIO, VIRTIO, "e1000"]
PREPARE = """
echo 'weft:x:100:100::/tmp:/bin/sh' >/etc/passwd
ip link set lo up && ip link set eth0 up && ip addr add 10.77.0.50/24 dev eth0
hand_over() {
    cd /sys/bus/pci/devices/$1 && echo $2 >driver_override
    [ ! -e driver ] || echo $1 >driver/unbind
    echo $1 >/sys/bus/pci/drivers_probe
}
hand_over 0000:00:06.0 vfio-pci && chown 100 /dev/vfio/[0-9]* && ulimit -l unlimited &&
hand_over 0000:00:07.0 uio_pci_generic && cd /
"""
USER = "/usr/bin/setpriv --reuid 100 --regid 100 --clear-groups"
RAW = f"{USER} --inh-caps +net_raw --ambient-caps +net_raw"
# The driver, who runs the daemon, and the port's keys.
CASES = {
    "socket": ("socket", USER, "device = eth0"),
    "packet": ("packet", RAW, "device = eth0\naddress = 10.77.0.51/24"),
    "virtio-vfio": ("ethdev", USER, "device = 0000:00:06.0\naddress = 10.77.0.52/24"),
    "e1000-uio": ("ethdev", "", "device = 0000:00:07.0\naddress = 10.77.0.53/24"),
}


@pytest.fixture(scope="module")
def site():
    if obstacle := Testnet.obstacle():
        pytest.skip(obstacle)
    with ExitStack() as stack:
        net = stack.enter_context(Testnet(2))
        cluster = stack.enter_context(Cluster(net))
        work = cluster.folder / "work"
        work.mkdir()
        for file in WEFT, WEFTD, cluster.key:
            shutil.copy(file, work)
        for n in range(len(CARDS)):
            net.run(0, "ip", "tuntap", "add", f"tap{n}", "mode", "tap")
            net.run(0, "ip", "link", "set", f"tap{n}", "master", "br0", "up")
        guest = stack.enter_context(Guest(net.command(0), work, CARDS))
        guest.answer()
        guest.run(PREPARE)
        yield cluster, cluster.start(2)[0], guest


@pytest.mark.parametrize("name", CASES)
def test_a_cast_arrives(site, name):
    cluster, sender, guest = site
    driver, user, port = CASES[name]
    source = write_random(cluster.folder / "file", 3_000_000)
    pipeline = f"[node]\nname = {name}\nkey = cluster.key\nsocket = socket\nstate = state\n"
    pipeline += f"[inbox]\npath = inbox\n[port card]\n{port}"
    guest.run(
        f"""mkdir /tmp/{name} && cd /tmp/{name} && cp /work/cluster.key . && chown -R 100 .
        echo '{pipeline}' >node.ini
        {user} /work/weftd -c node.ini >log 2>&1 &
        while kill -0 $! && ! grep -q 'is ready' log; do sleep 1; done; cat log; kill -0 $!"""
    )

    def ask(what):
        return json.loads(guest.run(f"/work/weft show {what} --json --socket socket"))

    try:
        (shown,) = ask("ports")["ports"]
        assert shown["driver"] == driver
        guest.run("grep -E 'HugetlbPages:.*[1-9]' /proc/$!/status")
        guest.run("/work/weft wait nodes 3 --timeout 50s --socket socket")
        sender.run("wait", "nodes", 3, "--timeout", "50s")
        sender.run("cast", source, "--to", f"n2,{name}", timeout=300)
        assert guest.run("sha256sum inbox/file").split()[0] == digest(source).hex()
        (lcore,) = ask("pipeline")["lcores"]
        multicast = next(stage for stage in lcore["stages"] if stage["name"] == "cast")
        assert multicast["packets"] > 0
        if name == "virtio-vfio":
            guest.run("grep -E '^ *[0-9]+: +[1-9][0-9]+ .*vfio-msix' /proc/interrupts")
    finally:
        print(guest.run("/work/weft show counters --socket socket"))
        print(guest.run("kill $!; wait $!; status=$?; cat log; [ $status = 0 ]"))

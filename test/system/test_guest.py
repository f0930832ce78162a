"""In a guest on Debian's own kernel: each driver, and the unit. Set WEFT_GUEST=1 to run it."""

import json
import os
import shutil
import subprocess
from contextlib import ExitStack, contextmanager

import pytest
from rig import Cluster, Testnet
from rig.cluster import WEFT, WEFTD
from rig.files import digest, write_random
from rig.guest import Guest
from rig.support import BUILD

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


@contextmanager
def open_site():
    """Two nodes on the host, and a guest on their switch."""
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


@pytest.fixture(scope="module")
def site():
    with open_site() as opened:
        yield opened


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


# The steps of doc/appliance.md after `meson install`. The rest is the least that systemd boots on.
BOOT_SYSTEMD = """
mount --bind /work/installed/usr/local /usr/local
export PATH=/usr/local/bin:/usr/bin:/usr/sbin:/bin SYSTEMD_PAGER= SYSTEMD_COLORS=0
echo root:x:0:0::/:/bin/sh >/etc/passwd && echo root:x:0: >/etc/group
echo 0123456789abcdef0123456789abcdef >/etc/machine-id
mkdir -p /etc/systemd/system/weft.service.d /etc/weft
for unit in udevd udev-trigger firstboot; do
    ln -s /dev/null /etc/systemd/system/systemd-$unit.service
done
echo /usr/lib/systemd/systemd --unit=basic.target >/next
until [ -e /run/systemd/private ] && systemctl is-active -q basic.target; do sleep 1; done
install -o weft -m 600 /work/cluster.key /etc/weft && install -d -o weft /srv/data
show() { systemctl show --value -p $1 weft; }
"""


class Appliance:
    """The guest, with systemd as process 1 and weft installed."""

    def __init__(self, cluster, sender, guest):
        self.cluster, self.sender, self.run = cluster, sender, guest.run

    def start(self, name, port, drop_in=""):
        """`drop_in` is a command that prints one."""
        pipeline = f"[node]\nname = {name}\nkey = cluster.key\n[port card]\n{port}\n"
        self.run(f"echo '{pipeline}[inbox]\npath = /srv/data' >/etc/weft/node.ini")
        self.run(f"{drop_in} >/etc/systemd/system/weft.service.d/test.conf")
        # A node that is ready answers at the first try.
        self.run("systemctl daemon-reload && systemctl start weft && weft show ports")

    def status(self):
        lines = self.run("cat /proc/$(show MainPID)/status").splitlines()
        return {line.split(":")[0]: line.split()[1:] for line in lines}

    def receive_a_cast(self, name):
        source = write_random(self.cluster.folder / name, 3_000_000)
        self.run("weft wait nodes 3 --timeout 50s")
        self.sender.run("wait", "nodes", 3, "--timeout", "50s")
        self.sender.run("cast", source, "--to", f"n2,{name}", timeout=300)
        assert self.run(f"sha256sum /srv/data/{name}").split()[0] == digest(source).hex()


@pytest.fixture(scope="module")
def booted():
    if not os.path.exists("/usr/lib/systemd/systemd"):
        pytest.skip("systemd is not installed")
    with open_site() as (cluster, sender, guest):
        installed = ["--no-rebuild", "--quiet", "--destdir", cluster.folder / "work/installed"]
        subprocess.run(["meson", "install", "-C", BUILD, *installed], check=True)
        guest.run(BOOT_SYSTEMD)
        yield Appliance(cluster, sender, guest)


@pytest.fixture
def appliance(booted):
    yield booted
    result = booted.run("systemctl stop weft; show Result")
    print(booted.run("journalctl -u weft -n 30 -o cat"))
    assert result == "success\n"


@pytest.mark.parametrize(
    "name, drop_in, capabilities",
    [("socket", "", 0), ("packet", "packet.conf", 1 << 13), ("virtio-vfio", "vfio.conf", 0)],
)
def test_the_unit_receives_a_cast_with_the_least_rights(appliance, name, drop_in, capabilities):
    appliance.run("chown weft /dev/vfio/[0-9]*")
    folder = "/usr/local/share/weft/systemd"
    appliance.start(name, CASES[name][2], drop_in and f"cat {folder}/{drop_in}")
    status = appliance.status()
    assert set(status["Uid"]) == {appliance.run("id -u weft").strip()} != {"0"}
    assert int(status["CapEff"][0], 16) == int(status["CapBnd"][0], 16) == capabilities
    assert (status["NoNewPrivs"], status["Seccomp"]) == (["1"], ["2"])
    appliance.run("grep -E 'core file size +0 +0' /proc/$(show MainPID)/limits")
    appliance.receive_a_cast(name)
    logged = appliance.run("journalctl -o cat _SYSTEMD_INVOCATION_ID=$(show InvocationID)")
    assert "is ready" in logged and "EAL" not in logged


def test_the_unit_reloads_and_gives_a_group_the_socket(appliance):
    appliance.start("reloaded", "device = eth0")
    first = appliance.run("show MainPID")
    visitor = "/usr/bin/setpriv --reuid 4242 --regid 4242 --groups $(id -g weft) weft show ports"
    assert "may not use" in appliance.run(f"! {visitor}")
    appliance.run("sed -i 's/^key/group = weft\\nkey/' /etc/weft/node.ini && systemctl reload weft")
    appliance.run(visitor)
    appliance.run("echo 'mdoe = 0600' >>/etc/weft/node.ini && ! systemctl reload weft")
    appliance.run("journalctl --sync && journalctl -u weft | grep 'did you mean'")
    assert appliance.run("show MainPID") == first


def test_the_watchdog_spares_a_sound_daemon_and_replaces_a_stuck_one(appliance):
    appliance.start("watched", "device = eth0", "echo '[Service]\nWatchdogSec=8'")
    assert appliance.run("sleep 12; show NRestarts") == "0\n"
    appliance.run(
        """kill -STOP $(show MainPID)
        for second in $(seq 120); do
            [ $(show NRestarts) = 1 ] && systemctl is-active -q weft && break || sleep 1
        done
        journalctl -u weft | grep 'Watchdog timeout'"""
    )
    appliance.receive_a_cast("watched")

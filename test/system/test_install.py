"""weft as a new user gets it: built from nothing, installed, and run away from the checkout."""

import os
import subprocess

import pytest
from rig import cluster as rig_cluster
from rig.files import digest, write_random
from rig.support import ROOT

pytestmark = pytest.mark.slow

# In namespaces of its own, on a throwaway copy of this host's root.
IN_COPY_OF_ROOT = """
mkdir layers && mount -t tmpfs tmpfs layers && cd layers && mkdir upper work root
mount -t overlay -o lowerdir=/,upperdir=upper,workdir=work overlay root
mount -t proc proc root/proc && mount --rbind /dev root/dev && mount --rbind /sys root/sys
for folder in run tmp; do mount -t tmpfs tmpfs root/$folder; done
cp ../weft_*.deb root/tmp && ip link set lo up
exec chroot root sh -euxc "$1"
"""
# The unit's own command line, with the user and the folders that systemd would give it.
INSTALL_AND_CAST = """
cd /tmp && export PATH=/usr/sbin:/usr/bin && dpkg -i weft_*.deb
dpkg -L weft | grep weftd.8
systemd-analyze verify --man=no weft.service
weft key new /etc/weft/cluster.key && chown weft /etc/weft/cluster.key
sed 's/eth1/lo/' /usr/share/weft/config/node.ini >/etc/weft/node.ini
install -d -o weft /run/weft /var/lib/weft /srv/data
start=$(sed -n 's/^ExecStart=//p' /lib/systemd/system/weft.service)
setpriv --reuid weft --regid weft --clear-groups --bounding-set -all --no-new-privs $start &
weftd --key /etc/weft/cluster.key --port lo --name other --socket other.sock --state state &
head -c 3000000 /dev/urandom >file
weft --socket other.sock wait nodes 2 --timeout 30s
weft --socket other.sock cast file
cmp file /srv/data/file
weft show nodes | grep other
fi_info -p weft | grep 'weft;ofi_rxm'
$(sed -n 's/^ExecReload=//p' /lib/systemd/system/weft.service)
dpkg --purge weft && test ! -e /usr/bin/weftd
"""


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root")
def test_the_package_installs_and_receives_a_cast(tmp_path):
    subprocess.run([ROOT / "scripts/build-deb", tmp_path], check=True)
    apart = ["unshare", "--mount", "--net", "--pid", "--fork", "--kill-child"]
    script = ["sh", "-euc", IN_COPY_OF_ROOT, "sh", INSTALL_AND_CAST]
    subprocess.run([*apart, *script], cwd=tmp_path, check=True, timeout=300)


def test_a_clone_builds_installs_and_casts(tmp_path, cluster, monkeypatch):
    steps = f"""git clone -q file://{ROOT} clone && cd clone
        meson setup build -Dtests=false --prefix {tmp_path}/prefix
        meson install -C build --quiet
        cd .. && rm -rf clone"""
    subprocess.run(["sh", "-euc", steps], cwd=tmp_path, check=True)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(rig_cluster, "WEFT", tmp_path / "prefix/bin/weft")
    monkeypatch.setattr(rig_cluster, "WEFTD", tmp_path / "prefix/bin/weftd")
    n1, n2 = cluster.start(2)
    source = write_random(tmp_path / "file", 3_000_000)
    n1.run("cast", "file")
    assert digest(n2.inbox / "file") == digest(source)
    (provider,) = (tmp_path / "prefix").rglob("libfabric/libweft-fi.so")
    variables = {"FI_PROVIDER_PATH": provider.parent, "WEFT_SOCKET": n1.socket}
    subprocess.run(["fi_info", "-p", "weft"], env=os.environ | variables, check=True)

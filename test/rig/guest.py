"""A QEMU guest on Debian's own kernel, which runs this host's programs from a read-only /usr."""

import os
import re
import select
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

from .support import Failure

CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "weft/guest-2"
MODULES = "virtio_pci 9pnet_virtio 9p virtio_net vfio_iommu_type1 vfio-pci uio_pci_generic".split()
MARK = "guest-status"

# It leaves the kernel's first root, under which systemd could make no mount namespace. A command
# that is written to /next takes the place of process 1, and the shell goes on beside it.
INIT = f"""#!/bin/busybox sh
/bin/busybox --install -s /bin
export PATH=/bin
if [ "$1" != moved ]; then
    mkdir /new && mount -t tmpfs -o mode=755 tmpfs /new && cp -a /bin /modules /init /new
    exec switch_root /new /init moved
fi
mkdir -p /proc /sys /dev /usr /work /tmp /etc /run /var
ln -s ../run /var/run
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t devtmpfs devtmpfs /dev
chmod 1777 /tmp
ln -s usr/lib usr/lib64 /
for module in /modules/*; do insmod $module; done
for folder in usr work; do mount -t 9p -o ro,cache=loose,msize=512000 $folder /$folder; done
mkfifo /next
(stty raw -echo; echo {MARK} 0; dd bs=4096 | sh) <>/dev/ttyS1 >&0 2>&0 &
exec $(cat /next) <>/dev/console >&0 2>&0
"""


def add_module(tree: Path, name: str, order: list[Path]) -> None:
    """Appends a module's file, after those that it depends on."""
    file = next(tree.rglob(re.sub("[-_]", "[-_]", name) + ".ko"))
    if file not in order:
        for needed in re.findall(rb"depends=([\w,-]*)\0", file.read_bytes())[0].split(b","):
            if needed:
                add_module(tree, needed.decode(), order)
        order.append(file)


def build(work: Path) -> None:
    depends = subprocess.check_output(["apt-cache", "depends", "linux-image-amd64"], text=True)
    image = re.findall(r"Depends: (linux-image-\S+)", depends)[0]
    subprocess.run(["apt-get", "-qq", "download", image, "busybox-static"], cwd=work, check=True)
    tree, root = work / "tree", work / "root"
    for package in work.glob("*.deb"):
        subprocess.run(["dpkg", "-x", package, tree], check=True)
    order: list[Path] = []
    for name in MODULES:
        add_module(tree, name, order)
    for folder in root / "bin", root / "modules", CACHE:
        folder.mkdir(parents=True, exist_ok=True)
    for index, file in enumerate(order):
        shutil.copy(file, root / f"modules/{index:02}-{file.name}")
    shutil.copy(tree / "bin/busybox", root / "bin")
    (root / "init").write_text(INIT)
    (root / "init").chmod(0o755)
    archive = "find . | bin/busybox cpio -o -H newc -R 0:0"
    (CACHE / "initramfs").write_bytes(subprocess.check_output(archive, shell=True, cwd=root))
    shutil.copy(next(tree.glob("boot/vmlinuz-*")), CACHE / "vmlinuz")


class Guest:
    """It has an IOMMU, 256 MB of hugepages, and `work` as /work. `prefix` executes QEMU.

    The nth of `cards`, which are QEMU's devices, is attached to tap<n> and sits in PCI slot n + 5.
    """

    def __init__(self, prefix: Sequence[str], work: Path, cards: Sequence[str]) -> None:
        if not (CACHE / "vmlinuz").exists():
            with tempfile.TemporaryDirectory() as folder:
                build(Path(folder))
        kernel = "console=ttyS0 quiet panic=-1 mitigations=off cryptomgr.notests no_timer_check"
        words = f"""qemu-system-x86_64 -nodefaults -no-user-config -no-reboot -display none
            -machine q35,kernel-irqchip=split -accel tcg -cpu Westmere -m 1536
            -device intel-iommu,intremap=on -serial file:{work}/console -serial stdio
            -kernel {CACHE}/vmlinuz -initrd {CACHE}/initramfs""".split()
        words += ["-append", f"{kernel} intel_iommu=on iommu=pt hugepages=128"]
        for tag, path in ("usr", "/usr"), ("work", str(work)):
            share = f"local,path={path},mount_tag={tag},security_model=none,readonly=on"
            words += ["-virtfs", share]
        for n, card in enumerate(cards):
            words += ["-netdev", f"tap,id=net{n},ifname=tap{n},script=no,downscript=no"]
            words += ["-device", f"{card},netdev=net{n},addr={n + 5},romfile="]
        self.qemu = subprocess.Popen(
            [*prefix, *words], stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0
        )

    def __enter__(self) -> "Guest":
        return self

    def __exit__(self, *_: object) -> None:
        with self.qemu:
            self.qemu.kill()

    def answer(self, what: str = "booting") -> str:
        assert self.qemu.stdout
        text = ""
        while not (end := re.search(rf"{MARK} (\d+)\n", text)):
            ready = select.select([self.qemu.stdout], [], [], 600)[0]
            if not ready or not (more := self.qemu.stdout.read(65536)):
                raise Failure(f"the guest fell silent: {what}\n{text}")
            text += more.decode(errors="replace")
        if end[1] != "0":
            raise Failure(f"in the guest: {what}\n{text}")
        return text[: end.start()]

    def run(self, script: str) -> str:
        """Runs it in the guest's one shell, and fails unless its last command works."""
        assert self.qemu.stdin
        self.qemu.stdin.write(f"{script}\necho {MARK} $?\n".encode())
        return self.answer(script)

"""What only real daemons, users and file systems can show of cast and copy."""

import json
import os
import signal
import struct
import subprocess

import pytest
from rig import digest, wait_until, write_random

MB = 1_000_000
NOBODY = 65534
JOB_GROUP = 4242
ACL_TAGS = {"owner": 1, "user": 2, "group": 4, "mask": 16, "other": 32}

needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="acts as other users, which needs root")


def staged_bytes(node):
    return sum(file.stat().st_size for file in node.inbox.glob(".weft/**/*") if file.is_file())


def start_slow_cast(sender, receiver, source, rate="100mbit"):
    """Returns when 2 MB have been staged."""
    cast = sender.spawn("cast", source, "--rate", rate, "--json")
    wait_until(lambda: staged_bytes(receiver) >= 2 * MB, "data to arrive")
    return cast


def wait_until_idle(node):
    wait_until(lambda: not node.json("show", "casts")["casts"], "the cast to end", 30)


def can_read(inbox, path, groups=()):
    """As another user. It starts in the inbox, since the folders above are private."""
    who = ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}"]
    who += [f"--groups={groups[0]}"] if groups else ["--clear-groups"]
    return subprocess.run([*who, "cat", path], cwd=inbox, capture_output=True).returncode == 0


def set_default_acl(folder, **rights):
    rules = [struct.pack("<HHI", ACL_TAGS[tag], bits, NOBODY) for tag, bits in rights.items()]
    try:
        os.setxattr(folder, "system.posix_acl_default", struct.pack("<I", 2) + b"".join(rules))
    except OSError as refusal:
        pytest.skip(f"no ACLs here: {refusal}")


@pytest.fixture
def small_disk(cleanup, tmp_path):
    """A file system of 8 MiB. Ask for it before the cluster."""
    mount = subprocess.run(["mount", "-t", "tmpfs", "-o", "size=8m", "small", tmp_path])
    if mount.returncode != 0:
        pytest.skip("cannot mount a file system")
    cleanup.callback(subprocess.run, ["umount", "--lazy", tmp_path], check=True)
    return tmp_path


def add_node_with_inbox(cluster, path, settings=""):
    node = cluster.add(inbox=False, sections=f"[inbox]\npath = {path}\n{settings}")
    node.inbox = path
    return node


def test_ctrl_c_keeps_the_old_file_and_the_next_cast_resumes(cluster):
    n1, n2 = cluster.start(2)
    source = write_random(cluster.folder / "file", 20 * MB)
    (n2.inbox / "file").write_text("old")
    cast = start_slow_cast(n1, n2, source)
    cast.send_signal(signal.SIGINT)
    assert cast.wait(10) != 0
    wait_until_idle(n2)
    assert (n2.inbox / "file").read_text() == "old"
    assert n1.json("cast", source)["moved_bytes"] < 18.1 * MB
    assert digest(n2.inbox / "file") == digest(source)
    wait_until(lambda: not any(n2.inbox.glob(".weft/*")), "staging to be cleared")


def test_a_receiver_that_crashes_and_restarts_finishes_the_same_cast(cluster):
    n1, n2, n3 = cluster.start(3)
    source = write_random(cluster.folder / "file", 20 * MB)
    cast = start_slow_cast(n1, n2, source, "60mbit")
    n2.kill()
    assert not (n2.inbox / "file").exists()
    n2.start()
    result = json.loads(cast.communicate(timeout=60)[0])
    assert result["ok"]
    assert result["moved_bytes"] < 38.1 * MB
    assert digest(n2.inbox / "file") == digest(n3.inbox / "file") == digest(source)


def test_a_source_that_changes_fails_by_name(cluster):
    n1, n2 = cluster.start(2)
    source = write_random(cluster.folder / "weights", 40 * MB)
    cast = start_slow_cast(n1, n2, source)
    with source.open("r+b") as file:
        file.write(b"new")
    assert '"weights" changed' in json.loads(cast.communicate(timeout=30)[0])["error"]
    assert cast.returncode == 1
    assert not (n2.inbox / "weights").exists()


def test_a_full_disk_fails_that_receiver_alone(small_disk, cluster):
    cluster.add()
    add_node_with_inbox(cluster, small_disk)
    n1, n2, n3 = cluster.start(1)
    (small_disk / "file").write_text("old")

    source = write_random(cluster.folder / "file", 9 * MB)
    result = n1.json("cast", source, "--to", "n2", status=1)
    assert "no space left" in result["error"]
    assert result["moved_bytes"] == 0

    write_random(source, 8 * MB)
    cast = start_slow_cast(n1, n2, source, "50mbit")
    (small_disk / "intruder").write_bytes(bytes(MB))
    full, other = json.loads(cast.communicate(timeout=30)[0])["nodes"]
    assert "No space left" in full["error"]
    assert other["status"] == "ok"
    assert digest(n3.inbox / "file") == digest(source)
    assert (small_disk / "file").read_text() == "old"
    wait_until(lambda: not any(small_disk.glob(".weft/*")), "the room to be given back")


def test_two_casts_to_one_name_leave_one_whole_version(cluster):
    n1, n2, *receivers = cluster.start(4)
    versions = []
    for version in range(2):
        folder = cluster.folder / f"v{version}/model"
        for name in range(50):
            write_random(folder / str(name), 2000 if name else 2 * MB, seed=100 * version + name)
        versions.append({file.name: digest(file) for file in folder.iterdir()})
    for _ in range(5):
        casts = [
            sender.spawn("cast", cluster.folder / f"v{version}/model", "--to", "n3,n4")
            for version, sender in enumerate([n1, n2])
        ]
        assert [cast.wait(30) for cast in casts] == [0, 0]
        for node in receivers:
            assert {file.name: digest(file) for file in node.inbox.glob("model/*")} in versions


def test_a_pipe_longer_than_a_segment_arrives(cluster):
    n1, *receivers = cluster.start(3)
    source = write_random(cluster.folder / "image", 70 * MB)
    with subprocess.Popen(["cat", source], stdout=subprocess.PIPE) as cat:
        result = n1.json("cast", "-", "--as", "disk.img", stdin=cat.stdout)
    assert result["bytes"] == result["nodes"][0]["lacked_bytes"] == 70 * MB
    assert all(digest(node.inbox / "disk.img") == digest(source) for node in receivers)


def test_the_pace_is_not_blamed_on_a_link_that_has_room(cluster):
    n1, _ = cluster.start(2)
    source = write_random(cluster.folder / "file", 200 * MB)
    # An lcore's wait for a core that others hold is not seen, so a busy host may spoil a try.
    assert any(n1.json("copy", source, f"n2:{attempt}")["pace"] == "cpu" for attempt in range(3))
    producer = ["sh", "-c", f"sleep 1; head -c {2 * MB} /dev/zero"]
    with subprocess.Popen(producer, stdout=subprocess.PIPE) as slow:
        assert n1.json("cast", "-", "--as", "piped", stdin=slow.stdout)["pace"] == "source_disk"


def test_a_slow_link_sets_the_pace(testnet):
    cluster = testnet(3, "--rate", "100mbit")
    n1, _, _ = cluster.start(3)
    assert n1.json("cast", write_random(cluster.folder / "file", 5 * MB))["pace"] == "link"


def test_a_command_that_hangs_holds_up_no_other(cluster):
    n1, n2 = cluster.start(2)
    waiting = n1.spawn("cast", "-", "--as", "never", stdin=subprocess.PIPE)
    wait_until(lambda: n1.json("show", "casts")["casts"], "the cast to begin")
    waiting.send_signal(signal.SIGSTOP)
    n1.run("cast", write_random(cluster.folder / "file", MB))
    n1.stop()
    assert [path.name for path in n2.inbox.glob("[!.]*")] == ["file"]


@needs_root
def test_the_daemon_reads_nothing_that_the_user_cannot(cluster):
    n1, n2 = cluster.start(2)
    secret = write_random(cluster.folder / "secret", 100)
    secret.chmod(0o600)
    os.chown(secret, NOBODY, NOBODY)
    powerless = ["setpriv", "--bounding-set=-all", "--inh-caps=-all"]
    cast = subprocess.run([*powerless, *n1.command("cast", secret)], capture_output=True, text=True)
    assert cast.returncode == 1
    assert "Permission denied" in cast.stdout + cast.stderr
    assert not (n2.inbox / "secret").exists()


@needs_root
def test_a_refused_rename_leaves_whole_files_and_a_rerun_completes_them(cluster, cleanup):
    n1, n2 = cluster.start(2)
    model, there = cluster.folder / "model", n2.inbox / "model"
    for name, size in ("weights", 2 * MB), ("index", 100):
        write_random(model / name, size, seed=1)
        write_random(there / name, size, seed=2)
    old_index = digest(there / "index")
    if subprocess.run(["chattr", "+i", there / "index"]).returncode != 0:
        pytest.skip("cannot make a file immutable")
    cleanup.callback(subprocess.run, ["chattr", "-i", there / "index"])
    error = n1.json("cast", model, status=1)["error"]
    assert "only partly updated" in error
    assert "model/index" in error
    assert digest(there / "weights") == digest(model / "weights")
    assert digest(there / "index") == old_index
    subprocess.run(["chattr", "-i", there / "index"], check=True)
    n1.run("cast", model)
    assert digest(there / "index") == digest(model / "index")


@needs_root
def test_the_inboxs_group_can_read_what_its_mode_allows(cluster):
    cluster.add()
    inbox = cluster.folder / "shared"
    inbox.mkdir()
    os.chown(inbox, -1, JOB_GROUP)
    add_node_with_inbox(cluster, inbox, "mode = 0640")
    n1, _ = cluster.start()
    write_random(cluster.folder / "model/weights", MB).chmod(0o600)
    n1.run("cast", cluster.folder / "model", "--into", "new")
    assert can_read(inbox, "new/model/weights", [JOB_GROUP])
    assert not can_read(inbox, "new/model/weights")


@needs_root
def test_each_folders_default_acl_is_honoured(cluster):
    n1, n2 = cluster.start(2)
    model = cluster.folder / "model"
    write_random(model / "sub/weights", MB)
    for folder, rights in ("open", {"user": 5}), ("closed", {}):
        (n2.inbox / folder).mkdir()
        set_default_acl(n2.inbox / folder, owner=7, **rights, group=0, mask=5, other=0)
        n1.run("cast", model, "--into", folder)
        assert can_read(n2.inbox, f"{folder}/model/sub/weights") == (folder == "open")
        assert not n1.json("cast", model, "--into", folder)["changed"]


def cached_share(path):
    resident = subprocess.check_output(["fincore", "--bytes", "--noheadings", "-o", "RES", path])
    return int(resident) / path.stat().st_size


def test_the_page_cache_is_left_as_it_was(cluster, tmp_path):
    cold, warm = (write_random(tmp_path / name, 20 * MB) for name in ("cold", "warm"))
    with cold.open("rb") as file:
        os.fsync(file.fileno())
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    if cached_share(cold) > 0:
        pytest.skip("the temporary folder is not on a disk")
    cluster.add()
    add_node_with_inbox(cluster, tmp_path / "inbox")
    n1, n2 = cluster.start()
    n1.run("cast", cold, warm)
    assert cached_share(warm) == pytest.approx(1, abs=0.01)
    assert max(map(cached_share, [cold, n2.inbox / "cold", n2.inbox / "warm"])) < 0.1


@pytest.mark.slow
def test_a_dense_file_over_4_gib_takes_little_memory(cluster):
    n1, n2 = cluster.start(2)
    source, size = cluster.folder / "file", (4 << 30) + MB
    with source.open("wb") as file:
        os.posix_fallocate(file.fileno(), 0, size)
        for offset in range(0, size, MB):
            os.pwrite(file.fileno(), str(offset).encode(), offset)
    assert n1.json("cast", source, timeout=300)["moved_bytes"] == size
    subprocess.run(["cmp", source, n2.inbox / "file"], check=True)
    assert max(node.peak_resident_bytes() for node in cluster) < 256 * MB

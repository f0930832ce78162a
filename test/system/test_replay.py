"""`weft replay`: the recorded cases, others' captures, and captures that are damaged."""

import json
import os
import random
import shutil
import signal
import struct
import subprocess

import pytest
from limits import MIB, cost_of
from rig import ROOT, SHARED
from rig.cluster import WEFT

CASES = ROOT / "test/replay"
OTHERS = sorted((SHARED / "data/iwarp").glob("*.pcap"))
TCP_START = 34


def replay(*words, status=0):
    result = subprocess.run([WEFT, "replay", *words], capture_output=True, text=True, timeout=60)
    assert result.returncode == status, result.stderr
    return result


def read_capture(path):
    """Each frame of a little-endian pcap file with nanoseconds, as (seconds, fraction, bytes)."""
    data, frames, at = path.read_bytes(), [], 24
    while at < len(data):
        seconds, fraction, length, _ = struct.unpack_from("<4I", data, at)
        frames.append((seconds, fraction, data[at + 16 : at + 16 + length]))
        at += 16 + length
    return frames


def write_capture(path, frames):
    header = struct.pack("<IHH4I", 0xA1B23C4D, 2, 4, 0, 0, 262144, 1)
    records = (struct.pack("<4I", 0, 0, len(frame), len(frame)) + frame for frame in frames)
    path.write_bytes(header + b"".join(records))
    return path


@pytest.mark.parametrize("name", sorted(path.parent.name for path in CASES.glob("*/node.ini")))
def test_a_node_does_as_recorded(name, tmp_path):
    case, sent = CASES / name, tmp_path / "sent.pcap"
    result = replay(case / "input.pcap", "-c", case / "node.ini", "--out", sent, "--json")
    counters = {row["name"]: row["value"] for row in json.loads(result.stdout)["counters"]}
    advice = f"if the change is meant, run test/replay/record {name}"
    assert counters == json.loads((case / "counters.json").read_text()), advice
    assert read_capture(sent) == read_capture(case / "expected.pcap"), advice


def test_a_replayed_cast_delivers_its_file(tmp_path):
    case = CASES / "cast"
    replay(case / "input.pcap", "-c", case / "node.ini", "--inbox", tmp_path)
    assert (tmp_path / "numbers").read_text().split() == [str(n) for n in range(1, 13001)]


@pytest.mark.skipif(not OTHERS, reason="needs the captures in ../shared/data/iwarp")
def test_captures_of_other_implementations_give_tsharks_rows():
    for capture in OTHERS:
        assert replay(capture, "--tsv").stdout == capture.with_suffix(".tsv").read_text(), capture


def recorded_frames(name):
    """Both directions of a case, in order of time."""
    frames = read_capture(CASES / name / "input.pcap") + read_capture(CASES / name / "expected.pcap")
    return [frame for *_, frame in sorted(frames, key=lambda frame: frame[:2])]


def payload_start(frame):
    is_tcp = frame[12:14] == b"\x08\x00" and frame[23] == 6
    return TCP_START + (frame[TCP_START + 12] >> 4) * 4 if is_tcp else len(frame)


def piece(frame, begin, end):
    """The same TCP segment with only this part of its payload."""
    start = payload_start(frame)
    cut = bytearray(frame[:start] + frame[start + begin : start + end])
    (sequence,) = struct.unpack_from("!I", frame, TCP_START + 4)
    struct.pack_into("!H", cut, 16, len(cut) - 14)
    struct.pack_into("!I", cut, TCP_START + 4, (sequence + begin) % 2**32)
    return bytes(cut)


def rows_without_frames(capture):
    return [line.split("\t")[1:] for line in replay(capture, "--tsv").stdout.splitlines()]


@pytest.mark.parametrize("name", ["rping", "rping-markers"])
def test_recut_reordered_and_repeated_segments_give_the_same_rows(name, tmp_path):
    frames, generator = recorded_frames(name), random.Random(1)
    expected = rows_without_frames(write_capture(tmp_path / "plain.pcap", frames))
    assert len(expected) > 20
    mangled = []
    for frame in frames:
        length = len(frame) - payload_start(frame)
        cuts = sorted({0, length, *(generator.randint(0, length) for _ in range(3))})
        pieces = [piece(frame, *span) for span in zip(cuts, cuts[1:])] * 2 or [frame]
        mangled += generator.sample(pieces, len(pieces))
    tagged = [frame[:12] + b"\x81\x00\x00\x07" + frame[12:] for frame in mangled]
    assert rows_without_frames(write_capture(tmp_path / "mangled.pcap", tagged)) == expected


@pytest.mark.skipif(not shutil.which("editcap"), reason="needs editcap, which comes with tshark")
def test_pcapng_gives_the_same_rows(tmp_path):
    plain = write_capture(tmp_path / "plain.pcap", recorded_frames("rping"))
    subprocess.run(["editcap", "-F", "pcapng", plain, tmp_path / "next.pcapng"], check=True)
    assert replay(tmp_path / "next.pcapng").stdout == replay(plain).stdout


def test_a_broken_capture_gets_its_frame_and_the_cause(tmp_path):
    frames = recorded_frames("rping")
    full = next(index for index, frame in enumerate(frames) if len(frame) - payload_start(frame) > 1400)
    request = next(index for index, frame in enumerate(frames) if b"MPA ID Req" in frame)
    reply = next(index for index, frame in enumerate(frames) if b"MPA ID Rep" in frame)

    def flipped(index, offset):
        frame = bytearray(frames[index])
        frame[payload_start(frame) + offset] ^= 0x04
        return [*frames[:index], bytes(frame), *frames[index + 1 :]]

    for damaged, index, cause in [
        (flipped(full, 100), full, "MPA: bad CRC"),
        (flipped(request, 17), request, "the MPA Request has revision 6"),
        (flipped(reply, 0), reply, "the peer's first bytes are not an MPA Reply"),
        (frames[:full] + frames[full + 1 :], full, "the capture lacks bytes"),
    ]:
        capture = write_capture(tmp_path / "damaged.pcap", damaged)
        assert f"frame {index + 1}: connection 0: {cause}" in replay(capture, status=1).stderr
        assert cause in json.loads(replay(capture, "--json", status=1).stdout)["error"]


def test_a_segment_far_ahead_costs_only_its_own_bytes(tmp_path):
    frames = recorded_frames("rping")
    full = next(index for index, frame in enumerate(frames) if len(frame) - payload_start(frame) > 1400)
    ahead = bytearray(frames[full])
    (sequence,) = struct.unpack_from("!I", ahead, TCP_START + 4)
    struct.pack_into("!I", ahead, TCP_START + 4, (sequence + 900 * MIB) % 2**32)
    capture = write_capture(tmp_path / "ahead.pcap", [*frames[:full], bytes(ahead)])
    cost = cost_of([WEFT, "replay", capture], tmp_path, 128 * MIB)
    assert cost.status == 1
    assert f"frame {full + 1}: connection 0: the capture lacks bytes" in cost.said


def test_a_reader_that_has_gone_ends_the_listing_quietly(tmp_path):
    capture = write_capture(tmp_path / "rping.pcap", recorded_frames("rping"))
    gone, pipe = os.pipe()
    os.close(gone)
    with open(pipe, "wb") as out:
        words = [WEFT, "replay", capture]
        result = subprocess.run(words, stdout=out, stderr=subprocess.PIPE, timeout=60)
    assert (result.returncode, result.stderr) == (-signal.SIGPIPE, b"")


def test_bad_use_is_explained(tmp_path):
    case = CASES / "arp"
    assert "MPA Request" in replay(case / "input.pcap").stderr
    refusal = replay(case / "node.ini", status=1)
    assert "not a pcap" in refusal.stderr and not refusal.stdout
    assert "-c" in replay(case / "input.pcap", "--out", tmp_path / "out", status=2).stderr
    result = replay(tmp_path / "none", "-c", case / "node.ini", "--json", status=1)
    assert "No such file" in json.loads(result.stdout)["error"]

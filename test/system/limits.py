"""Tries a limit at its value, just past it and at a fraction of it, with capped memory."""

import os
import re
import subprocess
import tempfile
from collections.abc import Callable
from dataclasses import dataclass

import pytest
from rig.cluster import WEFT, WEFTD

MIB = 1 << 20
SCALE = 8  # a limit is compared with this fraction of itself
# What a cost may exceed its share by. Squared growth would exceed it by SCALE.
LEEWAY = 3
NOISE_SECONDS = 0.3
REFUSAL_SECONDS = 1
CPU_SECONDS_MAX = 300


@dataclass
class Cost:
    status: int
    said: str
    seconds: float  # of CPU
    memory: int


def capped(memory):
    return ["prlimit", f"--data={memory}"]


def cost_of(words, folder, memory):
    with tempfile.TemporaryFile("w+", errors="replace") as said:
        command = [*capped(memory), f"--cpu={CPU_SECONDS_MAX}", *map(str, words)]
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL, "stderr": said}
        process = subprocess.Popen(command, cwd=folder, **streams)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        said.seek(0)
        seconds = usage.ru_utime + usage.ru_stime
        return Cost(process.returncode, said.read(2000), seconds, usage.ru_maxrss << 10)


@dataclass
class Limit:
    most: int
    command: Callable  # of the site and a size
    cause: str  # a pattern for the refusal
    step: int = 1  # to the next size that can be typed
    power: int = 1  # the job itself grows with this power of the size
    memory: int = 512 * MIB
    refusal_seconds: float = REFUSAL_SECONDS
    accepted: str = ""  # a pattern for a later failure, which shows that the size was taken

    def check(self, site):
        sizes = self.most // SCALE, self.most, self.most + self.step
        part, whole, past = (cost_of(self.command(site, n), site.folder, self.memory) for n in sizes)
        print(part, whole, past, sep="\n")
        for cost in part, whole:
            assert re.search(self.accepted, cost.said) if self.accepted else cost.status == 0
        assert whole.seconds <= LEEWAY * SCALE**self.power * part.seconds + NOISE_SECONDS
        assert whole.memory <= LEEWAY * SCALE**self.power * part.memory
        assert past.status in (1, 2)
        assert re.search(self.cause, past.said)
        assert past.seconds <= self.refusal_seconds


class Limits(list):
    """The parameters of a test. As a decorator, it adds the limit that a command has."""

    def __call__(self, most, cause, slow=False, **options):
        def add(command):
            entry = Limit(most, command, cause, **options)
            marks = [pytest.mark.slow] if slow else []
            self.append(pytest.param(entry, id=command.__name__, marks=marks))
            return command

        return add


class Site:
    """Where a command runs."""

    def __init__(self, cluster):
        self.folder = cluster.folder

    def write(self, name, text):
        (self.folder / name).write_text(text)
        return name

    def pipeline(self, node="", sections="", ports=1):
        devices = "".join(f"[port p{i}]\ndevice = net_null{i}\n" for i in range(ports))
        return f"[node]\nkey = cluster.key\n{node}\n{devices}{sections}\n"

    def check(self, *arguments, **keys):
        return [WEFTD, "--check", "-c", self.write("node.ini", self.pipeline(*arguments, **keys))]

    def lab(self, commands, topology="switch:2"):
        return [WEFT, "lab", topology, "-e", commands]

    def topology(self, text):
        return [WEFT, "plan", "multicast", self.write("cables", text)]

    def file(self, size=1, name="file"):
        (self.folder / name).touch()
        os.truncate(self.folder / name, size)
        return name


def padded(text, size):
    lines, rest = divmod(size - len(text), 100)
    return text + ("#" * 99 + "\n") * lines + "\n" * rest

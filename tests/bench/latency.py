"""How soon the gate closes, how soon a stop ends, and in how much memory. See docs/figures.md."""
import os
import platform
import random
import statistics
import subprocess
import sys
import time
from pathlib import Path

from harness import services
from harness.agent import EBBTIDE
from harness.clients import Client, answers, is_refused
from harness.patience import PATIENCE
from harness.sandbox import Sandbox, missing_rights

ROUNDS = 20
TARGETS = {
    "launch to closed gate, ms": 150,
    "last response to exit, ms": 250,
    "peak resident, MB": 16,
    "resident while waiting, MB": 16,
}


def memory_mb(pid, field):
    line, = (line for line in Path(f"/proc/{pid}/status").read_text().splitlines() if line.startswith(field))
    return int(line.split()[1]) * 1024 / 1e6


def one_stop(server, jitter):
    """30 idle keep-alive connections and 10 slow requests, all older than the agent."""
    with Sandbox() as box:
        services.start(box, server(box))
        idle = [Client().get() for _ in range(30)]
        slow = services.hold(box, 10)

        launched = time.monotonic()
        with subprocess.Popen([EBBTIDE, "stop", "--cgroup", box.target.path, "--settle", "100ms", "--quiet",
                               "--timeout", str(PATIENCE)], env=box.environment) as stop:
            while not is_refused():
                assert time.monotonic() < launched + PATIENCE, "the gate never closed"
                time.sleep(0.002)
            gated = time.monotonic()

            # So that the last response falls anywhere between two looks.
            time.sleep(0.2 + jitter.random() / 10)
            memory = memory_mb(stop.pid, "VmHWM"), memory_mb(stop.pid, "VmRSS")
            services.release(box)
            assert answers(slow) == [b"done"] * len(slow)
            answered = time.monotonic()
        ended = time.monotonic()

        assert stop.returncode == 0 and box.target.is_empty() and idle
        return (gated - launched) * 1e3, (ended - answered) * 1e3, *memory


if reason := missing_rights():
    sys.exit(f"The benchmark {reason}.")
print(f"Linux {platform.release()}, {os.cpu_count()} cores, {ROUNDS} stops of each server\n")
print("| Measure | Server | Median | Range | Target | Missed |\n|---|---|---|---|---|---|")

servers = (services.nginx, services.gunicorn, services.node)
jitter = random.Random(1)
rounds = [[one_stop(server, jitter) for server in servers] for _ in range(ROUNDS)]
for column, (measure, target) in enumerate(TARGETS.items()):
    for index, server in enumerate(servers):
        values = [stops[index][column] for stops in rounds]
        print(f"| {measure} | {server.__name__} | {statistics.median(values):.1f} | {min(values):.1f} to "
              f"{max(values):.1f} | under {target} | {sum(value >= target for value in values)} |")

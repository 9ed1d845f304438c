"""How soon the gate closes, how soon a stop ends, and in how much memory. See docs/figures.md."""
import random
import statistics
import subprocess
import sys
import time
from pathlib import Path

from bench.table import ROUNDS, quartiles, start_report
from harness import services
from harness.agent import EBBTIDE, Agent
from harness.clients import Client, answers, is_refused
from harness.patience import PATIENCE
from harness.pods import HOOK_PORT, Node
from harness.sandbox import Sandbox

TARGETS = {
    "launch to closed gate, ms": None,
    "last response to signal, ms": 250,
    "last response to exit, ms": 250,
    "peak resident, MB": 16,
    "resident while waiting, MB": 16,
}
RESIDENT_RATIO_TARGET = 1 / 8
OTHER_SERVICES = 110

# The probe's step, as a share of the time so far. It is as exact for 5 ms as for 100, and loads neither much.
PROBE_STEP = 0.02


def memory_mb(pid, field):
    line, = (line for line in Path(f"/proc/{pid}/status").read_text().splitlines() if line.startswith(field))
    return int(line.split()[1]) * 1024 / 1e6


def await_closed_gate(launched):
    while not is_refused():
        elapsed = time.monotonic() - launched
        assert elapsed < PATIENCE, "the gate never closed"
        time.sleep(elapsed * PROBE_STEP)
    return time.monotonic()


def one_stop(server, jitter, program=EBBTIDE):
    """30 idle keep-alive connections and 10 slow requests, all older than the agent."""
    with Sandbox() as box:
        services.start(box, server(box))
        idle = [Client().get() for _ in range(30)]
        slow = services.hold(box, 10)

        launched = time.monotonic()
        with subprocess.Popen([program, "stop", "--cgroup", box.target.path, "--settle", "100ms",
                               "--timeout", str(PATIENCE)], env=box.environment, text=True,
                              stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as stop:
            gated = await_closed_gate(launched)

            # So that the last response falls anywhere between two samples.
            time.sleep(0.2 + jitter.random() / 10)
            memory = memory_mb(stop.pid, "VmHWM"), memory_mb(stop.pid, "VmRSS")
            services.release(box)
            assert answers(slow) == [b"done"] * len(slow)
            answered = time.monotonic()
            assert any("sent SIGTERM" in line for line in stop.stderr)
            signalled = time.monotonic()
            stop.wait()
        ended = time.monotonic()

        assert stop.returncode == 0 and box.target.is_empty() and idle
        return (gated - launched) * 1e3, (signalled - answered) * 1e3, (ended - answered) * 1e3, *memory


def closed_gate_ms(box, environment):
    """The stop is called off once it is under way, so that the next finds the same service."""
    launched = time.monotonic()
    with subprocess.Popen([EBBTIDE, "stop", "--cgroup", box.target.path], env=box.environment | environment,
                          text=True, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as stop:
        gated = await_closed_gate(launched)
        assert any("draining" in line for line in stop.stderr)
        stop.terminate()
        stop.communicate()
    assert stop.returncode == 4
    time.sleep(0.1)
    return (gated - launched) * 1e3


def start_resident(box, port, *watched):
    """Returns the environment of its callers. Those of another state directory do not find it."""
    environment = {"EBBTIDE_STATE_DIR": str(box.dir / f"state-{port}")}
    Agent(box, "serve", "--listen", f"127.0.0.1:{port}", *watched, env=environment,
          cgroup=box.tree.child(f"agents/{port}")).says("serving /metrics")
    return environment


def gates_in_turns(server):
    """Returns the times of cold stops, and those of each kind of resident agent. The connections are as above."""
    with Sandbox() as box:
        node = Node(box).give_addresses()
        box.target = box.tree.child("kubepods.slice/shop.service")
        for _ in range(OTHER_SERVICES):
            node.pod("systemd").start_server()
        services.start(box, server(box))
        residents = {
            "resident": start_resident(box, HOOK_PORT, "--cgroup", box.target.path),
            f"resident beside {OTHER_SERVICES} services":
                start_resident(box, HOOK_PORT + 1, "--under", box.target.path.parent),
        }
        for _ in range(30):
            box.enter_context(Client().get().socket)
        services.hold(box, 10)
        # The agents take their first samples.
        time.sleep(1)
        cold, *others = zip(*([closed_gate_ms(box, each) for each in ({}, *residents.values())] for _ in range(ROUNDS)))
        return cold, dict(zip(residents, others))


def compare_gates(servers):
    """Returns the figures that missed their target."""
    missed = []
    print("\n| Launch to closed gate | Server | ms (quartiles) | Over cold | Target |\n|---|---|---|---|---|")
    for server in servers:
        cold, residents = gates_in_turns(server)
        print(f"| cold | {server.__name__} | {quartiles(cold)} | | |")
        for kind, times in residents.items():
            ratios = [resident_ms / cold_ms for resident_ms, cold_ms in zip(times, cold)]
            print(f"| {kind} | {server.__name__} | {quartiles(times)} | {quartiles(ratios)} | "
                  f"{RESIDENT_RATIO_TARGET} |", flush=True)
            if statistics.median(ratios) > RESIDENT_RATIO_TARGET:
                missed.append(f"launch to closed gate, {kind} ({server.__name__})")
    return missed


def plain_exit_ms(server):
    """The server's own part of a stop: the same moment, with no ebbtide."""
    with Sandbox() as box:
        process = services.start(box, server(box))
        slow = services.hold(box, 10)
        services.release(box)
        assert answers(slow) == [b"done"] * len(slow)
        time.sleep(0.1)
        signalled = time.monotonic()
        process.terminate()
        process.wait()
        return (time.monotonic() - signalled) * 1e3


def print_row(measure, server, values, target=None):
    verdict = f"under {target} | {sum(value >= target for value in values)}" if target else " | "
    print(f"| {measure} | {server.__name__} | {statistics.median(values):.1f} | "
          f"{min(values):.1f} to {max(values):.1f} | {verdict} |", flush=True)


def main():
    start_report(f"{ROUNDS} stops of each server")
    print("| Measure | Server | Median | Range | Target | Missed |\n|---|---|---|---|---|---|")

    servers = (services.nginx, services.gunicorn, services.node)
    jitter = random.Random(1)
    rounds = [[one_stop(server, jitter) for server in servers] for _ in range(ROUNDS)]
    plain_exits = [[plain_exit_ms(server) for _ in range(ROUNDS)] for server in servers]
    missed = []
    for column, (measure, target) in enumerate(TARGETS.items()):
        for index, server in enumerate(servers):
            values = [stops[index][column] for stops in rounds]
            print_row(measure, server, values, target)
            # No stop can be quicker than the server's own exit. The row shows the miss all the same.
            is_out_of_reach = "exit" in measure and statistics.median(plain_exits[index]) >= target
            if target and statistics.median(values) >= target and not is_out_of_reach:
                missed.append(f"{measure} ({server.__name__})")
    for server, values in zip(servers, plain_exits):
        print_row("plain SIGTERM to exit, ms", server, values)
    missed += compare_gates(servers)
    sys.exit(f"The median missed its target: {'; '.join(missed)}" if missed else 0)


if __name__ == "__main__":
    main()

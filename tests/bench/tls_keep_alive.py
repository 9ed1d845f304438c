"""Failed requests and time to stop with --tls announce, under 32 busy keep-alive clients. See docs/figures.md."""
import collections
import concurrent.futures
import os
import random
import subprocess
import sys
import time

from bench.table import ROUNDS, spread, start_report
from harness import tls_clients, tls_servers
from harness.agent import Agent
from harness.patience import PATIENCE
from harness.sandbox import Sandbox

CASES = [(name, protocol) for protocol, names in tls_servers.FIVE.items() for name in names]
SIGTERMS = min(ROUNDS, 3)
# The servers and their clients mostly sleep, so a core has time for one of each.
SIDE_BY_SIDE = int(os.environ.get("SIDE_BY_SIDE", os.cpu_count()))
BODY_BYTES = 2000

Drain = collections.namedtuple("Drain", "requests failed unanswered is_drained ms")


def under_load(box, name, protocol, seed):
    process = tls_servers.start(box, name, protocol, stderr=subprocess.DEVNULL)
    load = tls_clients.Load(box, protocol, size=BODY_BYTES, seed=seed)
    time.sleep(0.2 + random.Random(seed).random() / 5)
    return process, load


def one_drain(name, protocol, seed):
    with Sandbox() as box:
        _, load = under_load(box, name, protocol, seed)
        launched = time.monotonic()
        stop = Agent(box, "stop", "--cgroup", box.target.path, "--tls", "announce", "--timeout", str(PATIENCE),
                     "--json")
        stop.process.wait()
        ms, outcome = (time.monotonic() - launched) * 1e3, load.ended()
        is_drained = stop.process.returncode == 0 and not stop.json["timed_out"]
        if outcome.failed or not is_drained:
            print(f"{name}, {protocol}, seed {seed}: {set(outcome.errors)}\n{stop.stderr}", file=sys.stderr)
        return Drain(len(outcome.answered), len(outcome.failed), len(tls_clients.executed(box) - outcome.answered),
                     is_drained, ms)


def one_sigterm(name, protocol, seed):
    """A server that goes on serving its open connections is killed when a drain would have timed out."""
    with Sandbox() as box:
        process, load = under_load(box, name, protocol, seed)
        signalled = time.monotonic()
        process.terminate()
        try:
            process.wait(PATIENCE)
        except subprocess.TimeoutExpired:
            (box.target.path / "cgroup.kill").write_text("1")
        return (time.monotonic() - signalled) * 1e3, len(load.ended().failed)


def main():
    start_report(f"{ROUNDS} drains of each server, {SIDE_BY_SIDE} at a time")
    print("| Server | Protocol | Requests | Failed | Run, not answered | Drained | ms to the exit "
          "| Plain SIGTERM: ms to exit | Failed |\n" + "|---" * 9 + "|")
    missed = []
    with concurrent.futures.ProcessPoolExecutor(SIDE_BY_SIDE) as pool:
        runs = {case: [[pool.submit(stop, *case, seed) for seed in range(count)]
                       for stop, count in ((one_drain, ROUNDS), (one_sigterm, SIGTERMS))] for case in CASES}
        for (name, protocol), (drains, sigterms) in runs.items():
            seen = Drain(*zip(*(drain.result() for drain in drains)))
            own_exits, failures = zip(*(sigterm.result() for sigterm in sigterms))
            print(f"| {name} | {protocol} | {sum(seen.requests)} | {sum(seen.failed)} | {sum(seen.unanswered)} "
                  f"| {sum(seen.is_drained)} | {spread(seen.ms)} | {spread(own_exits)} | {spread(failures)} |",
                  flush=True)
            if any(seen.failed) or any(seen.unanswered) or not all(seen.is_drained):
                missed.append(f"{name} ({protocol})")
    sys.exit(f"A request failed, or a stop did not end as drained: {', '.join(missed)}" if missed else 0)


if __name__ == "__main__":
    main()

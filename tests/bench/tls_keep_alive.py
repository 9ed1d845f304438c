"""Failed requests and time to stop with --tls announce, under 32 busy keep-alive clients. See docs/figures.md."""
import collections
import concurrent.futures
import random
import subprocess
import sys
import time

from bench.table import ROUNDS, spread, start_report
from harness import bpf, tls_clients, tls_servers
from harness.agent import Agent
from harness.patience import PATIENCE
from harness.sandbox import Sandbox

CLIENTS, WORK_MS, BODY_BYTES = 32, 100, 2000
SIGTERMS = min(ROUNDS, 3)

Drain = collections.namedtuple("Drain", "requests failed unanswered is_drained ms")


def run_drain(box, *command):
    """Returns whether it ended as drained, and after how many milliseconds."""
    launched = time.monotonic()
    agent = Agent(box, *command, "--cgroup", box.target.path, "--tls", "announce", "--timeout", str(PATIENCE), "--json")
    is_drained = agent.process.wait() == 0 and not agent.json["timed_out"]
    if not is_drained:
        print(agent.stderr, file=sys.stderr)
    return is_drained, (time.monotonic() - launched) * 1e3


def account(box, outcome, seed, is_drained, ms):
    if outcome.errors:
        print(f"Seed {seed}: {len(outcome.errors)} errors, such as {outcome.errors[0]}", file=sys.stderr)
    executed = {each for each in tls_clients.executed(box) if each.startswith(f"{seed}-")}
    return Drain(len(outcome.answered), len(outcome.failed), len(executed - outcome.answered), is_drained, ms)


def under_load(box, name, protocol, seed):
    process = tls_servers.start(box, name, protocol, stderr=subprocess.DEVNULL)
    load = tls_clients.Load(box, protocol, CLIENTS, WORK_MS, BODY_BYTES, seed=seed)
    time.sleep(0.2 + random.Random(seed).random() / 5)
    return process, load


def one_stop(name, protocol, seed):
    with Sandbox() as box:
        _, load = under_load(box, name, protocol, seed)
        ending = run_drain(box, "stop")
        return account(box, load.ended(), seed, *ending)


def one_sigterm(name, protocol, seed):
    """A server that goes on serving its open connections is killed when a drain would have timed out."""
    with Sandbox() as box:
        process, load = under_load(box, name, protocol, seed)
        process.terminate()
        try:
            process.wait(PATIENCE)
        except subprocess.TimeoutExpired:
            (box.target.path / "cgroup.kill").write_text("1")
        return len(load.ended().failed)


def stop_each(protocols):
    """The servers and their clients mostly sleep, so each core has time for one stop."""
    with concurrent.futures.ProcessPoolExecutor() as pool:
        runs = {(name, protocol): [[pool.submit(stop, name, protocol, seed) for seed in range(count)]
                                   for stop, count in ((one_stop, ROUNDS), (one_sigterm, SIGTERMS))]
                for protocol in protocols for name in tls_servers.FIVE[protocol]}
        for case, both in runs.items():
            yield case, *([run.result() for run in each] for each in both)


def main(protocols):
    writer = "BPF" if bpf.may_write_to_processes() else "the tracer"
    start_report(f"{ROUNDS} drains of each server, with the edits written by {writer}")
    print("| Server | Protocol | Requests | Failed | Run, not answered | Drained | ms to the end | Failed on SIGTERM |")
    print("|---" * 8 + "|")
    missed = []
    for (name, protocol), drains, failures in stop_each(protocols):
        seen = Drain(*zip(*drains))
        print(f"| {name} | {protocol} | {sum(seen.requests)} | {sum(seen.failed)} | {sum(seen.unanswered)} "
              f"| {sum(seen.is_drained)} | {spread(seen.ms)} | {spread(failures)} |", flush=True)
        if any(seen.failed) or any(seen.unanswered) or not all(seen.is_drained):
            missed.append(f"{name} ({protocol})")
    sys.exit(f"A request failed, or a drain did not end as drained: {', '.join(missed)}" if missed else 0)


if __name__ == "__main__":
    main(sys.argv[1:] or tls_servers.FIVE)

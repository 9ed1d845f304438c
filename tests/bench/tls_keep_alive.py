"""
Failed requests and time to stop with --tls announce, under 32 busy keep-alive clients. See docs/figures.md.
If this kernel refuses to write to processes, as under lockdown, the drains run in a guest for each protocol.
"""
import collections
import concurrent.futures
import os
import random
import subprocess
import sys
import time

from bench.table import ROUNDS, spread, start_report
from harness import bpf, tls_clients, tls_servers
from harness.agent import BUILD, Agent
from harness.patience import IN_GUEST, IS_EMULATED, PATIENCE
from harness.sandbox import Sandbox

CLIENTS, BODY_BYTES = 32, 2000
# An emulated CPU serves only a few dozen requests a second.
WORK_MS = 5000 if IS_EMULATED else 100
SIGTERMS = min(ROUNDS, 3)
GUEST_KERNELS = {tls_clients.HTTP1: "6.1", tls_clients.HTTP2: "6.12"}

Drain = collections.namedtuple("Drain", "requests failed unanswered is_drained ms")


def start_load(box, protocol, seed, **how):
    return tls_clients.Load(box, protocol, CLIENTS, WORK_MS, BODY_BYTES, seed=seed, **how)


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
    load = start_load(box, protocol, seed)
    time.sleep(0.2 + random.Random(seed).random() / 5)
    return process, load


def one_stop(name, protocol, seed):
    with Sandbox() as box:
        _, load = under_load(box, name, protocol, seed)
        ending = run_drain(box, "stop")
        return account(box, load.ended(), seed, *ending)


def failures_on_sigterm(box, processes, loads):
    """A server that goes on serving its open connections is killed when a drain would have timed out."""
    for process in processes:
        process.terminate()
    try:
        for process in processes:
            process.wait(PATIENCE)
    except subprocess.TimeoutExpired:
        (box.target.path / "cgroup.kill").write_text("1")
    return [len(load.ended().failed) for load in loads]


def one_sigterm(name, protocol, seed):
    with Sandbox() as box:
        process, load = under_load(box, name, protocol, seed)
        return failures_on_sigterm(box, [process], [load])[0]


def stop_each(protocols):
    """The servers and their clients mostly sleep, so each core has time for one stop."""
    with concurrent.futures.ProcessPoolExecutor() as pool:
        runs = {(name, protocol): [[pool.submit(stop, name, protocol, seed) for seed in range(count)]
                                   for stop, count in ((one_stop, ROUNDS), (one_sigterm, SIGTERMS))]
                for protocol in protocols for name in tls_servers.FIVE[protocol]}
        for case, both in runs.items():
            yield case, *([run.result() for run in each] for each in both)


def drain_together(protocol):
    """
    An emulated guest takes many seconds to start a server or the agent. So one `wait` behind a closed gate drains
    all five, and they run on. It counts as drained only if every client has left, and leaves a signal nothing to cut.
    """
    with Sandbox() as box, concurrent.futures.ThreadPoolExecutor(5) as pool:
        processes, addresses = tls_servers.start_five(box)
        drains = {case: [] for case in addresses if case[1] == protocol}

        def start_loads(number):
            seeds = range(number * len(drains), (number + 1) * len(drains))
            return seeds, list(pool.map(lambda case, seed: start_load(box, protocol, seed, address=addresses[case]),
                                        drains, seeds))

        for seeds, loads in map(start_loads, range(ROUNDS)):
            is_drained, ms = run_drain(box, "wait", "--gate", "refuse")
            for seen, seed, outcome in zip(drains.values(), seeds, [load.stop() for load in loads]):
                seen.append(account(box, outcome, seed, is_drained and outcome.refused == CLIENTS, ms))
        failures = failures_on_sigterm(box, processes, start_loads(ROUNDS)[1])
    return [(case, seen, [failed]) for (case, seen), failed in zip(drains.items(), failures)]


def run_in_guests():
    guests = [subprocess.Popen([BUILD.parent / "vmtest/boot.sh", kernel, "env", f"ROUNDS={ROUNDS}",
                                f"PYTHONPATH={BUILD.parent}/tests", sys.executable, __file__, protocol],
                               env=os.environ | {"GUEST_NAME": "tls-keep-alive", "GUEST_TIMEOUT": "14400"},
                               stdout=subprocess.PIPE, text=True) for protocol, kernel in GUEST_KERNELS.items()]
    for guest in guests:
        print(guest.communicate()[0], end="", flush=True)
    return max(guest.returncode for guest in guests)


def main(protocols):
    if not IN_GUEST and not bpf.may_write_to_processes():
        start_report("refuses to write to processes, so the drains run in guests")
        sys.exit(run_in_guests())
    start_report(f"{ROUNDS} drains of each server{', emulated' * IS_EMULATED}")
    print("| Server | Protocol | Requests | Failed | Run, not answered | Drained | ms to the end | Failed on SIGTERM |")
    print("|---" * 8 + "|")
    rows = (row for each in protocols for row in drain_together(each)) if IS_EMULATED else stop_each(protocols)
    missed = []
    for (name, protocol), drains, failures in rows:
        seen = Drain(*zip(*drains))
        print(f"| {name} | {protocol} | {sum(seen.requests)} | {sum(seen.failed)} | {sum(seen.unanswered)} "
              f"| {sum(seen.is_drained)} | {spread(seen.ms)} | {spread(failures)} |", flush=True)
        if any(seen.failed) or any(seen.unanswered) or not all(seen.is_drained):
            missed.append(f"{name} ({protocol})")
    sys.exit(f"A request failed, or a drain did not end as drained: {', '.join(missed)}" if missed else 0)


if __name__ == "__main__":
    main(sys.argv[1:] or tls_servers.FIVE)

"""The other benchmarks' figures for this build and for the binary in $BASELINE, taken in turns. See docs/figures.md."""
import os
import random
import statistics
import sys
from pathlib import Path

from bench import jobs, keep_alive, latency, overhead, scale, twins
from bench.table import ROUNDS, start_report
from harness import services
from harness.agent import EBBTIDE
from harness.clients import LOCAL, Client
from harness.pods import Node
from harness.sandbox import Sandbox

FEW = max(ROUNDS // 4, 2)
SCALE_FIGURES = ("launch to draining, ms", "last response to signal, ms", "% of a core", "peak resident, MB", "BPF, MB")


def cell(values):
    low, median, high = statistics.quantiles(values, method="inclusive")
    return f"{median:.4g} ({low:.4g} to {high:.4g})"


def is_worse(before, after):
    """Lower is better. The noise is the wider of the two interquartile ranges, and at least 2%."""
    noise = max(high - low for low, _, high in (statistics.quantiles(each, method="inclusive")
                                                for each in (before, after)))
    return statistics.median(after) - statistics.median(before) > max(noise, 0.02 * abs(statistics.median(before)))


def compare(setting, count, measure):
    """`measure` takes a program and a round, and returns figures by name. The two programs take turns to go first."""
    programs = [Path(os.environ["BASELINE"]).resolve(), EBBTIDE]
    samples, worse = ([], []), []
    for number in range(count):
        for side in (number % 2, 1 - number % 2):
            samples[side].append(measure(programs[side], number))
    for figure in samples[0][0]:
        before, after = ([sample[figure] for sample in side] for side in samples)
        worse += [f"{setting}: {figure}"] * is_worse(before, after)
        print(f"| {setting} | {figure} | {cell(before)} | {cell(after)} | {'WORSE' * is_worse(before, after)} |",
              flush=True)
    return worse


def compare_overhead():
    def measure(program, _):
        box.program = program
        (during, plain), = overhead.sandwiches(box, overhead.ebbtide, lambda: overhead.costs(load), 1)
        return {"CPU, times unwatched": overhead.ratio(during, plain)}

    worse = []
    with twins.twins_on_one_core(twins.Nginx) as box:
        for name, how in overhead.LOADS.items():
            with twins.Wrk(box, twins.Nginx, LOCAL, (box.target, box.client), *how) as load:
                worse += compare(name, 2 * ROUNDS, measure)
    return worse


def slow_requests(program, number):
    return dict(zip(latency.TARGETS, latency.one_stop(services.nginx, random.Random(number), program)))


def busy_clients(program, number):
    seen = keep_alive.one_drain(services.go, number, program)
    return {"failed": seen["failed"] + seen["unanswered"], "extra ms to the signal": seen["signal"]}


def idle_server(program, _):
    def start(box):
        services.start(box, services.nginx(box))
        box.enter_context(Client().get().socket)

    return {"launch to exit, ms": jobs.idle_stop_ms(start, 5, program)}


def at_scale(setting, size):
    def measure(program, _):
        is_exact, *figures = scale.one_stop(setting, size, program)
        assert is_exact
        return dict(zip(SCALE_FIGURES, figures))

    return measure


def many_pods(program, _):
    with Sandbox(program) as box:
        node = Node(box).give_addresses()
        pods = [node.pod("systemd") for _ in range(40)]
        for pod in pods:
            pod.start_server()
        node.serve()
        hooks = [pod.hook("") for pod in pods]
        return {"the longest drain, ms": max(hook.report()["elapsed_ms"] for hook in hooks)}


def main():
    if "BASELINE" not in os.environ:
        sys.exit("Set BASELINE to the path of the ebbtide binary to compare with.")
    start_report("medians and quartiles")
    scale.allow_many_descriptors()
    print("| Setting | Figure | Baseline | This build | |\n" + "|---" * 5 + "|")
    worse = compare_overhead()
    worse += compare("nginx with slow requests", ROUNDS, slow_requests)
    worse += compare("Go with 32 busy clients", ROUNDS, busy_clients)
    worse += compare("nginx, idle for 5 s", FEW, idle_server)
    for setting, size in ((scale.connections, 10_000), (scale.threads, 2000)):
        worse += compare(f"{size:,} {setting.__name__}", FEW, at_scale(setting, size))
    worse += compare("40 pods hooked at once", FEW, many_pods)
    sys.exit(f"Worse by more than the noise: {'; '.join(worse)}" if worse else 0)


if __name__ == "__main__":
    main()

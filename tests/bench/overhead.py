"""
What being watched costs a saturated server, and its neighbours. See docs/figures.md.
With ROWS=own it leaves out the neighbours and the rivals.
"""
import contextlib
import functools
import os
import signal
import statistics
import subprocess
import sys
import time

from bench.table import ROUNDS, median_bounds, quartiles, start_report, status_number
from bench.twins import TWIN, WINDOWS, Gunicorn, Nginx, Node, Wrk, ratios_to_twin, spent, twins_on_one_core
from harness import bpf, services
from harness.agent import BUILD
from harness.clients import LOCAL, PORT
from harness.patience import until

FRONT, NEIGHBOUR = ("127.0.0.1", PORT + 1), TWIN
# The options of wrk, and its path.
LOADS = {"keep-alive": ([], "/"), "a connection per request": (["-H", "Connection: close"], "/"),
         "1 MB bodies": ([], "/large")}
# The server, the load, the options of top, and the target.
OWN_ROWS = {
    "nginx, `--no-follow`": (Nginx, "keep-alive", ["--no-follow"], 1.01),
    "nginx, keep-alive": (Nginx, "keep-alive", [], 1.10),
    "nginx, a connection per request": (Nginx, "a connection per request", [], 1.12),
    "nginx, 1 MB bodies": (Nginx, "1 MB bodies", [], 1.03),
    "Node, keep-alive": (Node, "keep-alive", [], 1.02),
    "gunicorn, keep-alive": (Gunicorn, "keep-alive", [], 1.02),
}
NEIGHBOUR_TARGET = 1.01
WINDOW_SECONDS, WARM_UP_SECONDS = 0.15, 0.05
CROSSINGS, MANY, FEW = max(ROUNDS // 5, 1), 2 * ROUNDS, max(ROUNDS // 8, 2)


@contextlib.contextmanager
def beside(box, command, is_ready=lambda process: process.stdout.readline(), ending=signal.SIGTERM):
    process = box.spawn(command, box.helper, stdout=subprocess.PIPE)
    is_ready(process)
    assert process.poll() is None, command
    yield
    process.send_signal(ending)
    process.communicate()


def ebbtide(box, cgroup=None, options=()):
    def has_loaded_all(process):
        process.stdout.readline()
        until(lambda: status_number(process.pid, "Threads") == 1, "the last parser to be loaded")

    return beside(box, [box.program, "top", "--cgroup", (cgroup or box.target).path, *options], has_loaded_all)


def empty_programs(box, cgroup=None):
    """What the kernel takes to call a program for each packet."""
    return bpf.bystander(cgroup or box.target, bpf.ALLOW_MULTI)


def haproxy(box):
    command = services.lone_haproxy(box, FRONT, LOCAL)
    return beside(box, command, lambda process: services.await_listener(process, FRONT))


def bpftrace(box):
    ours = f"/cgroup == {box.target.path.stat().st_ino}/"
    script = (f"tracepoint:raw_syscalls:sys_enter {ours} {{ @call[tid] = nsecs; }} "
              f"tracepoint:raw_syscalls:sys_exit {ours} {{ delete(@call[tid]); }} "
              'interval:ms:200 /!@told/ { @told = 1; printf("attached\\n"); }')
    mounted = 'mount -t tracefs none /sys/kernel/tracing; exec bpftrace -q -B line -e "$0" 2>/dev/null'
    # bpftrace misses a SIGTERM that comes between two of its polls.
    return beside(box, ["unshare", "--mount", "sh", "-c", mounted, script], ending=signal.SIGKILL)


def costs(load, seconds=WINDOW_SECONDS):
    """CPU seconds a request, of each of the load's groups."""
    time.sleep(WARM_UP_SECONDS)
    (requests, *used), = spent([load], seconds)
    return [each / requests for each in used]


def sandwiches(box, condition, measure, count):
    """Each sample under the condition, with the mean of the unwatched ones on either side of it."""
    before = measure()
    for _ in range(count):
        with condition(box):
            during = measure()
        after = measure()
        yield during, [(one + other) / 2 for one, other in zip(before, after)]
        before = after


def ratio(sample, plain):
    """Over loopback, a packet's way in is charged to its sender. So all that is added counts, whoever bears it."""
    return 1 + (sum(sample) - sum(plain)) / plain[0]


def own_row(name, shows_floor):
    server, load, options, target = OWN_ROWS[name]
    with twins_on_one_core(server) as box:
        ours, plain = ratios_to_twin(box, server, LOADS[load], functools.partial(ebbtide, options=options), CROSSINGS)
        floor = ""
        if shows_floor and not options:
            floor = quartiles(ratios_to_twin(box, server, LOADS[load], empty_programs, 1)[0])
    print(f"| {name} | {plain * 1e6:.3g} | {target:.2f} | {quartiles(ours)} | {median_bounds(ours)} | {floor} |",
          flush=True)
    return [name] * (statistics.median(ours) > target)


def rival_row(box, name):
    """A tracepoint slows the twin too, so these are compared with the time before and after."""
    def costs_at(front):
        with Wrk(box, Nginx, LOCAL, (box.target, box.client, box.helper), *LOADS[name], front) as load:
            return costs(load, 0.5)

    with haproxy(box):
        proxied = [ratio(costs_at(FRONT), costs_at(LOCAL)) for _ in range(FEW)]
    with Wrk(box, Nginx, LOCAL, (box.target, box.client), *LOADS[name]) as load:
        traced = [ratio(*pair) for pair in sandwiches(box, bpftrace, lambda: costs(load), FEW)]
    print(f"| nginx, {name} | {quartiles(proxied)} | {quartiles(traced)} |", flush=True)


def syscall_seconds(box):
    return float(box.spawn([BUILD / "tests/e2e/programs/syscall_loop"], box.outside,
                           stdout=subprocess.PIPE).communicate()[0])


def neighbour_rows(box):
    """Both are measured for each start of the agent, which takes longer than they do."""
    def measure():
        with load.paused():
            call = syscall_seconds(box)
        return call, *costs(load)

    with Wrk(box, Nginx, NEIGHBOUR, (box.outside, box.client)) as load:
        ours, theirs = list(sandwiches(box, ebbtide, measure, MANY)), list(sandwiches(box, bpftrace, measure, FEW))
    missed = []
    for name, part in {"a request to another nginx": slice(1, 3), "a call in a syscall loop": slice(0, 1)}.items():
        watched, traced = ([ratio(during[part], plain[part]) for during, plain in each] for each in (ours, theirs))
        print(f"| {name} | {statistics.median(plain[part][0] for _, plain in ours) * 1e6:.3g} | {NEIGHBOUR_TARGET} "
              f"| {quartiles(watched)} | {median_bounds(watched)} | {quartiles(traced)} |", flush=True)
        missed += [name] * (statistics.median(watched) > NEIGHBOUR_TARGET)
    return missed


def heading(*columns):
    print("| " + " | ".join(columns) + " |\n" + "|---" * len(columns) + "|")


def main():
    has_all_rows = os.environ.get("ROWS") != "own"
    figures = "Unwatched, us", "Target", "ebbtide", "That median, at 95%"
    start_report(f"{CROSSINGS * WINDOWS} samples of a watched server, {MANY} of a neighbour, and {FEW} of a rival")
    heading("CPU for each request", *figures, "Empty programs")
    missed = [each for name in OWN_ROWS for each in own_row(name, has_all_rows)]
    if has_all_rows:
        with twins_on_one_core(Nginx) as box:
            print()
            heading("CPU of another cgroup", *figures, "bpftrace")
            missed += neighbour_rows(box)
            print()
            heading("CPU for each request", "HAProxy", "bpftrace")
            for name in LOADS:
                rival_row(box, name)
    sys.exit(f"The median missed its target: {'; '.join(missed)}" if missed else 0)


if __name__ == "__main__":
    main()

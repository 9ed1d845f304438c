"""What being watched costs a saturated nginx, and its neighbours. See docs/figures.md."""
import contextlib
import os
import random
import re
import statistics
import subprocess
import sys
import time

from bench.table import ROUNDS, quartiles, start_report
from harness import services
from harness.agent import BUILD, EBBTIDE
from harness.clients import LOCAL, PORT
from harness.sandbox import Sandbox

FRONT, NEIGHBOUR = ("127.0.0.1", PORT + 1), ("127.0.0.1", PORT + 2)
# The options of wrk, its path, and the target.
LOADS = {"keep-alive": ([], "/", 1.05), "a connection per request": (["-H", "Connection: close"], "/", 1.08),
         "1 MB bodies": ([], "/large", 1.03)}
NEIGHBOUR_TARGET = 1.01
ONLY = os.environ.get("ONLY", "")


@contextlib.contextmanager
def beside(box, command, is_ready=lambda process: process.stdout.readline()):
    process = box.spawn(command, box.helper, stdout=subprocess.PIPE)
    is_ready(process)
    assert process.poll() is None, command
    yield
    process.terminate()
    process.communicate()


@contextlib.contextmanager
def unwatched(box):
    yield LOCAL


@contextlib.contextmanager
def ebbtide(box):
    with beside(box, [EBBTIDE, "top", "--cgroup", box.target.path]):
        yield LOCAL


@contextlib.contextmanager
def haproxy(box):
    with beside(box, services.haproxy_in_front(box, FRONT, LOCAL), lambda each: services.await_listener(each, FRONT)):
        yield FRONT


@contextlib.contextmanager
def bpftrace(box):
    ours = f"/cgroup == {box.target.path.stat().st_ino}/"
    script = (f"tracepoint:raw_syscalls:sys_enter {ours} {{ @call[tid] = nsecs; }} "
              f"tracepoint:raw_syscalls:sys_exit {ours} {{ delete(@call[tid]); }} "
              'interval:ms:200 /!@told/ { @told = 1; printf("attached\\n"); }')
    mounted = 'mount -t tracefs none /sys/kernel/tracing; exec bpftrace -q -B line -e "$0"'
    with beside(box, ["unshare", "--mount", "sh", "-c", mounted, script]):
        yield LOCAL


def costs(box, server, address, options=(), path="/"):
    """CPU seconds a request: of the server, of the helper, and of the client."""
    groups = (server, box.helper, box.client)
    before = [group.cpu_seconds() for group in groups]
    said = box.spawn(["wrk", "-t1", "-c64", "-d1s", *options, f"http://{services.endpoint(address)}{path}"], box.client,
                     stdout=subprocess.PIPE, text=True).communicate()[0]
    assert "Non-2xx" not in said and "Socket errors" not in said, said
    requests = int(re.search(r"(\d+) requests in", said)[1])
    return [(group.cpu_seconds() - start) / requests for group, start in zip(groups, before)]


def syscall_seconds(box):
    return float(box.spawn([BUILD / "tests/e2e/programs/syscall_loop"], box.outside,
                           stdout=subprocess.PIPE).communicate()[0])


def one_sample(box, condition):
    with condition(box) as address:
        sample = {name: costs(box, box.target, address, options, path)
                  for name, (options, path, _) in LOADS.items() if ONLY in name}
        if condition is not haproxy and not ONLY:
            sample["another nginx"] = costs(box, box.outside, NEIGHBOUR)
            sample["a syscall loop"] = [syscall_seconds(box), 0, 0]
        return sample


def ratio(sample, plain):
    """Over loopback, a packet's way in is charged to its sender. So all that is added counts, whoever bears it."""
    return 1 + (sum(sample) - sum(plain)) / plain[0]


start_report(f"{ROUNDS} rounds")
os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
conditions = [unwatched, ebbtide] + ([] if ONLY else [haproxy, bpftrace])
with Sandbox() as box:
    box.helper, box.client = box.tree.child("helper"), box.tree.child("client")
    services.write_large(box, 1 << 20)
    for cgroup, address in ((box.outside, NEIGHBOUR), (box.target, LOCAL)):
        services.start(box, services.nginx(box, [services.endpoint(address)], "return 404;", 1), address, cgroup)
    rounds, chance = [], random.Random(1)
    for _ in range(ROUNDS):
        rounds.append({each: one_sample(box, each) for each in chance.sample(conditions, len(conditions))})
        time.sleep(0.1)

print(f"| CPU for each | Unwatched, us | Target | {' | '.join(each.__name__ for each in conditions[1:])} |")
print("|---" * (len(conditions) + 2) + "|")
missed = []
for name in rounds[0][unwatched]:
    target = LOADS[name][2] if name in LOADS else NEIGHBOUR_TARGET
    ratios = [[ratio(each[condition][name], each[unwatched][name]) for each in rounds if name in each[condition]]
              for condition in conditions[1:]]
    plain = statistics.median(each[unwatched][name][0] for each in rounds) * 1e6
    print(f"| {name} | {plain:.3g} | {target} | {' | '.join(quartiles(each) if each else '' for each in ratios)} |")
    if statistics.median(ratios[0]) > target:
        missed.append(name)
sys.exit(f"The median missed its target: {'; '.join(missed)}" if missed else 0)

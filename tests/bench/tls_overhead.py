"""What the probes in a TLS library cost a saturated server, and another that has the library. See docs/figures.md."""
import contextlib
import os
import re
import shutil
import statistics
import subprocess
import sys
import time
from pathlib import Path

from bench.overhead import NEIGHBOUR, NEIGHBOUR_TARGET, sandwiches
from bench.table import ROUNDS, median_bounds, quartiles, start_report
from harness import services, tls_servers
from harness.clients import LOCAL
from harness.patience import until
from harness.sandbox import Sandbox
from harness.tls_clients import HTTP1, Http1Client
from harness.tls_probes import probing_top
from harness.watchers import Top

# Most of what a probe costs is the CPU's traps, which take far longer in a virtual machine.
ADDED_US_TARGET = 100
MANY, FEW = 3 * ROUNDS, max(ROUNDS // 4, 2)
SAMPLE_SECONDS = 0.3


def nginx(box, address):
    """It has one worker, and never closes a connection."""
    listen = f"unix:{address}" if isinstance(address, str) else services.endpoint(address)
    secure = "ssl; ssl_protocols TLSv1.3; ssl_certificate both; ssl_certificate_key both"
    return services.nginx(box, [f"{listen} {secure}"], "stub_status;", workers=1)


class Saturated:
    """A server, and h2load asking it in HTTP/1.1 as fast as it can."""

    def __init__(self, box, name, address, cgroup, env=None):
        command = nginx(box, address) if name == "nginx" else tls_servers.go(box, HTTP1, address)
        tls_servers.await_server(box.spawn(command, cgroup, env, stderr=subprocess.DEVNULL), HTTP1, address)
        where = ["-B", f"unix:{address}", "https://test/"] if isinstance(address, str) else \
            [f"https://{services.endpoint(address)}/"]
        self._name, self._asker = name, Http1Client(address)
        self._groups = cgroup, box.tree.child(f"client-of-{cgroup.path.name}")
        self._load = box.spawn(["h2load", "--h1", "-c32", "-D1h", *where], self._groups[1], env,
                               stdout=subprocess.DEVNULL)
        until(lambda: self.read()[0] > 2000, "the load to warm up")

    def read(self):
        """The requests so far, and the CPU seconds of the server and of its client."""
        assert self._load.poll() is None, "h2load has ended"
        return tls_servers.books(self._name, self._asker)[1], *(group.cpu_seconds() for group in self._groups)


def costs(*loads):
    """For each, over the same time: the CPU seconds of a request in the server, and in its client."""
    before = [load.read() for load in loads]
    time.sleep(SAMPLE_SECONDS)
    spent = [[now - then for now, then in zip(load.read(), earlier)] for load, earlier in zip(loads, before)]
    return [seconds / requests for requests, *both in spent for seconds in both]


@contextlib.contextmanager
def at_rest(top):
    """The agent goes on loading parsers for a while, which would spoil the caches."""
    def rests():
        before = top.agent.cgroup.cpu_seconds()
        time.sleep(0.05)
        return top.agent.cgroup.cpu_seconds() == before

    until(rests, "the agent to come to rest")
    yield
    top.agent.process.terminate()
    top.agent.process.wait()


def watched(box):
    return at_rest(Top(box, "--cgroup", box.target.path, "--interval", "250ms", through=box.on_other_cores))


def probed(box):
    return at_rest(probing_top(box, "--interval", "250ms", through=box.on_other_cores))


def breakpoint_paths(cgroup):
    """The mappings of libssl that have a probe, which the kernel puts into a private copy of the page."""
    return [path for pid in cgroup.pids()
            for path in re.findall(r"r-xp .* (/.*/libssl\.so.*)\n(?:[A-Z].*\n)*?Anonymous: +[1-9]",
                                   Path(f"/proc/{pid}/smaps").read_text())]


@contextlib.contextmanager
def on_one_core():
    cores = sorted(os.sched_getaffinity(0))
    with Sandbox() as box:
        box.callback(os.sched_setaffinity, 0, cores)
        os.sched_setaffinity(0, cores[-1:])
        box.on_other_cores = ["taskset", "-c", ",".join(map(str, cores[:-1] or cores))]
        tls_servers.write_certificate(box)
        yield box


def own_row(name):
    """Over loopback, a packet's way in is charged to its sender. So all that is added counts, whoever bears it."""
    with on_one_core() as box:
        load = Saturated(box, name, LOCAL, box.target)
        samples = [list(sandwiches(box, condition, lambda: costs(load), FEW)) for condition in (probed, watched)]
    plain = statistics.median(plain[0] for _, plain in samples[0])
    ours, unprobed = ([1 + (sum(during) - sum(before)) / before[0] for during, before in each] for each in samples)
    added_us = (statistics.median(ours) - 1) * plain * 1e6
    print(f"| {name} | {plain * 1e6:.3g} | {quartiles(unprobed)} | {quartiles(ours)} | {added_us:.1f} "
          f"| {ADDED_US_TARGET} |", flush=True)
    return [name] * (added_us > ADDED_US_TARGET)


def neighbour_row():
    """
    A shared machine's speed drifts by more than the target. So a twin runs in the same slices of time, as a
    yardstick. It can pay nothing: it has its own copy of the library, and a Unix socket in place of TCP.
    """
    with on_one_core() as box:
        tls_servers.await_server(box.spawn(nginx(box, LOCAL)))
        neighbour = Saturated(box, "nginx", NEIGHBOUR, box.outside)
        with probed(box):
            library, *_ = breakpoint_paths(box.target)
            assert not breakpoint_paths(box.outside)
        shutil.copy(library, box.dir)
        twin = Saturated(box, "nginx", f"{box.dir}/twin", box.tree.child("twin"), {"LD_LIBRARY_PATH": str(box.dir)})

        def measure():
            seconds = costs(neighbour, twin)
            return sum(seconds[:2]), sum(seconds[:2]) / sum(seconds[2:])

        samples = list(sandwiches(box, probed, measure, MANY))
    raw, ratios = ([during[column] / plain[column] for during, plain in samples] for column in (0, 1))
    print(f"| another nginx, with its client | {statistics.median(plain[0] for _, plain in samples) * 1e6:.3g} "
          f"| {quartiles(raw)} | {quartiles(ratios)} | {median_bounds(ratios)} | {NEIGHBOUR_TARGET} |")
    return ["another nginx"] * (statistics.median(ratios) > NEIGHBOUR_TARGET)


def main():
    start_report(f"{FEW} samples of a probed server, and {MANY} of its neighbour")
    print("| CPU for each HTTPS request | Unwatched, us | `--tls off` | `--tls read` | Added, us | Target, us |")
    print("|---" * 6 + "|")
    missed = own_row("nginx") + own_row("go")
    print("\n| While nginx is probed | Unwatched, us | Ratio | Against its twin | That median, at 95% | Target |")
    print("|---" * 6 + "|")
    missed += neighbour_row()
    sys.exit(f"The median missed its target: {'; '.join(missed)}" if missed else 0)


if __name__ == "__main__":
    main()

"""
Measures what watching costs a saturated server against its twin, which runs in the same slices of time on the same
core. A shared machine's speed drifts by more than the targets, and the two drift together.
"""
import contextlib
import os
import signal
import statistics
import subprocess
import time

from harness import services
from harness.clients import LOCAL, PORT, Client
from harness.patience import until
from harness.sandbox import Sandbox

TWIN = ("127.0.0.1", PORT + 2)
# Together the windows of one turn span two of the agent's samples.
WINDOWS, WINDOW_SECONDS = 8, 0.25


class Nginx:
    @staticmethod
    def command(box, address):
        return services.nginx(box, [services.endpoint(address)], "return 404;", 1)

    @staticmethod
    def requests(client):
        return int(client.send("/stub").body().split()[9])


class Node:
    @staticmethod
    def command(box, address):
        return services.node(box, *address)

    @staticmethod
    def requests(client):
        return int(client.send("/requests").body().split()[1])


class Gunicorn(Node):
    @staticmethod
    def command(box, address):
        return services.gunicorn(box, "--threads", "4", bind=services.endpoint(address))


class Wrk:
    """Asks at `front`, if that is given, and counts what the server at `address` has answered."""

    def __init__(self, box, server, address, groups, options=(), path="/", front=None):
        self._server, self._counter, self.groups = server, Client(address), groups
        url = f"http://{services.endpoint(front or address)}{path}"
        self._wrk = box.spawn(["wrk", "-t1", "-c64", "-d1h", "--timeout", "1m", *options, url], groups[1],
                              stdout=subprocess.PIPE, text=True)

    def __enter__(self):
        first = self.read()[0]
        until(lambda: self.read()[0] > first + 500, "the load to begin")
        return self

    def __exit__(self, *_):
        self._wrk.send_signal(signal.SIGINT)
        said = self._wrk.communicate()[0]
        self._counter.socket.close()
        assert "Non-2xx" not in said and "Socket errors" not in said, said

    @contextlib.contextmanager
    def paused(self):
        self._wrk.send_signal(signal.SIGSTOP)
        yield
        self._wrk.send_signal(signal.SIGCONT)

    def read(self):
        """The requests so far, and the CPU seconds of each group: the server's first, and then the client's."""
        return self._server.requests(self._counter), *(group.cpu_seconds() for group in self.groups)


def spent(loads, seconds):
    """For each load, over the same time: its requests, and the CPU seconds of its groups."""
    before = [load.read() for load in loads]
    time.sleep(seconds)
    return [[now - then for now, then in zip(load.read(), earlier)] for load, earlier in zip(loads, before)]


@contextlib.contextmanager
def twins_on_one_core(server):
    """The server in box.target at LOCAL, and in box.outside at TWIN."""
    with Sandbox() as box:
        box.callback(os.sched_setaffinity, 0, os.sched_getaffinity(0))
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
        box.helper, box.client, box.twins_client = map(box.tree.child, ("helper", "client", "twins-client"))
        services.write_large(box, 1 << 20)
        for cgroup, address in ((box.outside, TWIN), (box.target, LOCAL)):
            services.start(box, server.command(box, address), address, cgroup)
        yield box


def turn(box, condition, watched, plain):
    """
    For each window: the ratio of the two costs with their clients', and how many times the plain server's own CPU its
    cost is. Then the agent's share, as if the plain server had the whole core. Last, that server's seconds a request.
    """
    with condition(box, watched.groups[0]):
        agent_seconds = box.helper.cpu_seconds()
        windows = [spent((watched, plain), WINDOW_SECONDS) for _ in range(WINDOWS)]
        agent_seconds = box.helper.cpu_seconds() - agent_seconds
    requests, server, client = map(sum, zip(*(theirs for _, theirs in windows)))
    ratios = [sum(ours[1:]) / ours[0] / (sum(theirs[1:]) / theirs[0]) for ours, theirs in windows]
    both_servers = sum(ours[1] + theirs[1] for ours, theirs in windows)
    return ratios, (server + client) / server, agent_seconds / both_servers, server / requests


def crossed(box, condition, one, other):
    """
    Watches each twin in turn, so that a difference between them cancels out. Over loopback a packet's way in is
    charged to its sender, so all that is added counts against the server's own time, whoever bears it.
    """
    (first, second), *figures = zip(turn(box, condition, one, other), turn(box, condition, other, one))
    weight, agent_share, plain_seconds = map(statistics.mean, figures)
    return [1 + ((a * b) ** 0.5 - 1) * weight + agent_share for a, b in zip(first, second)], plain_seconds


def ratios_to_twin(box, server, how, condition, rounds):
    """The CPU of a request under the condition, as multiples of that without, and the latter in seconds."""
    with Wrk(box, server, LOCAL, (box.target, box.client), *how) as one, \
            Wrk(box, server, TWIN, (box.outside, box.twins_client), *how) as other:
        # Node compiles its hot code in the first seconds.
        time.sleep(2 if server is Node else 0)
        ratios, plain = zip(*(crossed(box, condition, one, other) for _ in range(rounds)))
    return sum(ratios, []), statistics.median(plain)

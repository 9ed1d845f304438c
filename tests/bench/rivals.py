"""ebbtide beside the usual ways to stop a server, under one load. See docs/figures.md."""
import random
import signal
import statistics
import sys
import time

from bench.table import ROUNDS, spread, start_report
from harness import services
from harness.agent import Agent
from harness.clients import LOCAL
from harness.load import Posters
from harness.patience import PATIENCE
from harness.sandbox import Sandbox

SETTLE_MS, MARGIN_MS = 100, 250


def nginx(box):
    return services.start(box, services.nginx_before_node(box))


def go(box):
    return services.start(box, services.go(box))


def haproxy(box):
    services.start(box, services.node(box, *services.UPSTREAM), services.UPSTREAM, box.outside)
    return services.start(box, services.lone_haproxy(box, LOCAL, services.UPSTREAM))


def signalled(number, after=0):
    def stop(box, server):
        time.sleep(after)
        server.send_signal(number)
        server.wait(PATIENCE)

    return stop


def drained(box, server):
    Agent(box, "stop", "--cgroup", box.target.path, "--settle", f"{SETTLE_MS}ms").exits(0)


WAYS = {
    "nginx, SIGTERM": (nginx, signalled(signal.SIGTERM)),
    "nginx, `sleep 5` and SIGTERM": (nginx, signalled(signal.SIGTERM, 5)),
    "nginx, its own graceful quit": (nginx, signalled(signal.SIGQUIT)),
    "Go, `Server.Shutdown`": (go, signalled(signal.SIGUSR1)),
    "HAProxy, soft stop with `idle-close-on-response`": (haproxy, signalled(signal.SIGUSR1)),
    "nginx, ebbtide": (nginx, drained),
    "Go, ebbtide": (go, drained),
}


def one_stop(start, stop, seed, work_ms):
    with Sandbox() as box:
        server = start(box)
        load = Posters(work_ms=work_ms, seed=seed)
        time.sleep(random.Random(seed).uniform(0.1, 0.3))
        began = time.monotonic()
        stop(box, server)
        ended = time.monotonic()
        return len(load.ended().failed), (ended - began) * 1e3, (ended - load.last_reply_at) * 1e3


count = max(ROUNDS // 2, 1)
start_report(f"{count} stops of each")
rounds = [{name: (one_stop(*way, seed, 0)[0], *one_stop(*way, seed, 100)) for name, way in WAYS.items()}
          for seed in range(count)]
print("| Stopped by | Failed, of quick requests | Of slow ones | Time to stop, ms | After the last response, ms |")
print("|---" * 5 + "|")
missed = []
for name, (_, stop) in WAYS.items():
    quick, slow, _, after_ms = columns = list(zip(*(each[name] for each in rounds)))
    print(f"| {name} | {' | '.join(map(spread, columns))} |")
    if stop is drained and (any(quick + slow) or statistics.median(after_ms) > SETTLE_MS + MARGIN_MS):
        missed.append(name)
sys.exit(f"It missed its target: {'; '.join(missed)}" if missed else 0)

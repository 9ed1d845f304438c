"""A full node whose pods are all drained at once. See docs/figures.md."""
import selectors
import statistics
import sys
import time

from bench.table import spread, start_report, status_number
from harness import services
from harness.clients import Client
from harness.patience import PATIENCE
from harness.pods import Hook, Node
from harness.sandbox import Sandbox

PODS, IDLE_ROUNDS = 110, 5
MIN_WAIT_SECONDS, SLOW_SECONDS = 5, 8
RATIO_TARGET, MEMORY_TARGET_MB = 1.2, 40

# Between rounds, so that the agent has let go of every pod.
REST_SECONDS = 3


def row(measure, value, target=""):
    print(f"| {measure} | {value} | {target} |", flush=True)


def await_replies(hooks):
    """Returns when each reply came, in that order."""
    times = []
    with selectors.DefaultSelector() as selector:
        for hook in hooks:
            selector.register(hook.socket, selectors.EVENT_READ)
        while len(times) < len(hooks):
            ready = selector.select(PATIENCE)
            assert ready, f"only {len(times)} hooks have returned"
            for key, _ in ready:
                selector.unregister(key.fileobj)
                times.append(time.monotonic())
    return times


def count_undrained(hooks):
    return sum(hook.report()["outcome"] != "drained" for hook in hooks)


def idle_round(pods):
    """Returns the time from the first call to the last reply, over min-wait, and how many drains failed."""
    began = time.monotonic()
    hooks = [pod.hook("") for pod in pods]
    replied = await_replies(hooks)
    early = sum(moment < began + MIN_WAIT_SECONDS for moment in replied)
    return (replied[-1] - began) / MIN_WAIT_SECONDS, early + count_undrained(hooks)


def slow_round(box, pods):
    """Returns the seconds from the end of the requests to the last reply, and how many drains failed."""
    held = [services.hold(box, address=pod.address)[0] for pod in pods]
    hooks = [pod.hook("") for pod in pods]
    time.sleep(SLOW_SECONDS)
    early = sum(map(Hook.has_returned, hooks))
    released = time.monotonic()
    services.release(box)
    seconds = await_replies(hooks)[-1] - released
    return seconds, early + count_undrained(hooks) + sum(body != b"done" for body in map(Client.body, held))


def main():
    start_report(f"{PODS} pods, {IDLE_ROUNDS} rounds")
    print("| Measure | Result | Target |\n|---|---|---|")
    with Sandbox() as box:
        node = Node(box).give_addresses()
        pods = [node.pod("systemd") for _ in range(PODS)]
        for pod in pods:
            pod.start_server()
        began = time.monotonic()
        pid = node.serve().process.pid
        row("Launch to all pods served, ms", f"{(time.monotonic() - began) * 1e3:.0f}")

        rounds = []
        for _ in range(IDLE_ROUNDS):
            rounds.append(idle_round(pods))
            time.sleep(REST_SECONDS)
        ratios, failures = zip(*rounds)
        row(f"All at once, idle: the last reply, over the {MIN_WAIT_SECONDS} s of min-wait", spread(ratios, 2),
            RATIO_TARGET)
        seconds, slow_failures = slow_round(box, pods)
        row(f"All at once, with a request of {SLOW_SECONDS} s: from its end to the last reply, s", f"{seconds:.1f}")
        failed = sum(failures) + slow_failures
        row("Not drained, early or cut", failed, 0)
        row("Peak resident, MB", f"{status_number(pid, 'VmHWM') / 1024:.1f}", f"under {MEMORY_TARGET_MB}")
    if failed:
        sys.exit("A drain failed.")
    sys.exit("The median missed its target: the last reply." if statistics.median(ratios) > RATIO_TARGET else 0)


if __name__ == "__main__":
    main()

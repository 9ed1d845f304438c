"""What being followed costs a saturated Redis. See docs/figures.md."""
import os
import statistics
import subprocess
import time

import redis

from bench.overhead import MANY, costs, ebbtide, empty_programs, ratio, sandwiches
from bench.table import quartiles, start_report
from harness.brokers import REDIS, redis_server
from harness.sandbox import Sandbox
from harness.services import await_listener

COMMAND = "SET", "key:__rand_int__", "xxx"
DEPTHS = {"one at a time": 1, "16 in a pipeline": 16}


class RedisLoad:
    """redis-benchmark, for as long as the block lasts."""

    def __init__(self, box, depth):
        self._groups, self._counter = (box.target, box.client, box.helper), redis.Redis(*REDIS)
        self._benchmark = box.spawn(["redis-benchmark", "-l", "-n", "10000000", "-r", "1000", "-P", str(depth),
                                     *COMMAND], box.client, stdout=subprocess.DEVNULL)

    def __enter__(self):
        time.sleep(0.2)
        return self

    def __exit__(self, *_):
        assert self._benchmark.poll() is None, "redis-benchmark has ended"
        self._benchmark.kill()
        self._benchmark.wait()
        self._counter.connection_pool.disconnect()

    def read(self):
        commands = self._counter.info("stats")["total_commands_processed"]
        return commands, *(group.cpu_seconds() for group in self._groups)


def ratios_watched(box, condition, depth):
    with RedisLoad(box, depth) as load:
        with condition(box):
            own_share = costs(load, 3)[2]
        pairs = list(sandwiches(box, condition, lambda: costs(load)[:2], MANY))
    ratios = [ratio([*during, own_share], plain) for during, plain in pairs]
    return ratios, statistics.median(plain[0] for _, plain in pairs)


def main():
    start_report(f"{MANY} samples")
    print("| CPU for each command of Redis | Unwatched, us | ebbtide | Empty programs |")
    print("|---" * 4 + "|")
    with Sandbox() as box:
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
        box.helper, box.client = box.tree.child("helper"), box.tree.child("client")
        await_listener(box.spawn([*redis_server(box), "--save", ""]), REDIS)
        for name, depth in DEPTHS.items():
            ours, plain = ratios_watched(box, ebbtide, depth)
            floor, _ = ratios_watched(box, empty_programs, depth)
            print(f"| {name} | {plain * 1e6:.3g} | {quartiles(ours)} | {quartiles(floor)} |", flush=True)


if __name__ == "__main__":
    main()

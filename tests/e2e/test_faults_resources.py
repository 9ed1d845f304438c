"""The agent runs short of something, or runs for long."""
import contextlib
import fcntl
import os
import random
import re
import subprocess
from pathlib import Path

import pytest

from harness import bpf, services
from harness.agent import EBBTIDE, Agent, drain
from harness.clients import Client, answers
from harness.patience import IN_GUEST, PATIENCE, SEED, SOAKS, soak_size, until
from harness.watchers import Exporter, Top


@pytest.fixture
def held(box):
    """A request that nothing shows but its socket. It must outlive whatever the test does."""
    server = services.start(box, services.go(box))
    clients = services.hold(box)
    yield clients
    assert server.poll() is None and Client().get()
    services.release(box)
    assert answers(clients) == [b"done"]


def cautious_stop(box, through):
    stop = Agent(box, "stop", "--cgroup", box.target.path, "--settle", "0", "--timeout", "250ms",
                 "--on-timeout", "abort", through=through)
    code = stop.process.wait(PATIENCE)
    assert code in (1, 4) and (code == 4 or "ebbtide: " in stop.stderr), (through, code, stop.stderr, stop.stdout)
    return code


@pytest.mark.parametrize("call, error", [("bpf", "ENOMEM"), ("read", "ENOMEM"), ("openat", "ENFILE"),
                                         ("getdents64", "ENOMEM"), ("mmap", "ENOMEM")])
def test_call_that_fails_never_makes_a_busy_service_drained(box, held, call, error):
    trace = ["strace", "-qq", "-o", box.dir / "trace", "-e", f"trace={call}"]
    cautious_stop(box, trace)
    count = len((box.dir / "trace").read_text().splitlines())
    faults = [f"{nth}{onwards}" for nth in range(1, count + 1) for onwards in ("", "+")]
    for when in random.Random(SEED).sample(faults, min(len(faults), 400 if SOAKS else 8)):
        cautious_stop(box, [*trace, "-e", f"inject={call}:error={error}:when={when}"])


@pytest.mark.parametrize("resource, limits", [("nofile", range(4, 90)), ("data", range(1 << 20, 40 << 20, 1 << 19))])
def test_low_limit_never_makes_a_busy_service_drained(box, held, resource, limits):
    codes = {cautious_stop(box, ["prlimit", f"--{resource}={limit}"]) for limit in limits[::1 if SOAKS else 9]}
    assert codes == {1, 4}


def test_full_map_holds_the_drain_and_says_so(box):
    services.start(box, services.go(box))
    (box.dir / "busy").touch()
    wait = drain(box, "wait", "--busy-file", "busy")
    # With a sample so far ahead, these never expire.
    assert bpf.fill(wait.process.pid, "socket_owners", b"\x7f") > 100_000
    services.hold(box, 3)
    (box.dir / "busy").unlink()
    wait.is_held_by("more sockets than the kernel would track").interrupt()
    assert wait.json["incomplete"]


def test_target_past_the_limit_is_told_the_limit(box):
    box.shell("echo; exec sleep 1d", box.target.child("first.service"))
    top = Top(box, "--under", box.target.path)
    assert bpf.fill(top.agent.process.pid, "counters_map", b"\0") == 4095
    box.shell("echo; exec sleep 1d", box.target.child("second.service"))
    until(lambda: "the limit is 4096 targets" in top.agent.stdout, lambda: f"the limit in {top.fresh()}")


@pytest.mark.every_kernel
@pytest.mark.parametrize("stdout", ["closed", "broken", "full"])
def test_deadline_fires_whatever_has_become_of_stdout(box, stdout):
    box.shell("trap '' TERM; echo; exec sleep 1d")
    (box.dir / "busy").touch()
    reader, writer = os.pipe()
    os.write(writer, bytes(fcntl.fcntl(writer, fcntl.F_GETPIPE_SZ)))
    box.callback(os.close, reader) if stdout == "full" else os.close(reader)
    command = [EBBTIDE, "stop", "--cgroup", box.target.path, "--busy-file", "busy", "--timeout", "100ms",
               "--kill-after", "100ms"]
    stop = box.spawn(["sh", "-c", f'exec "$@" {">&- 2>&-" * (stdout == "closed")}', "sh", *command], box.outside,
                     stdout=writer, stderr=subprocess.STDOUT)
    os.close(writer)
    until(box.target.is_empty, "the kill")
    if stdout == "full":
        os.read(reader, 1 << 20)
    assert stop.wait(PATIENCE) == 3


@pytest.mark.every_kernel
def test_drains_through_one_serve_leak_nothing(box, node):
    pods = [node.pod() for _ in range(1 if IN_GUEST else 3)]
    for pod in pods:
        pod.start_server()
    agent = node.serve()
    pid = agent.process.pid

    def drain_each(rounds):
        for number in range(rounds):
            hooks = [pod.hook("min-wait=60ms&settle=0") for pod in pods]
            Client(pods[0].address).get().socket.close()
            assert all(hook.report()["outcome"] == "drained" for hook in hooks)
            if number % 10 == 0:
                Exporter.text()

    def holdings():
        heap_kb = int(re.search(r"RssAnon:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1])
        return (len(agent.open_files()), bpf.objects_of(pid), len(bpf.programs_on(pods[0].cgroup))), heap_kb

    def is_at_rest():
        """Each thread but the loop has ended, or waits for work."""
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            others = [thread for thread in Path(f"/proc/{pid}/task").iterdir() if thread.name != str(pid)]
            return all("futex" in (thread / "wchan").read_text() for thread in others)

    drain_each(1 if IN_GUEST else 5)
    until(lambda: not list(box.state_dir.glob("*.lock")), "the last drain to end")
    until(is_at_rest, "its threads to finish loading probes and closing links")
    before, heap_before_kb = holdings()
    drain_each(-(-soak_size(1000) // len(pods)) if SOAKS else 2 if IN_GUEST else 15)
    until(lambda: holdings()[0] == before, lambda: f"{holdings()[0]} to be {before}")
    assert holdings()[1] - heap_before_kb <= 256
    for name in ("config_map", "counters_map", "rules_map"):
        assert len(bpf.entries(pid, name)) == len(pods)
    assert not bpf.entries(pid, "writes")

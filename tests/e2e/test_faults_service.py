"""The service, its cgroup or the machine changes under a drain."""
import ctypes
import os
import random
import signal
import struct
import subprocess
import time

import pytest

from harness import bpf, services
from harness.agent import Agent, drain
from harness.clients import Client, answers, is_refused
from harness.patience import PATIENCE, SEED, SOAKS, soak_size, until
from harness.sandbox import libc

ROUNDS = range(soak_size(20) if SOAKS else 1)
SYS_CLONE3 = 435


@pytest.fixture(params=ROUNDS)
def dawdle(request):
    """So that the fault falls anywhere between two samples."""
    chance = random.Random(f"{SEED} {request.param}")
    return lambda: time.sleep(chance.uniform(0, 0.1))


@pytest.mark.every_kernel
def test_crash_is_reported_with_what_it_cut(box, dawdle):
    server = services.start(box, services.go(box))
    services.hold(box, 2)
    stop = drain(box, "stop")
    dawdle()
    server.send_signal(signal.SIGKILL)
    assert stop.exits(3).json["exited"] and len(stop.json["cut"]) == 2 and stop.json["signal"] is None


@pytest.mark.every_kernel
def test_service_that_restarts_is_gated_again_and_stopped(box, dawdle):
    box.shell("echo; exec sleep 1d")
    server = services.start(box, services.go(box))
    (box.dir / "busy").touch()
    stop = drain(box, "stop", "--busy-file", "busy")
    dawdle()
    server.kill()
    server.wait()
    successor = box.spawn(services.go(box))
    until(lambda: ":1F90 00000000:0000 0A" in open("/proc/thread-self/net/tcp").read(), "the successor to listen")
    until(is_refused, "the gate")
    (box.dir / "busy").unlink()
    assert stop.exits(0) and successor.wait(PATIENCE) == -signal.SIGTERM


@pytest.mark.every_kernel
def test_cgroup_that_is_removed_and_made_again_is_another_target(box, dawdle):
    services.start(box, services.go(box))
    services.hold(box)
    stop = drain(box, "stop")
    dawdle()
    stop.process.send_signal(signal.SIGSTOP)
    box.target.remove()
    successor = box.spawn(services.go(box), box.tree.child("service"))
    stop.process.send_signal(signal.SIGCONT)
    assert stop.exits(3).json["exited"]
    services.await_listener(successor)
    assert Client().get() and successor.poll() is None


@pytest.mark.every_kernel
def test_service_that_forks_and_exits_without_pause_is_still_stopped(box, dawdle):
    services.start_python(box, """if True:
        import os, signal
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        print()
        for _ in range(3):
            if not os.fork():
                while not os.fork():
                    os.setsid()
                os._exit(0)
        signal.pause()""")
    dawdle()
    assert drain(box, "stop", "--timeout", "200ms", "--kill-after", "100ms").exits(3) and box.target.is_empty()


def start_with_pid(pid):
    wanted = ctypes.c_int(pid)
    how = struct.pack("10Q", 0, 0, 0, 0, signal.SIGCHLD, 0, 0, 0, ctypes.addressof(wanted), 1)
    born = ctypes.PyDLL(None).syscall(SYS_CLONE3, how, len(how))
    if not born:
        os.execv("/bin/sleep", ["sleep", "60"])
    assert born == pid


def stopped_at_its_first_signal(box, *options):
    trace = box.dir / "trace"
    stop = Agent(box, "stop", "--cgroup", box.target.path, "--json", "--now", *options, through=[
        "strace", "-o", trace, "-e", "trace=pidfd_send_signal", "-e", "inject=pidfd_send_signal:signal=STOP:when=1"])
    until(lambda: trace.exists() and "stopped by SIGSTOP" in trace.read_text(), "the agent to be stopped")
    return stop


def continue_all(cgroup):
    for pid in cgroup.pids():
        os.kill(pid, signal.SIGCONT)


def was_left_alone(pid):
    """Ends that child of ours. Whichever fatal signal comes first decides its exit status."""
    os.kill(pid, signal.SIGUSR1)
    return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]) == -signal.SIGUSR1


@pytest.mark.every_kernel
@pytest.mark.parametrize("sent", ["TERM", "KILL"])
def test_stranger_that_gets_a_pid_between_the_listing_and_the_signal_is_left_alone(box, sent):
    first, second = sorted((box.shell("echo; exec sleep 1d") for _ in range(2)), key=lambda each: each.pid)
    # The agent is stopped as it signals the first, with the second on its list.
    stop = stopped_at_its_first_signal(box, "--signal", sent)
    second.kill()
    second.wait()
    start_with_pid(second.pid)
    continue_all(stop.cgroup)
    assert stop.process.wait(PATIENCE) in (0, 3) and first.wait(PATIENCE) == -signal.Signals["SIG" + sent]
    assert was_left_alone(second.pid)


@pytest.mark.every_kernel
def test_stranger_that_gets_the_pid_of_runs_command_is_left_alone(box):
    # What the command leaves behind has its own session, or the pid would stay in use as its group's.
    script = "trap '' TERM; echo $$ $(setsid sh -c 'echo $$; exec sleep 1d >&-' &)"
    run = Agent(box, "run", "--now", "--kill-after", "infinity", "--", "sh", "-c", script).says("sent SIGTERM")
    command, leftover = map(int, run.stdout.split())
    start_with_pid(command)
    os.kill(leftover, signal.SIGKILL)
    assert run.exits(0) and was_left_alone(command)


@pytest.mark.every_kernel
def test_only_the_targets_processes_are_signalled_and_killed(box):
    """Its neighbours are in the cgroup above, in one with a longer name, and in its own process tree."""
    above, beside = (box.shell("echo; exec sleep 1d", cgroup) for cgroup in (box.tree, box.tree.child("service2")))
    service = box.spawn(["sh", "-c", "sleep 1d & trap '' TERM; echo $!; exec sleep 1d"], stdout=subprocess.PIPE)
    moved = int(service.stdout.readline())
    box.outside.adopt(moved)
    report = drain(box, "stop", "--now", "--signal-to", "all", "--kill-after", "100ms").exits(3).json
    assert [each["pid"] for each in report["killed"]] == [service.pid]
    assert above.poll() is None and beside.poll() is None and box.outside.pids() == [moved]


@pytest.mark.every_kernel
def test_kill_comes_only_after_the_grace_period(box):
    service = box.shell("trap '' TERM; echo; exec sleep 1d")
    (box.dir / "busy").touch()
    stop = drain(box, "stop", "--busy-file", "busy", "--timeout", "100ms", "--kill-after", "1h").says("sent SIGTERM")
    stop.is_held_by("to exit").is_held_by("to exit")
    assert service.poll() is None
    stop.interrupt()

    began = time.monotonic()
    stop = drain(box, "stop", "--now", "--kill-after", "1s")
    assert service.wait(PATIENCE) == -signal.SIGKILL and time.monotonic() - began >= 1
    stop.exits(3)


@pytest.mark.every_kernel
def test_kill_that_is_overdue_spares_a_new_cgroup_of_the_same_name(box):
    box.shell("trap '' TERM; echo; exec sleep 1d")
    # The agent is stopped as it signals, and is due to kill as soon as it goes on.
    stop = stopped_at_its_first_signal(box, "--kill-after", "0")
    box.target.remove()
    successor = box.shell("echo; exec sleep 1d", box.tree.child("service"))
    continue_all(stop.cgroup)
    assert stop.process.wait(PATIENCE) in (0, 3) and stop.json["killed"] == [] and successor.poll() is None


@pytest.mark.every_kernel
def test_stranger_that_gets_a_signalled_pid_is_left_alone(box):
    first = box.shell("echo; exec sleep 1d")
    box.shell("trap '' TERM; echo; exec sleep 1d")
    stop = drain(box, "stop", "--kill-after", "infinity").says("sent SIGTERM")
    first.wait(PATIENCE)
    start_with_pid(first.pid)
    box.callback(os.waitpid, first.pid, 0)
    box.callback(libc.kill, first.pid, signal.SIGKILL)
    Agent(box, "stop", "--cgroup", box.target.path, "--now", "--kill-after", "0").exits(3)
    assert first.pid not in [each["pid"] for each in stop.exits(3).json["killed"]]
    assert os.waitid(os.P_PID, first.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT) is None


@pytest.mark.every_kernel
def test_stops_of_a_parent_and_a_child_lose_nothing_and_signal_once(box, dawdle):
    child = box.target.child("child")
    services.start(box, services.go(box), cgroup=child)
    counter = services.start_python(box, """if True:
        import signal, sys
        signal.signal(signal.SIGRTMIN, lambda *_: print("signalled"))
        print()
        sys.stdin.read()""", cgroup=child)
    held = services.hold(box, 3)
    stops = [drain(box, "stop", "--signal", "RTMIN", "--kill-after", "infinity", target=each)
             for each in (box.target, child)]
    dawdle()
    services.release(box)
    assert answers(held) == [b"done"] * 3 and all(stop.says("sent SIGRTMIN") for stop in stops)
    assert counter.communicate()[0] == b"signalled\n"
    (child.path / "cgroup.kill").write_text("1")
    assert all(stop.exits(0) for stop in stops)


@pytest.mark.guest_only
@pytest.mark.parametrize("jump", [365 * 86400, -365 * 86400], ids=["forward", "back"])
def test_wall_clock_that_jumps_moves_no_deadline(box, nginx, jump):
    services.hold(box)
    patient = drain(box, "wait", "--timeout", "1h")
    box.shell("echo; exec sleep 1d", box.outside)
    hasty = drain(box, "wait", "--min-wait", "3s", target=box.outside)
    time.clock_settime(time.CLOCK_REALTIME, time.time() + jump)
    box.callback(lambda: time.clock_settime(time.CLOCK_REALTIME, time.time() - jump))
    assert 3000 <= hasty.exits(0).json["elapsed_ms"] < 1000 * PATIENCE
    patient.is_held_by("1 request")


@pytest.mark.every_kernel
def test_other_programs_on_the_packet_hooks_stay_and_do_not_blind_it(box, nginx):
    for cgroup in (box.tree, box.target):
        box.enter_context(bpf.bystander(cgroup, bpf.ALLOW_MULTI))
    theirs, held = bpf.programs_on(box.target), services.hold(box)
    wait = drain(box, "wait").is_held_by("1 request")
    assert Client().send("/").head().will_close
    services.release(box)
    assert wait.exits(0) and answers(held) == [b"done"]
    until(lambda: bpf.programs_on(box.target) == theirs, "only the others to be left")


@pytest.mark.every_kernel
def test_program_that_allows_no_other_is_named_as_the_cause(box, nginx):
    box.enter_context(bpf.bystander(box.target, 0))
    Agent(box, "stop", "--cgroup", box.target.path).says("allows no others").exits(1)
    assert Client().get()

"""Two drains of one target."""
import os
import signal

import pytest

from harness.agent import Agent, drain, gates_unix_sockets, status
from harness.clients import LOCAL, Client, answers, connect, is_refused
from harness.patience import PATIENCE, until
from harness.services import hold, listener_made_in, release, start_python

COUNTS_SIGNALS = """if True:
    import os, signal
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGRTMIN, signal.SIGTERM])
    os.write(1, b"ready\\n")
    os.read(0, 1)
    while signal.sigtimedwait([signal.SIGRTMIN], 0):
        os.write(1, b"signalled\\n")"""


def join(box, verb, *args):
    return Agent(box, verb, "--cgroup", box.target.path, "--json", "--settle", "100ms", *args).says("joined")


@pytest.fixture
def counter(box):
    return start_python(box, COUNTS_SIGNALS)


def test_second_stop_and_a_wait_join_and_get_the_same_report(box, nginx):
    slow = hold(box)
    first = drain(box, "stop", "--reason", "first")
    joiners = [join(box, "stop", "--reason", "second"), join(box, "wait")]
    seen = status(box)
    assert (seen["state"], seen["reason"]) == ("draining", "first")

    joiners[0].is_held_by("1 request")
    release(box)
    assert answers(slow) == [b"done"]
    assert [joiner.exits(0).json for joiner in joiners] == [first.exits(0).json] * 2


def test_stops_launched_together_signal_once(box, counter):
    stops = [Agent(box, "stop", "--cgroup", box.target.path, "--json", "--settle", "0", "--signal", "RTMIN")
             for _ in range(4)]
    for stop in stops:
        stop.is_held_by("to exit on SIGRTMIN")
    counter.stdin.close()
    assert len({stop.exits(0).stdout for stop in stops}) == 1
    assert counter.stdout.read() == b"signalled\n"


def test_each_stronger_verb_upgrades(box, nginx):
    hold(box)
    wait = drain(box, "wait")
    assert not is_refused()
    suspend = drain(box, "suspend")
    assert is_refused()
    stop = drain(box, "stop")
    now = drain(box, "stop", "--now")

    assert [agent.exits(3).json["outcome"] for agent in (wait, suspend, stop, now)] == ["forced"] * 4
    assert box.target.is_empty()


@pytest.mark.parametrize("death, code", [(signal.SIGINT, 4), (signal.SIGKILL, -9)])
def test_upgrade_goes_with_the_caller_who_asked_for_it(box, nginx, death, code):
    slow = hold(box)
    wait = drain(box, "wait")
    stop = drain(box, "stop")
    stop.process.send_signal(death)
    stop.exits(code)

    wait.is_held_by("1 request")
    Client().get()
    release(box)
    assert answers(slow) == [b"done"]
    assert wait.exits(0).json["signal"] is None and nginx.poll() is None


@pytest.mark.parametrize("death, code", [(signal.SIGINT, 4), (signal.SIGKILL, -9)])
def test_joiner_takes_over_when_the_first_goes(box, nginx, death, code):
    slow = hold(box)
    first = drain(box, "stop")
    second = join(box, "stop")
    first.process.send_signal(death)
    first.exits(code)

    second.says("draining").is_held_by("1 request")
    assert is_refused()
    release(box)
    assert answers(slow) == [b"done"]
    second.exits(0)


def test_takeover_after_the_signal_does_not_signal_again(box, counter):
    first = drain(box, "stop", "--signal", "RTMIN").says("sent SIGRTMIN")
    second = join(box, "stop", "--signal", "RTMIN")
    first.process.kill()
    second.says("draining").is_held_by("to exit on SIGRTMIN")
    counter.stdin.close()
    second.exits(0)
    assert counter.stdout.read() == b"signalled\n"


def test_takeover_of_a_forced_stop_is_still_forced(box, nginx, counter):
    hold(box)
    first = drain(box, "stop", "--now").says("sent SIGTERM")
    second = join(box, "stop")
    first.process.kill()
    second.says("an earlier drain has sent SIGTERM")
    counter.stdin.close()
    second.exits(3)


def test_wait_that_joins_keeps_its_own_timeout(box, nginx):
    hold(box)
    stop = drain(box, "stop", "--timeout", "infinity")
    report = join(box, "wait", "--timeout", "500ms").exits(4).json
    assert (report["outcome"], report["timed_out"], len(report["cut"])) == ("aborted", True, 1)
    assert stop.is_running() and is_refused()


def test_joiner_can_be_interrupted_while_the_first_is_stopped(box, nginx):
    hold(box)
    first = drain(box, "stop")
    second = join(box, "stop")
    first.process.send_signal(signal.SIGSTOP)
    second.process.terminate()
    assert "does not answer" in second.exits(1).stderr


def test_joiners_keep_their_own_timeouts_while_the_first_is_stopped(box, nginx):
    first = drain(box, "wait", "--min-wait", "1h", "--timeout", "2h")
    first.process.send_signal(signal.SIGSTOP)
    wait, stop = (Agent(box, *verb, "--cgroup", box.target.path, "--json", "--timeout", "2s")
                  for verb in (["wait"], ["stop", "--now"]))
    report = wait.exits(4).json
    assert (report["outcome"], report["timed_out"]) == ("aborted", True) and "does not answer" in report["incomplete"]
    assert "does not answer" in stop.exits(1).stderr

    # The stop has given up, so its request must not be carried out late.
    first.process.send_signal(signal.SIGCONT)
    first.is_held_by("").is_held_by("")
    assert nginx.poll() is None and Client().get()


def test_resume_does_not_claim_to_have_cancelled_a_stopped_suspend(box, nginx):
    hold(box)
    first = drain(box, "suspend")
    first.process.send_signal(signal.SIGSTOP)
    assert "does not answer" in Agent(box, "resume", "--cgroup", box.target.path).exits(1).stderr
    first.process.send_signal(signal.SIGCONT)
    assert first.exits(4).json["outcome"] == "aborted" and not is_refused()


def connection_fate(address=LOCAL):
    try:
        connect(address, patience=0.2).close()
    except ConnectionRefusedError:
        return "refused"
    except TimeoutError:
        return "held"
    return "accepted"


@pytest.mark.every_kernel(family="unix")
@pytest.mark.always_sampled(family="unix")
@pytest.mark.parametrize("family, gate", [("unix", "refuse"), ("tcp", "refuse"), ("tcp", "hold")])
def test_gate_of_a_frozen_agent_opens_at_its_deadline(box, family, gate):
    address = LOCAL if family == "tcp" else str(box.dir / "app.sock")
    if family == "unix" and not gates_unix_sockets(box):
        pytest.skip("this kernel does not allow the Unix gate; the guests' kernels do")
    with listener_made_in(box, box.target, address) as listener:
        box.spawn(["sleep", "600"], pass_fds=[listener.fileno()])
    (box.dir / "busy").touch()
    until(box.target.pids, "the service to start")
    stop = drain(box, "stop", "--gate", gate, "--busy-file", "busy", "--timeout", str(PATIENCE / 8))
    (stop.cgroup.path / "cgroup.freeze").write_text("1")
    assert connection_fate(address) == ("held" if gate == "hold" else "refused")
    until(lambda: connection_fate(address) == "accepted", "the gate to expire")
    assert stop.is_running() and box.target.pids()


def test_gate_stays_closed_from_the_timeout_to_the_kill_and_then_expires(box):
    with listener_made_in(box, box.target) as listener:
        box.spawn(["sh", "-c", "trap '' TERM; touch busy; exec sleep 600"], pass_fds=[listener.fileno()])
    until((box.dir / "busy").exists, "the service to start")
    stop = drain(box, "stop", "--busy-file", "busy", "--timeout", "100ms", "--kill-after", "4s").says("sent SIGTERM")
    stop.is_held_by("to exit").is_held_by("to exit").process.send_signal(signal.SIGSTOP)
    assert is_refused()
    until(lambda: connection_fate() != "refused", "the gate to expire")


def test_hold_of_a_stopped_holder_expires(box, nginx):
    holder = drain(box, "stop", "--gate", "hold", "--hold-for", "2s").exits(0).json["holder"]
    os.kill(holder, signal.SIGSTOP)
    with listener_made_in(box, box.outside):
        assert connection_fate() == "held"
        until(lambda: connection_fate() == "accepted", "the hold to expire")


def test_pinned_gate_does_not_expire(box, nginx):
    hold(box)
    drain(box, "suspend", "--timeout", "100ms").exits(4)
    assert drain(box, "wait", "--timeout", "2s").exits(4).json["timed_out"] and is_refused()


def test_strongest_callers_tls_mode_applies_and_the_other_is_told(box, nginx):
    slow = hold(box)
    wait = drain(box, "wait", "--tls", "off")
    weaker = Agent(box, "wait", "--cgroup", box.target.path, "--tls", "announce")
    weaker.says("--tls announce does not apply: the drain runs on another caller's terms, with --tls off")
    stop = drain(box, "stop", "--tls", "read")
    wait.says("--tls off does not apply")
    release(box)
    assert answers(slow) == [b"done"]
    assert stop.exits(0).json["tls_mode"] == "read" and "does not apply" not in stop.stderr

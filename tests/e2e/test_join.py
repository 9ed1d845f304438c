"""Two drains of one target."""
import signal

import pytest

from harness.agent import Agent, drain, status
from harness.clients import Client, answers, is_refused
from harness.services import hold, release, start_python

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


@pytest.mark.host_only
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


@pytest.mark.host_only
def test_stops_launched_together_signal_once(box, counter):
    stops = [Agent(box, "stop", "--cgroup", box.target.path, "--json", "--settle", "0", "--signal", "RTMIN")
             for _ in range(4)]
    for stop in stops:
        stop.is_held_by("to exit on SIGRTMIN")
    counter.stdin.close()
    assert len({stop.exits(0).stdout for stop in stops}) == 1
    assert counter.stdout.read() == b"signalled\n"


@pytest.mark.host_only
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


@pytest.mark.host_only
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


@pytest.mark.host_only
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


@pytest.mark.host_only
def test_takeover_after_the_signal_does_not_signal_again(box, counter):
    first = drain(box, "stop", "--signal", "RTMIN").says("sent SIGRTMIN")
    second = join(box, "stop", "--signal", "RTMIN")
    first.process.kill()
    second.says("draining").is_held_by("to exit on SIGRTMIN")
    counter.stdin.close()
    second.exits(0)
    assert counter.stdout.read() == b"signalled\n"


@pytest.mark.host_only
def test_takeover_of_a_forced_stop_is_still_forced(box, nginx, counter):
    hold(box)
    first = drain(box, "stop", "--now").says("sent SIGTERM")
    second = join(box, "stop")
    first.process.kill()
    second.says("an earlier drain has sent SIGTERM")
    counter.stdin.close()
    second.exits(3)


@pytest.mark.host_only
def test_wait_that_joins_keeps_its_own_timeout(box, nginx):
    hold(box)
    stop = drain(box, "stop", "--timeout", "infinity")
    report = join(box, "wait", "--timeout", "500ms").exits(4).json
    assert (report["outcome"], report["timed_out"], len(report["cut"])) == ("aborted", True, 1)
    assert stop.is_running() and is_refused()


@pytest.mark.host_only
def test_joiner_can_be_interrupted_while_the_first_is_stopped(box, nginx):
    hold(box)
    first = drain(box, "stop")
    second = join(box, "stop")
    first.process.send_signal(signal.SIGSTOP)
    second.process.terminate()
    assert "does not answer" in second.exits(1).stderr

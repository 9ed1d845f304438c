"""A systemctl that is slow, hangs or fails. It is a script here; test_systemd.py has the real one."""
import signal
from pathlib import Path

import pytest

from harness import plans, services
from harness.agent import Agent, drain
from harness.clients import Client, is_refused
from harness.patience import PATIENCE, until
from harness.sandbox import Cgroup, cgroup2_mount

BOOTED_WITH_SYSTEMD = ["unshare", "--mount", "sh", "-c",
                       'mount -t tmpfs none /run && mkdir -p /run/systemd/system && exec "$@"', "sh"]


class Unit:
    """A server in a unit's cgroup. Each call to systemctl hangs until the test has allowed its kind."""

    def __init__(self, box):
        self.box = box
        self.slice = Cgroup(cgroup2_mount()).child(f"{box.dir.name}.slice")
        box.callback(self.slice.remove)
        self.name = box.dir.name
        self.cgroup = self.slice.child(f"{self.name}.service")
        self.server = services.start(box, services.go(box), cgroup=self.cgroup)
        script = box.dir / "bin/systemctl"
        script.parent.mkdir()
        script.write_text(f"""#!/bin/sh
            cd {box.dir}
            case "$*" in *show*) kind=show ;; *--no-block*) kind=queue ;; *) kind=stop ;; esac
            echo $$ >>$kind.calls
            until [ -e $kind.allowed ]; do sleep 0.02; done
            [ ! -s $kind.allowed ] || {{ cat $kind.allowed >&2; exit 1; }}
            case $kind in
            show) printf 'LoadState=loaded\\nKillMode=control-group\\nControlGroup=%s\\n' {self.cgroup.name}
                [ ! -e properties ] || cat properties ;;
            queue) kill {self.server.pid} ;;
            esac""")
        script.chmod(0o755)
        self.how = {"through": BOOTED_WITH_SYSTEMD, "env": {"PATH": f"{script.parent}:{box.environment['PATH']}"}}

    def stop(self, *args):
        return Agent(self.box, "stop", "--unit", self.name, "--under", self.slice.path, "--json",
                     "--settle", "100ms", "--no-announce", *args, **self.how)

    def allow(self, *kinds, error=""):
        for kind in kinds:
            (self.box.dir / "draft").write_text(error)
            (self.box.dir / "draft").rename(self.box.dir / f"{kind}.allowed")

    def calls(self, kind):
        path = self.box.dir / f"{kind}.calls"
        return path.read_text().split() if path.exists() else []

    def is_called(self, kind):
        until(lambda: self.calls(kind), f"a call to systemctl for {kind}")

    def calls_end(self, kind):
        def is_running(pid):
            try:
                return bool(Path(f"/proc/{pid}/cmdline").read_bytes())
            except (FileNotFoundError, ProcessLookupError):
                return False

        until(lambda: not any(map(is_running, self.calls(kind))), "systemctl to be killed")


@pytest.fixture
def unit(box):
    return Unit(box)


@pytest.mark.parametrize("slow, quick", [("show", []), ("queue", ["show"])])
def test_open_connection_is_served_and_sigint_is_obeyed_while_systemctl_hangs(box, unit, slow, quick):
    client = Client().get()
    unit.allow(*quick)
    stop = unit.stop().is_held_by("for systemctl to answer")
    unit.is_called(slow)
    assert is_refused() and client.get()
    stop.process.send_signal(signal.SIGINT)
    assert stop.exits(4).json["outcome"] == "aborted" and Client().get()
    unit.calls_end(slow)


def test_work_that_begins_while_systemd_is_asked_is_waited_for(box, unit):
    client = Client().get()
    stop = unit.stop().is_held_by("for systemctl to answer")
    client.send("/hold")
    stop.is_held_by("1 request")
    unit.allow("show", "queue", "stop")
    stop.is_held_by("1 request")
    services.release(box)
    assert client.body() == b"done" and stop.exits(0).json["by_systemd"]
    assert (len(unit.calls("queue")), len(unit.calls("stop"))) == (1, 1)


def stop_that_hangs_in_queue(unit):
    unit.allow("show", "stop")
    stop = unit.stop()
    # A slow `systemctl show` gives the same line of progress, before the seal.
    unit.is_called("queue")
    return stop.is_held_by("for systemctl to answer")


def test_request_that_systemd_cuts_after_the_seal_has_lapsed_is_reported(box, unit):
    client = Client().get()
    stop = stop_that_hangs_in_queue(unit)
    client.send("/hold")
    until(lambda: services.held_count(box) == 1, "the request to reach the handler")
    unit.allow("queue")
    assert client.body() is None and stop.exits(3).json["lost"] == 1


def test_drain_signals_by_itself_if_systemctl_fails_but_waits_for_new_work_first(box, unit):
    client = Client().get()
    stop = stop_that_hangs_in_queue(unit)
    client.send("/hold")
    until(lambda: services.held_count(box) == 1, "the request to reach the handler")
    unit.allow("queue", error="Failed to connect to bus")
    stop.is_held_by("1 request")
    services.release(box)
    report = stop.exits(0).json
    assert client.body() == b"done" and (report["by_systemd"], report["signal"]) == (False, "SIGTERM")


def test_systemctl_that_never_answers_is_given_up_on(box, unit):
    stop = unit.stop()
    assert unit.server.wait(PATIENCE) == -signal.SIGTERM
    assert not stop.exits(0).json["by_systemd"] and "did not finish in time" in stop.stderr
    assert "KillMode= is not heeded" in stop.stderr
    unit.calls_end("show")


def test_sigint_is_obeyed_while_the_last_systemctl_hangs(box, unit):
    unit.allow("show", "queue")
    stop = unit.stop()
    unit.is_called("stop")
    stop.process.send_signal(signal.SIGINT)
    assert stop.exits(1).json["by_systemd"] and "interrupted while waiting for systemctl" in stop.stderr
    unit.calls_end("stop")


def test_systemctl_dies_with_the_agent(box, unit):
    unit.allow("show")
    stop = unit.stop()
    unit.is_called("queue")
    stop.process.kill()
    unit.calls_end("queue")
    assert unit.server.poll() is None


def test_wait_goes_on_if_the_stop_that_joined_is_interrupted_while_systemctl_hangs(box, unit):
    unit.allow("show")
    wait = drain(box, "wait", "--min-wait", "1h", "--timeout", "2h", target=unit.cgroup, **unit.how)
    stop = Agent(box, "stop", "--unit", unit.name, "--under", unit.slice.path, "--settle", "100ms",
                 env=unit.how["env"], through=["nsenter", "--mount", "--target", str(wait.process.pid)])
    unit.is_called("queue")
    stop.interrupt()
    unit.calls_end("queue")
    assert wait.is_held_by("--min-wait") and Client().get()


@pytest.mark.parametrize("suffix", ["", "-gone"], ids=["running", "missing"])
def test_plan_obeys_sigint_while_systemctl_hangs(box, unit, suffix):
    """The check of a plan asks about a missing unit too, so that one goes missing only once the plan runs."""
    gone = unit.slice.child(f"{unit.name}-gone.service")
    own_cgroups = ["sh", "-c", f'echo 0 >{unit.slice.child("agent").path}/cgroup.procs && exec "$@"', "sh",
                   "unshare", "--mount", "sh", "-c", f'mount -B {unit.slice.path} {cgroup2_mount()} && exec "$@"', "sh"]
    plans.write(box, services=[{"unit": unit.name + suffix}], phases=plans.unhurried("before-service-unbind"),
                tasks=[plans.barrier("before-service-unbind", "start")])
    plan = plans.plan(box, "run", env=unit.how["env"], through=own_cgroups + BOOTED_WITH_SYSTEMD)
    plans.reached(box, "start")
    gone.path.rmdir()
    plans.lift(box, "start")
    unit.is_called("show")
    plan.process.send_signal(signal.SIGINT)
    assert plan.exits(4) and Client().get()
    unit.calls_end("show")

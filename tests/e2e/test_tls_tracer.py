"""The process that edits inside TLS where BPF may not."""
import os
import signal
from pathlib import Path

import pytest

from harness import bpf, tls_servers
from harness.agent import Agent, open_ended_drain
from harness.patience import PATIENCE, until
from harness.tls_checkers import Checkers
from harness.tls_clients import HTTP1, HTTP2


@pytest.fixture(autouse=True)
def lockdown(rights):
    if bpf.may_write_to_processes():
        pytest.skip("this kernel is not locked down, so there is no tracer; test_zz_lockdown.py has one in a guest")


def thread_fields(pid, name):
    values = set()
    for path in Path(f"/proc/{pid}/task").glob("*/status"):
        try:
            values.add(path.read_text().split(f"\n{name}:")[1].split()[0])
        except (FileNotFoundError, ProcessLookupError):
            continue
    return values


def tracer_of(drain):
    return until(lambda: [pid for pid in drain.cgroup.pids() if pid != drain.process.pid], "a tracer")[0]


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGSTOP])
def test_tracer_that_dies_or_stops_holds_nothing_up_and_is_replaced(box, ending):
    server = tls_servers.start_canned(box)
    with Checkers(HTTP1, "/0") as first, Checkers(HTTP2, "/0") as second:
        drain = open_ended_drain(box, "--tls", "announce")
        for _ in range(3):
            first.are_told(2)
            second.are_told(2)
            tracer = tracer_of(drain)
            os.kill(tracer, ending)
            until(lambda: tracer not in drain.cgroup.pids(), "the tracer to go")
        first.are_told()
        drain.interrupt()
    assert server.poll() is None


def test_tracer_lets_go_and_exits_when_the_agent_is_killed(box):
    server = tls_servers.start(box, "nginx")
    with Checkers(HTTP1, "/", count=4) as clients:
        drain = open_ended_drain(box, "--tls", "announce")
        clients.are_told(4)
        tracer = tracer_of(drain)
        assert any(str(tracer) in thread_fields(pid, "TracerPid") for pid in box.target.pids())
        assert not any("link" in os.readlink(fd) for fd in Path(f"/proc/{tracer}/fd").iterdir())
        drain.process.kill()
        until(drain.cgroup.is_empty, "the tracer to exit")
        clients.flow()
    assert all(thread_fields(pid, "TracerPid") == {"0"} for pid in box.target.pids()) and server.poll() is None


def test_traced_service_gets_its_signals_and_its_parent_gets_its_status(box):
    server = tls_servers.start(box, "node")
    drain = open_ended_drain(box, "--tls", "announce")
    with Checkers(HTTP1, "/") as clients:
        clients.are_told(2)
        server.send_signal(signal.SIGSTOP)
        until(lambda: thread_fields(server.pid, "State") <= {"t", "T"}, "the service to stop")
        server.send_signal(signal.SIGCONT)
        clients.are_told(4)
    assert str(tracer_of(drain)) in thread_fields(server.pid, "TracerPid")
    server.terminate()
    assert server.wait(PATIENCE) == -signal.SIGTERM


def test_thread_that_blocks_every_signal_is_edited(box):
    tls_servers.start_canned(box, "deaf")
    with Checkers(HTTP1, "/0") as clients:
        drain = open_ended_drain(box, "--tls", "announce")
        clients.are_told(2)
        drain.interrupt()


def test_tracer_inside_the_target_is_neither_work_nor_signalled(box):
    tls_servers.start_canned(box)
    with Checkers(HTTP1, "/0") as clients:
        stop = Agent(box, "stop", "--self", "--tls", "announce", "--settle", "100ms", "--json", cgroup=box.target)
        clients.are_told()
        report = stop.exits(0).json
    assert (report["outcome"], report["killed"], report["lost"]) == ("drained", [], 0)
    assert "tracer" not in stop.stderr

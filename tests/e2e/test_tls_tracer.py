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


def test_service_is_sent_no_signal_that_it_catches(box):
    address = ("127.0.0.1", 8444)
    servers = [tls_servers.start_canned(box, "exits-on=SIGURG"),
               tls_servers.start_canned(box, "exits-on=SIGURG,SIGWINCH", address=address)]
    with Checkers(HTTP1, "/0") as told, Checkers(HTTP1, "/0", address=address) as untold:
        drain = open_ended_drain(box, "--tls", "announce")
        told.are_told(4)
        untold.flow(20)
        assert "catch both SIGURG and SIGWINCH" in drain.is_held_by("").interrupt().json["unannounced"]
    assert not untold.told_at and all(server.poll() is None for server in servers)


def test_tracer_inside_the_target_is_neither_work_nor_signalled(box):
    tls_servers.start_canned(box)
    with Checkers(HTTP1, "/0") as clients:
        stop = Agent(box, "stop", "--self", "--tls", "announce", "--settle", "100ms", "--json", cgroup=box.target)
        clients.are_told()
        report = stop.exits(0).json
    assert (report["outcome"], report["killed"], report["lost"]) == ("drained", [], 0)
    assert "tracer" not in stop.stderr


def test_watched_pod_is_traced_only_during_its_own_hook(box, node):
    pods = [node.pod(), node.pod()]
    servers = []
    for pod in pods:
        with pod.entered():
            servers.append(tls_servers.start(box, "node", address=pod.address, cgroup=pod.container()))
    agent = node.serve("--tls", "announce")
    with Checkers(HTTP1, "/", address=pods[0].address) as first, \
            Checkers(HTTP1, "/", address=pods[1].address) as second:
        hooks = [pod.served().hook("min-wait=10min&timeout=10min") for pod in pods]
        first.are_told(2)
        second.are_told(2)
        hooks[0].socket.close()
        until(lambda: thread_fields(servers[0].pid, "TracerPid") == {"0"}, "the first pod to be let go")
        second.are_told(10)
        first.flow(10)
        assert thread_fields(servers[0].pid, "TracerPid") == {"0"}
        hooks[1].socket.close()
        until(lambda: agent.cgroup.pids() == [agent.process.pid], "the tracer to exit")

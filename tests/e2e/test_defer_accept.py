"""A watcher reads the request that completes a handshake, though its packet comes before its socket exists."""
import contextlib
import ctypes
import os
import socket

import pytest

from harness import bpf, services, wire
from harness.agent import Agent, drain, settles, status
from harness.clients import LOCAL, PORT, Client, connect
from harness.patience import until
from harness.puppet import GET, OK, Line, Puppet, receive

POST = b"POST /a?secret HTTP/1.1\r\nContent-Length: 4\r\n\r\nbody"
PROXY = b"PROXY TCP4 192.0.2.1 192.0.2.2 50000 80\r\n"
SYS_PIDFD_GETFD, LISTENER_FD = 438, 3


def serve(box, *options):
    agent = Agent(box, "serve", "--cgroup", box.target.path, *options).says("serving /metrics")
    agent.await_parsers()
    return agent


def sees(box, *options, **expected):
    return settles(lambda: status(box, *options), expected)


def paths(box, count):
    """Until TCP acknowledges a request, it is counted but has no path."""
    return until(lambda: all(found := [each.get("path") for each in sees(box, requests=count)["blockers"]]) and found,
                 "the paths")


def opens_with(puppet, first_bytes):
    line = puppet.connect(first_bytes)
    assert receive(line.service, len(first_bytes)) == first_bytes
    return line


@contextlib.contextmanager
def listener_of(puppet):
    pidfd = os.pidfd_open(puppet.process.pid)
    with socket.socket(fileno=ctypes.CDLL(None).syscall(SYS_PIDFD_GETFD, pidfd, LISTENER_FD, 0)) as listener:
        os.close(pidfd)
        yield listener


@pytest.mark.every_kernel
@pytest.mark.always_sampled(address=LOCAL)
@pytest.mark.parametrize("address", [LOCAL, ("::1", PORT)], ids=["v4", "v6"])
def test_first_request_is_known_wherever_its_first_packet_ends(box, address):
    puppet, agent = Puppet(box, address, defers_accept=True), serve(box)
    sees(box, inflight=0)
    cuts = [(POST, at) for at in (7, 30, -4, -2, len(POST))] + [(PROXY + POST, at) for at in (20, len(PROXY), -2)]
    lines = [opens_with(puppet, sent[:at]).asks(sent[at:]) for sent, at in cuts]
    assert paths(box, len(lines)) == ["/a"] * len(lines)
    assert not bpf.entries(agent.process.pid, "early_requests")
    sees(box, "--ignore-path", "/a", inflight=0)
    for line in lines:
        line.says(OK)
    sees(box, connections=len(lines), inflight=0, unverified=0)


def test_health_check_and_ignored_path_hold_nothing(box):
    puppet = Puppet(box, defers_accept=True)
    serve(box, "--ignore-path", "/a")
    sees(box, inflight=0)
    for request in (POST, b"GET /up HTTP/1.1\r\nUser-Agent: kube-probe/1.34\r\n\r\n", GET):
        opens_with(puppet, request)
    assert [each["path"] for each in sees(box, "--ignore-path", "/a", requests=1)["blockers"]] == ["/"]


def test_only_what_the_listener_accepts_counts(box):
    puppet = Puppet(box, defers_accept=True)
    agent = serve(box)
    sees(box, inflight=0)
    client = box.enter_context(connect())
    with listener_of(puppet) as listener, wire.losing(listener, 1):
        client.sendall(POST)
        until(lambda: wire.retransmissions(client), "a retransmission")
        assert len(bpf.entries(agent.process.pid, "early_requests")) == 1
        sees(box, requests=0)
    line = Line(client, puppet.accepted())
    assert receive(line.service, len(POST)) == POST and paths(box, 1) == ["/a"]
    line.says(OK)
    sees(box, inflight=0, unverified=0)


def test_first_packet_that_no_watcher_saw_stays_unverified(box):
    puppet = Puppet(box, defers_accept=True)
    line = opens_with(puppet, POST[:-2])
    serve(box)
    sees(box, requests=1)
    opens_with(puppet, POST).says(OK)
    line.asks(POST[-2:]).says(OK)
    sees(box, connections=2, unverified=1)


def test_request_during_a_drain_is_adopted_at_its_response_if_no_ack_comes_first(box):
    puppet = Puppet(box, defers_accept=True)
    serve(box)
    sees(box, inflight=0)
    with listener_of(puppet) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_QUICKACK, 0)  # as HAProxy does
    client = box.enter_context(connect())
    stop = drain(box, "stop", "--no-announce")
    client.sendall(POST)
    line = Line(client, puppet.accepted())
    assert receive(line.service, len(POST)) == POST
    line.says(OK[:-1])
    stop.is_held_by("1 undelivered response")
    line.says(OK[-1:])
    assert stop.exits(0).json["certain"]


def test_stop_of_nginx_with_deferred_accept_is_certain(box):
    services.start(box, services.nginx(box, [f"127.0.0.1:{PORT} deferred"], backend="return 200 ok;"))
    serve(box)
    sees(box, inflight=0)
    for _ in range(20):
        box.enter_context(Client().get().socket)
    sees(box, connections=20, unverified=0)
    assert drain(box, "stop").exits(0).json["certain"]

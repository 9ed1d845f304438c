"""TLS, and protocols that ebbtide cannot read."""
import ssl
import termios

import pytest

from harness import services, wire
from harness.agent import Sampler, drain, open_ended_drain
from harness.clients import LOCAL, PORT, Client
from harness.load import Posters, executed
from harness.patience import until
from harness.puppet import GET, OK, OK_AND_CLOSE, Puppet, queued, receive

TLS_SERVERS = [services.nginx_tls, services.node_tls, services.go_tls]


def start_tls(box, server):
    services.await_listener(box.spawn(server(box)))


def tls_client(context, session=None):
    client = Client()
    client.socket = context.wrap_socket(client.socket, session=session)
    return client


@pytest.mark.every_kernel(server=TLS_SERVERS[0], version=ssl.TLSVersion.TLSv1_3)
@pytest.mark.parametrize("version", [ssl.TLSVersion.TLSv1_3, ssl.TLSVersion.TLSv1_2])
@pytest.mark.parametrize("server", TLS_SERVERS)
def test_handshakes_and_tickets_are_neither_requests_nor_replies(box, server, version):
    start_tls(box, server)
    context = ssl._create_unverified_context()
    context.maximum_version = version
    sampler = Sampler(box, "--presume-busy", "0")

    silent = tls_client(context)
    sampler.sees(connections=1, inflight=0, unverified=0, active_ns=0)
    first = tls_client(context).get()
    resumed = tls_client(context, first.socket.session)
    assert resumed.socket.session_reused
    sampler.sees(connections=3, inflight=0)

    slow = [tls_client(context).send("/hold") for _ in range(10)] + [silent.send("/hold"), resumed.send("/hold")]
    until(lambda: services.held_count(box) == len(slow), "the requests to reach the handler")
    # On a slow machine a second ticket comes too late to be known for one, and its request is only presumed.
    seen = sampler.sample()
    assert seen["requests"] + len(seen["not_awaited"]) == len(slow) > 2 * len(seen["not_awaited"])
    services.release(box)
    assert [client.body() for client in slow] == [b"done"] * len(slow)
    sampler.sees(inflight=0)


@pytest.mark.parametrize("server", TLS_SERVERS)
def test_request_reply_answers_all_that_was_read_and_lets_no_more_in(box, server):
    start_tls(box, server)
    clients = Posters(tls=True, pause_ms=20)
    assert drain(box, "stop", "--protocol", f"{PORT}=request-reply").exits(0).json["cut"] == []
    assert executed(box) == clients.ended().answered


@pytest.mark.parametrize("server", TLS_SERVERS)
def test_natural_pause_executes_no_id_without_its_reply(box, server):
    start_tls(box, server)
    clients = Posters(6, work_ms=30, pause_ms=300, tls=True)
    drain(box, "stop", settle="10ms").exits(0)
    assert executed(box) == clients.ended().answered


def test_drain_that_finds_no_pause_suggests_request_reply_and_a_joiner_can_take_the_hint(box):
    start_tls(box, services.node_tls)
    clients = Posters(8, tls=True)
    wait = drain(box, "wait").says(f"--protocol {PORT}=request-reply")
    assert wait.stderr.index("could not be told to leave") < wait.stderr.index("request-reply")
    drain(box, "stop", "--protocol", "9=stream", "--protocol", f"{PORT}=request-reply").exits(0)
    wait.exits(0)
    assert executed(box) == clients.ended().answered


@pytest.mark.every_kernel
def test_request_reply_lets_an_exchange_finish_and_serves_the_next_if_the_drain_is_aborted(box):
    puppet = Puppet(box)
    half_asked = puppet.connect().asks(b"\1ask").says(b"\2reply").asks(b"\1the first half")
    wait = open_ended_drain(box, "--protocol", "request-reply")
    half_asked.asks(b" and the second").says(b"\2reply")
    newcomer = puppet.connect().asks(b"\1ask").says(b"\2reply")

    for line in (half_asked, newcomer):
        line.client.sendall(b"\1again")
        until(lambda: wire.retransmissions(line.client), "the client to try again")
        assert not queued(line.service, termios.FIONREAD)
    wait.is_held_by("nothing in flight").interrupt()
    assert [receive(line.service, 6) for line in (half_asked, newcomer)] == [b"\1again"] * 2


def test_request_reply_tells_an_http_client_first_and_holds_it_back_if_it_will_not_listen(box):
    line = Puppet(box, LOCAL).connect().asks(GET).says(OK)
    open_ended_drain(box, "--protocol", "request-reply")
    assert line.asks(GET).delivers(OK) == OK_AND_CLOSE
    line.client.sendall(GET)
    until(lambda: wire.retransmissions(line.client), "the client to try again")
    assert not queued(line.service, termios.FIONREAD)


def test_request_reply_lets_in_a_first_request_after_a_greeting_and_none_after_a_refused_upload(box):
    puppet = Puppet(box)
    open_ended_drain(box, "--protocol", "request-reply", "--no-announce")
    puppet.connect().says(b"220 ready\r\n").asks(b"\1ask")

    line = puppet.connect().asks(b"PUT / HTTP/1.1\r\nExpect: 100-continue\r\nContent-Length: 999\r\n\r\n").says(OK)
    line.client.sendall(GET)
    until(lambda: wire.retransmissions(line.client), "the client to try again")
    assert not queued(line.service, termios.FIONREAD)

"""Connections that no parser follows, or that one could misread."""
import socket
import ssl
import threading
import time
from pathlib import Path

import pytest

from harness import services
from harness.agent import Sampler, drain, held_drain, open_ended_drain
from harness.clients import LOCAL, Client, Session, connect, who
from harness.patience import PROMPTLY, until
from harness.puppet import OK, OK_AND_CLOSE, Puppet
from harness.services import release, start


@pytest.mark.every_kernel(tls=False)
@pytest.mark.parametrize("tls", [False, True], ids=["clear", "tls"])
def test_reply_that_paused_before_the_attach_is_waited_for_as_nothing_listens_to_its_client(box, tls):
    keys = ("--certfile", "certificate", "--keyfile", "key") if tls else ()
    if tls:
        services.write_certificate(box)
    services.await_listener(box.spawn(services.gunicorn(box, "--threads", "4", *keys)))
    idle, paused = Client(), Client()
    for client in (idle, paused) if tls else ():
        client.socket = ssl._create_unverified_context().wrap_socket(client.socket)
    idle.get()
    paused.send("/pause")
    until(lambda: services.held_count(box), "the first half")

    stop = drain(box, "stop", "--min-wait", "1s")
    stop.is_held_by(f"1 undelivered response, oldest {who(paused.socket)}").is_held_by("1 undelivered response")
    release(box)
    assert paused.body() == b"half done"
    assert stop.exits(0).json["lost"] == 0


def test_subscriber_that_nothing_listens_to_holds_for_a_limited_time(box):
    start(box, services.gunicorn(box))
    subscriber, = services.hold(box, path="/pause")
    report = drain(box, "wait", "--presume-busy", "1s", settle="500ms").exits(0).json
    assert report["elapsed_ms"] >= 2000 and [doubt["who"] for doubt in report["doubts"]] == [who(subscriber.socket)]


def test_socket_that_a_poll_loop_leaves_now_and_then_holds_nothing(box):
    services.start_python(box, f"""if True:
        import select, socket
        listener = socket.create_server({LOCAL})
        print()
        client, _ = listener.accept()
        while True:
            if select.select([client], [], [], 0.001)[0]:
                client.sendall(b"+\\n" * len(client.recv(99).splitlines()))""")
    Session(box).step()
    assert drain(box, "stop", "--timeout", "10s", "--cpu-threshold", "100", settle="1s").exits(0).json["cut"] == []


def test_pause_in_a_conversation_is_not_its_end(box):
    services.start_line_server(box)
    session = Session(box).step()
    stop = drain(box, "stop", settle=None, through=PROMPTLY)
    for _ in range(2):
        stop.is_held_by("1 unverified connection").is_held_by("1 unverified connection").is_held_by("unverified")
        session.step()
    session.socket.close()
    assert stop.exits(0).json["certain"]


@pytest.mark.parametrize("line, least_ms", [(b"ping\n", 3000), (b"a step that is too long to be a heartbeat\n", 6000)])
def test_conversation_that_never_ends_holds_for_a_limited_time(box, line, least_ms):
    services.start_line_server(box)
    session = Session(box).step()
    wait = drain(box, "wait", "--gate", "refuse", "--presume-busy", "3s", settle=None)
    while wait.is_running():
        session.step(line)
        time.sleep(1.6)
    report = wait.exits(0).json
    assert report["elapsed_ms"] >= least_ms and [doubt["who"] for doubt in report["doubts"]] == [who(session.socket)]


@pytest.mark.parametrize("verb", ["stop", "wait"])
def test_session_that_is_silent_all_through_a_short_timeout_does_not_make_it_time_out(box, verb):
    services.start_line_server(box)
    Session(box).step()
    report = drain(box, verb, "--timeout", "4500ms", settle=None, through=PROMPTLY).exits(0).json
    assert (report["certain"], report["cut"]) == (False, [])


@pytest.mark.parametrize("options", [("--settle", "1s"), ("--now",)], ids=["settle", "now"])
def test_conversation_is_not_waited_for_if_the_user_says_how_long_to_wait(box, options):
    services.start_line_server(box)
    Session(box).step()
    assert "unverified connection" not in drain(box, "stop", *options, settle=None).exits(0).stderr


def test_port_that_is_seen_to_speak_http_needs_no_patience(box):
    start(box, services.go(box))
    silent, other = Client().get(), Client().get()
    stop = drain(box, "stop", "--min-wait", "1h", "--timeout", "2h", settle=None).is_held_by("2 unverified")
    other.get()
    start_of_rest = len(stop.stderr)
    stop.is_held_by("nothing in flight")
    assert "1 unverified" not in stop.stderr[start_of_rest:]
    silent.get()


@pytest.mark.every_kernel(began="before")
@pytest.mark.parametrize("began", ["before", "during"])
def test_acknowledgement_holds_for_a_limited_time(box, began):
    services.start_line_server(box)
    session = Session(box)
    if began == "before":
        session.step().socket.sendall(b"ack\n")
    with held_drain(box, "stop", "--presume-busy", "1500ms") as stop:
        if began == "during":
            session.step().socket.sendall(b"ack\n")
    report = stop.exits(0).json
    assert report["elapsed_ms"] >= 1500 and (report["certain"], report["lost"]) == (False, 0)
    assert [each["who"] for each in report["not_awaited"]] == [who(session.socket)]


@pytest.mark.parametrize("beside", ["tls", "http"])
def test_pong_lapses_inside_tls_and_on_a_port_that_speaks_http(box, beside):
    services.write_certificate(box)
    services.start_python(box, f"""if True:
        import socket, ssl, threading
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain("certificate", "key")

        def serve(client):
            client = context.wrap_socket(client, server_side=True) if {beside == "tls"} else client
            while word := client.recv(99):
                client.sendall({{b"G": {OK}, b"S": b"PING\\r\\n"}}.get(word[:1], b""))

        listener = socket.create_server({LOCAL})
        print()
        while True:
            threading.Thread(target=serve, args=(listener.accept()[0],), daemon=True).start()""")
    client = ssl._create_unverified_context().wrap_socket(connect()) if beside == "tls" else connect()
    client.sendall(b"SUB\r\n")
    assert client.recv(99) == b"PING\r\n"
    client.sendall(b"PONG\r\n")
    wait = drain(box, "wait", "--presume-busy", "1s")
    if beside == "http":
        Client().get().socket.close()
    assert [each["who"] for each in wait.exits(0).json["not_awaited"]] == [who(client)]


@pytest.mark.parametrize("word", [b"a request that is too long to be an acknowledgement, in any protocol", b"late"])
def test_last_word_that_is_long_or_late_holds_to_the_timeout(box, word):
    services.start_line_server(box)
    session = Session(box).step()
    time.sleep(0.5 * (word == b"late"))
    session.socket.sendall(word)
    assert drain(box, "stop", "--presume-busy", "0", "--timeout", "1s").exits(3).json["lost"] == 1


def test_upload_that_pauses_after_an_early_reply_is_waited_for(box):
    start(box, services.node(box))
    client = Client()
    with held_drain(box, "stop") as stop:
        client.socket.sendall(b"PUT /upload HTTP/1.1\r\nHost: test\r\nContent-Length: 8\r\n\r\nhalf")
        assert not client.head().will_close
    stop.is_held_by("1 request").is_held_by("1 request")
    client.socket.sendall(b"done")
    assert stop.exits(0).json["certain"] and (box.dir / "uploaded").read_bytes() == b"halfdone"


def test_upload_from_before_the_attach_that_pauses_after_an_early_reply_is_waited_for(box):
    line = Puppet(box).connect().asks(b"PUT / HTTP/1.1\r\nContent-Length: 12\r\n\r\nsome")
    stop = drain(box, "stop", settle=None)
    line.asks(b"more").says(OK)
    stop.is_held_by("1 unverified connection").is_held_by("1 unverified connection")
    line.asks(b"last").hang_up()
    stop.exits(0)


def test_eof_for_a_client_from_before_the_attach_spares_its_upload(box):
    line = Puppet(box).connect().asks(b"PUT / HTTP/1.1\r\nContent-Length: 8\r\n\r\nsome")
    wait = open_ended_drain(box)
    assert line.delivers(OK) == OK_AND_CLOSE and line.client.recv(1) == b""
    line.asks(b"more")
    wait.is_held_by("1 request")


@pytest.mark.parametrize("piece_bytes", [64, 1000])
def test_reply_to_an_upload_of_a_program_is_followed(box, piece_bytes):
    start(box, services.node(box))
    body, client = Path("/bin/true").read_bytes(), Client()
    client.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    client.socket.sendall(b"POST /pause HTTP/1.1\r\nHost: test\r\nContent-Length: %d\r\n\r\n" % len(body))
    stop = drain(box, "stop")
    for at in range(0, len(body), piece_bytes):
        client.socket.sendall(body[at:at + piece_bytes])
    stop.is_held_by("1 undelivered response").is_held_by("1 undelivered response")
    release(box)
    assert client.body() == b"half done"
    stop.exits(0)


@pytest.mark.every_kernel
def test_binary_request_that_looks_like_a_websocket_frame_is_a_request(box):
    msgpack = b"\x82\xa6method\xa3sum\xa6params\xb8".ljust(44, b"1")
    puppet = Puppet(box)
    older = puppet.connect().asks(b"\x80").says(b"\xc0")
    sampler = Sampler(box)
    for line in (older, puppet.connect()):
        line.asks(msgpack)
    sampler.sees(requests=2, streams=0)


@pytest.mark.parametrize("tls", [False, True], ids=["clear", "tls"])
def test_busy_transactions_get_no_hint_that_would_cut_them(box, tls):
    services.write_certificate(box)
    services.start_python(box, f"""if True:
        import socket, ssl
        listener = socket.create_server({LOCAL})
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain("certificate", "key")
        print()
        client, _ = listener.accept()
        client = context.wrap_socket(client, server_side=True) if {tls} else client
        while statement := client.recv(999):
            client.sendall(statement)""")
    client = ssl._create_unverified_context().wrap_socket(connect()) if tls else connect()

    def transact():
        with client:
            while all(client.send(each) and client.recv(999) for each in (b"begin", bytes(range(1, 200)), b"commit")):
                time.sleep(0.01)

    load = threading.Thread(target=transact)
    load.start()
    wait = drain(box, "wait", "--timeout", "2500ms", settle="1s").exits(4)
    client.shutdown(socket.SHUT_RD)
    load.join()
    assert "request-reply" not in wait.stderr + wait.stdout and "encrypted or unknown" in wait.json["unannounced"]

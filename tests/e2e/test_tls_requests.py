"""What is known of a single request inside TLS, and what a drain makes of it."""
import json
import ssl

import pytest

from harness import services, tls_servers
from harness.clients import who
from harness.patience import until
from harness.tls_clients import HTTP1, HTTP2, Http1Client, client_for, hold, lanes
from harness.tls_probes import probing_drain, probing_top

UPGRADE = (b"GET /socket HTTP/1.1\r\nHost: test\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n"
           b"Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n\r\n")
MESSAGE, ECHO = b"\x81\x84\0\0\0\0tick", b"\x81\x04tick"


def test_blocker_in_tls_has_its_method_and_path_and_a_health_check_is_none(box):
    tls_servers.start(box, "nginx")
    top, checker, client = probing_top(box), Http1Client(), Http1Client()
    checker.socket.sendall(b"GET /hold HTTP/1.1\r\nHost: a\r\nUser-Agent: kube-probe/1.31\r\n\r\n")
    client.socket.sendall(b"GET /hold?key=secret HTTP/1.1\r\nHost: a\r\nCookie: secret\r\n\r\n")
    until(lambda: services.held_count(box) == 2, "the requests to reach the handler")
    blocker, = top.sees(connections=2, inflight=1)["blockers"]
    assert {"method": "GET", "path": "/hold", "in_tls": True}.items() <= blocker.items()
    services.release(box)
    assert checker.body() == client.body() == b"done"
    top.sees(inflight=0, requests_total=1)
    assert "secret" not in json.dumps(top.lines()) + top.agent.stderr


@pytest.mark.every_kernel(name="nginx")
@pytest.mark.parametrize("name, protocol", [("nginx", HTTP1), ("gunicorn", HTTP1), ("node", HTTP2), ("go", HTTP2)])
def test_paused_reply_slow_upload_and_slow_download_are_each_waited_for(box, name, protocol):
    """The download fills the socket, so the library takes parts of a write, and is offered the rest again."""
    content = services.write_large(box, 8 << 20)
    tls_servers.start(box, name, protocol)
    top = probing_top(box)
    paused, = hold(box, [client_for(protocol)], "/pause")
    upload = client_for(protocol).begin_post("/work?0", 10).upload(b"first")
    reader = client_for(protocol, receive_buffer=65536)
    download = reader.send("/large")

    def sees(*requests):
        """Nothing may be left to a guess, as it would be if a parser had lost its place."""
        seen = top.sees(requests=len(requests), inflight=len(requests), connections=3, unverified=0)
        assert [each["in_tls"] for each in seen["blockers"]] == [True] * len(requests)
        assert {each["peer"] for each in seen["blockers"]} == {who(each.socket).split()[0] for each in requests}

    sees(paused, upload, download)
    assert download.body() == content
    reader.get()
    sees(paused, upload)
    assert upload.upload(b"-last", is_last=True).body() == b"first-last"
    sees(paused)
    services.release(box)
    assert paused.body() == b"half done"
    sees()
    top.sees(inflight=0, requests_total=4)


@pytest.mark.parametrize("name, protocol", [("node", HTTP1), ("go", HTTP2)])
def test_requests_in_tls_that_a_crash_cuts_are_lost_and_answered_ones_are_not(box, name, protocol):
    server = tls_servers.start(box, name, protocol)
    idle, clients = client_for(protocol).get(), lanes(box, protocol, 3)
    wait = probing_drain(box, "wait", "--min-wait", "1h", "--timeout", "2h")
    for client in (idle, *clients):
        client.get()
    held = hold(box, clients)
    server.kill()
    assert [request.body() for request in held] == [None] * 3
    wait.process.wait()
    assert (wait.json["lost"], wait.json["certain"]) == (3, False)


def read_to_the_end(secured, answer=b""):
    """Returns what came in sound records. Any other byte raises an error, but for an end with no close_notify."""
    received = b""
    try:
        while more := secured.recv(4096):
            received += more
            secured.sendall(answer)
    except (ConnectionError, ssl.SSLEOFError):
        pass
    return received


@pytest.mark.needs_speed("the probes must be in place well before the timeout")
def test_streams_in_tls_get_no_byte_in_clear_text(box):
    """In clear text, the busy WebSocket would get a close frame, and the HTTP/2 client a GOAWAY."""
    tls_servers.start(box, "go")
    chat, feed, idle = Http1Client(), Http1Client(), client_for(HTTP2)
    stop = probing_drain(box, "stop", "--timeout", "4s", settle="1s")
    idle.get()
    feed.send("/events")
    chat.socket.sendall(UPGRADE)
    assert chat.socket.recv(4096).startswith(b"HTTP/1.1 101")
    chat.socket.sendall(MESSAGE)
    echoes = read_to_the_end(chat.socket, answer=MESSAGE)
    assert echoes and echoes == ECHO * (len(echoes) // len(ECHO))
    assert b"data: tick" in read_to_the_end(feed.socket)
    while idle.receive_frame():
        pass
    stop.process.wait()
    assert stop.json["streams"] == 2 and not idle.goaways

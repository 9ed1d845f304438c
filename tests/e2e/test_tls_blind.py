"""Calls whose plaintext is not known, and servers that tell their own TLS clients to leave."""
import grpc
import pytest

from harness import services, tls_clients, tls_servers
from harness.agent import BUILD, Sampler, drain, status
from harness.clients import LOCAL
from harness.patience import PATIENCE, until
from harness.tls_clients import HTTP1, HTTP2, Http1Client, Http2Client, Load
from harness.tls_probes import probing_drain

GRPC_SERVERS = {"go": [BUILD / "tests/apps/grpc/server"], "python": [services.PYTHON, services.APPS / "grpc_server.py"]}


def outlasts_the_settle_time(box, *options, **how):
    """With --settle, no pause of a conversation holds it. A line of progress that names nothing would not do."""
    return drain(box, "stop", "--max-sleep", "0", "--presume-busy", "1min", *options, **how).is_held_by("oldest")


def grpc_channel(box, server, tls):
    tls_servers.write_certificate(box)
    address = services.endpoint(LOCAL)
    services.await_listener(box.spawn([*GRPC_SERVERS[server], address, *["tls"] * tls]))
    if not tls:
        return grpc.insecure_channel(address)
    return grpc.secure_channel(address, grpc.ssl_channel_credentials((box.dir / "certificate").read_bytes()),
                               [("grpc.ssl_target_name_override", "test")])


@pytest.mark.parametrize("server, tls, mode", [("go", True, "read"), ("go", False, "read"), ("python", True, "off")])
def test_slow_grpc_call_is_waited_for_though_a_quick_one_followed_it_before_the_attach(box, server, tls, mode):
    with grpc_channel(box, server, tls) as channel:
        slow = channel.unary_unary("/test/Hold").future(b"", timeout=3 * PATIENCE)
        until(lambda: services.held_count(box), "the call to begin")
        assert channel.unary_unary("/test/Work")(b"~" * 500, timeout=PATIENCE) == b"~" * 500
        stop = outlasts_the_settle_time(box, "--tls", mode)
        services.release(box)
        assert slow.result() == b"done"
    assert stop.exits(0).json["lost"] == 0


def test_slow_grpc_call_is_waited_for_though_it_takes_long_to_find_that_the_server_has_grpc(box):
    """The thread that searches the service's files begins by naming itself, and strace holds it there."""
    late_survey = ["strace", "-fqqo", "/dev/null", "--seccomp-bpf", "-e", "prctl", "-e", "inject=prctl:delay_exit=1s"]
    with grpc_channel(box, "python", True) as channel:
        slow = channel.unary_unary("/test/Hold").future(b"", timeout=3 * PATIENCE)
        until(lambda: services.held_count(box), "the call to begin")
        until(lambda: channel.unary_unary("/test/Work")(b"~" * 500, timeout=PATIENCE) and not status(box)["requests"],
              "the server to have the last word")
        stop = outlasts_the_settle_time(box, "--tls", "off", through=late_survey)
        services.release(box)
        assert slow.result() == b"done"
    assert stop.exits(0).json["lost"] == 0


@pytest.mark.parametrize("server, quick_comes_first", [("node", True), ("go", False)])
def test_seven_slow_streams_from_before_the_attach_outlast_a_quick_one(box, server, quick_comes_first):
    tls_servers.start(box, server, HTTP2)
    # On a new connection the server's settings may come after the streams, which a given --settle would not wait for.
    client = Http2Client() if quick_comes_first else Http2Client().get()
    slow = tls_clients.hold(box, [client] * 7)
    if quick_comes_first:
        client.get()
    stop = outlasts_the_settle_time(box)
    if not quick_comes_first:
        client.get()
        stop.is_held_by("1 unverified connection")
    services.release(box)
    assert [stream.body() for stream in slow] == [b"done"] * 7
    client.socket.close()
    assert stop.exits(0).json["lost"] == 0


def test_streams_that_cannot_be_read_are_in_flight_and_an_idle_http1_client_is_not(box):
    tls_servers.start(box, "go", HTTP2)
    sampler = Sampler(box, "--tls", "off")
    idle = Http1Client().get().get()
    sampler.sees(connections=1, inflight=0)
    client = Http2Client()
    tls_clients.hold(box, [client] * 7)
    client.get()
    until(lambda: sampler.kinds() == ["unverified"], "the streams to be presumed")
    idle.socket.close()

    report = drain(box, "wait", "--tls", "off", "--presume-busy", "2s").exits(0).json
    assert not report["certain"] and [doubt["kind"] for doubt in report["doubts"]] == ["unverified"]


def test_late_slow_streams_beside_one_quick_call_are_not_left_to_a_handler(box):
    tls_servers.start(box, "hypercorn", HTTP2)
    client = Http2Client().get()
    (box.dir / "busy").touch()
    stop = probing_drain(box, "stop", "--busy-file", "busy", "--presume-busy", "100ms")
    slow = tls_clients.hold(box, [client] * 7)
    client.get()
    (box.dir / "busy").unlink()
    stop.is_held_by("7 requests").is_held_by("7 requests")
    services.release(box)
    assert [stream.body() for stream in slow] == [b"done"] * 7
    client.socket.close()
    assert "by itself" not in stop.exits(0).stderr


@pytest.mark.parametrize("protocol, mode", [(HTTP2, "read"), (HTTP1, "off")])
def test_restless_clients_are_left_to_a_go_server_that_has_asked_for_term(box, protocol, mode):
    tls_servers.write_certificate(box)
    tls_servers.await_server(box.spawn([*services.go(box), "graceful"]), protocol)
    load = Load(box, protocol, count=8)
    stop = drain(box, "stop", "--tls", mode, "--presume-busy", "1s", settle="500ms")
    report = stop.says("finishes what is in flight by itself").exits(0).json
    assert not report["timed_out"] and tls_clients.executed(box) == load.ended().answered

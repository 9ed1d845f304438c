"""Requests inside TLS, against the counts that real servers keep themselves."""
import pytest

from harness import services, tls_servers
from harness.clients import answers
from harness.patience import until
from harness.tls_clients import HTTP1, HTTP2, TLS12, TLS13, client_for, hold, lanes
from harness.tls_probes import probing_drain, probing_top
from harness.tls_servers import FIVE, books

EVERY_SERVER = [*((name, protocol) for protocol, names in FIVE.items() for name in names), ("gunicorn", HTTP1)]


def in_both_versions(box, protocol, count):
    return lanes(box, protocol, count, version=TLS13) + lanes(box, protocol, count, version=TLS12)


@pytest.mark.every_kernel
@pytest.mark.every_arch(name="go_stripped")
@pytest.mark.every_arch(name="nginx", protocol=HTTP1)
@pytest.mark.parametrize("name, protocol", EVERY_SERVER)
def test_counts_inside_tls_are_the_servers_own(box, name, protocol):
    tls_servers.start(box, name, protocol)
    old = [client.get() for client in in_both_versions(box, protocol, 2)]
    top = probing_top(box)
    asker = client_for(protocol).get()
    uncounted = books(name, asker)[1] + 1 - top.sees(requests=0, requests_total=2)["requests_total"]

    def compare(expected):
        until(lambda: books(name, asker)[0] == expected, "the server to come to rest")
        serving, begun = books(name, asker)
        # By our sample the question itself has been answered too.
        return top.sees(requests=serving, requests_total=begun - serving + 1 - uncounted)

    new = in_both_versions(box, protocol, 3)
    for client in (old + new) * 2:
        client.get()
    compare(0)
    held = hold(box, old)
    compare(4)
    held += hold(box, new)
    assert sum(blocker["count"] for blocker in compare(10)["blockers"] if blocker.get("in_tls")) == 10
    services.release(box)
    assert answers(held) == [b"done"] * 10
    compare(0)
    # An HTTP/2 connection that is older than the probes is presumed to have a stream that is too.
    for client in old if protocol == HTTP2 else ():
        client.socket.close()
    top.sees(inflight=0)


@pytest.mark.every_kernel
@pytest.mark.parametrize("name", FIVE[HTTP2])
def test_seven_slow_streams_outlast_a_quick_one(box, name):
    tls_servers.start(box, name, HTTP2)
    client = client_for(HTTP2).get()
    # In an emulated guest, the idle connection would have drained before the probes were loaded.
    (box.dir / "busy").touch()
    stop = probing_drain(box, "stop", "--busy-file", "busy", settle=None)
    slow = hold(box, [client] * 7)
    client.get()
    (box.dir / "busy").unlink()
    stop.is_held_by(": 7 requests, oldest")
    services.release(box)
    assert answers(slow) == [b"done"] * 7
    # Hypercorn does not exit before its clients have gone.
    client.socket.close()
    report = stop.exits(0).json
    assert (report["outcome"], report["lost"], report["cut"], report["timed_out"]) == ("drained", 0, [], False)


@pytest.mark.parametrize("name", ["go", "hypercorn"])
def test_streams_that_arrive_with_the_end_of_the_handshake_are_counted(box, name):
    tls_servers.start(box, name, HTTP2)
    top = probing_top(box)
    clients = [client_for(HTTP2, at_once=["/hold"] * 7) for _ in range(2)]
    top.sees(requests=14, inflight=14, unverified=0)
    services.release(box)
    assert [answers(client.streams.values()) for client in clients] == [[b"done"] * 7] * 2
    top.sees(inflight=0, unverified=0)


@pytest.mark.needs_speed("only one connection in some hundreds has the two at the same instant")
def test_settings_that_cross_the_preface_are_no_reply(box):
    """Go writes its settings in one thread while it reads the client's preface in another."""
    tls_servers.start(box, "go", HTTP2)
    top = probing_top(box)
    for _ in range(800):
        box.enter_context(client_for(HTTP2).get().socket)
    seen = top.sees(connections=800, requests=0)
    # A connection that the probes have lost is judged by its packets, and says so.
    assert seen["requests_total"] == 800 or seen["unverified"]


@pytest.mark.parametrize("name, protocol", [("nginx", HTTP1), ("node", HTTP2), ("go", HTTP1)])
def test_session_at_a_reused_address_starts_afresh(box, name, protocol):
    """Every other connection ends in the middle of a request, which the next must not inherit."""
    tls_servers.start(box, name, protocol)
    top = probing_top(box)
    for number in range(20):
        client = client_for(protocol).get()
        if number % 2:
            client.begin_post("/work?0", 100).upload(b"less than was promised")
        client.socket.close()
    before = top.sees(connections=0, inflight=0)["requests_total"]
    assert before >= 20
    clients = [client_for(protocol).get() for _ in range(4)]
    top.sees(connections=4, inflight=0, unverified=0, requests_total=before + 4)
    hold(box, clients[:3])
    top.sees(requests=3, idle=1)

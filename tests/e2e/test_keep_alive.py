"""The headline: busy keep-alive clients, real servers, and no failed request."""
import collections
import re
import signal
import subprocess

import pytest

from harness import services, wire
from harness.agent import drain
from harness.clients import PORT, Client
from harness.load import Posters, executed, executed_bytes
from harness.patience import PATIENCE, until
from harness.services import start

SERVERS = [services.nginx_before_node, services.gunicorn_threads, services.node, services.go, services.java]
URL = f"http://127.0.0.1:{PORT}/work?20"
FRONT, SPARE = ("127.0.0.1", 8070), ("127.0.0.1", 8071)


@pytest.mark.parametrize("pause_ms", [0, 60], ids=["back-to-back", "with-pauses"])
@pytest.mark.parametrize("server", SERVERS)
def test_no_request_fails(box, server, pause_ms):
    start(box, server(box))
    clients = Posters(pause_ms=pause_ms)
    report = drain(box, "stop", settle="500ms" if pause_ms else "100ms").exits(0).json
    assert clients.ended().failed == set()
    assert executed(box) == clients.answered
    assert (report["cut"], report["unannounced"]) == ([], None)


@pytest.mark.parametrize("host, offloads", [(wire.NEAR_V4, False), (wire.NEAR_V6, True)])
def test_no_request_fails_across_a_link_that_loses_packets_both_ways(box, host, offloads):
    far = wire.veth(box, offloads)
    start(box, services.node(box, "::"))
    with far.entered():
        clients = Posters(address=(host, PORT))
        wire.lose_arrivals(box, 5)
    wire.lose_arrivals(box, 5)
    # A request that is lost three times over takes 1.4 s to arrive.
    drain(box, "stop", settle="2s").exits(0)
    assert clients.ended().failed == set()
    assert executed(box) == clients.answered


@pytest.mark.host_only
def test_control_sigterm_fails_busy_clients(box):
    server = start(box, services.nginx_before_node(box))
    clients = Posters()
    server.terminate()
    assert clients.ended().failed


def test_without_the_announcement_there_is_no_pause_and_it_says_what_would_help(box):
    start(box, services.node(box))
    clients = Posters(8)
    report = drain(box, "stop", "--no-announce", "--timeout", "3s").exits(3).json
    assert f"--protocol {PORT}=request-reply" in report["hint"]
    assert clients.ended().failed


def test_run_announces_too(box):
    agent = services.start_under_run(box, services.node(box), "--settle", "100ms")
    clients = Posters()
    agent.process.terminate()
    agent.exits(0)
    assert clients.ended().failed == set()


def restart_under(box, command, is_endless=False):
    """The old server is drained while that client runs. Returns what the client printed."""
    start(box, services.nginx_before_node(box))
    client = box.spawn(command, box.outside, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    until(lambda: executed_bytes(box) > 100, "the load")
    assert drain(box, "stop", "--gate", "hold").exits(0).json["cut"] == []
    start(box, ["nginx", "-e", "stderr", "-c", box.dir / "nginx.conf"])
    if is_endless:
        by_then = executed_bytes(box)
        until(lambda: executed_bytes(box) > by_then + 300, "the successor to take the load")
        client.send_signal(signal.SIGINT)
    output = client.communicate(timeout=PATIENCE)[0]
    assert client.returncode == 0, output
    return output


def test_hey(box):
    output = restart_under(box, ["hey", "-z", "60s", "-c", "32", "-m", "POST", "-d", "id", URL], True)
    assert re.findall(r"\[(\d+)\]\s+\d+ responses", output) == ["200"] and "Error" not in output, output


def test_wrk(box):
    (box.dir / "post.lua").write_text('wrk.method = "POST"; wrk.body = "id"')
    output = restart_under(box, ["wrk", "-t1", "-c32", "-d60s", "--timeout", "20s", "-s", "post.lua", URL], True)
    assert "requests in" in output and "Socket errors" not in output and "Non-2xx" not in output, output


def test_curl(box):
    """It would hide a failure by trying again, so count what was executed too."""
    output = restart_under(box, ["curl", "-sSf", "-d", "id;", "--fail-early", *[URL] * 100])
    assert output == "id;" * 100 == (box.dir / "executed").read_text().replace("\n", "")


def test_h2load_speaking_http1(box):
    (box.dir / "body").write_text("id")
    output = restart_under(box, ["h2load", "--h1", "-n", "3200", "-c", "32", "-d", "body", URL])
    assert "3200 succeeded, 0 failed, 0 errored" in output, output


@pytest.mark.parametrize("proxy", [services.nginx_in_front, services.haproxy_in_front])
def test_front_proxy_moves_to_the_spare_with_no_error(box, proxy):
    start(box, services.go(box))
    start(box, services.go(box, SPARE), SPARE, box.outside)
    start(box, proxy(box, FRONT, SPARE), FRONT, box.outside)
    clients = Posters(address=FRONT)
    drain(box, "stop").exits(0)

    by_then = len(clients.answered)
    until(lambda: len(clients.answered) > by_then + 64 or clients.failed, "the spare to serve")
    assert clients.stop().failed == set()
    assert set(collections.Counter((box.dir / "executed").read_text().split()).values()) == {1}
    Client(FRONT).get()

"""The kubelet sends SIGTERM on any reply, so nothing may make a hook return early, or stall the agent."""
import contextlib
import fcntl
import json
import os
import pty
import resource
import select
import signal
import socket
import ssl
import threading
import time
import tty
from pathlib import Path

import pytest

from harness import services
from harness.agent import EBBTIDE
from harness.clients import connect
from harness.patience import until
from harness.pods import AGENT, HOOK_PORT, Hook, hook_errors
from harness.watchers import Exporter

AT_ONCE = "min-wait=0&settle=0"


@pytest.fixture
def pod(node):
    pod = node.pod("systemd")
    pod.server = pod.start_server()
    pod.door = pod.host, HOOK_PORT
    return pod


def is_healthy():
    return Hook(AGENT, "/healthz").reply() == (200, "ok\n")


def test_mistyped_hook_drains_and_is_logged_and_counted(box, node, pod):
    node.serve("--min-wait", "0", "--settle", "100ms")
    paths = ["/drain/", "/", "/Drain", "/drain%zz", "/drain&timeout=1ms", "/pre stop"]
    queries = ["minwait=5s", "timeout=10sec0", "timeout=0", "timeout=", "timeout", "=", "settle=%zz", "settle=-1",
               "timeout=1ms%00", "timeout=1ms;settle=0", "timeout=1ms&timeout=9min", "timeout=1ms?settle=0", "é={|}"]
    held, = services.hold(box, address=pod.address)
    hooks = [Hook(pod.door, path) for path in paths] + [pod.hook(query) for query in queries]
    hooks += [pod.hook("timeout=9m 30s&&"), pod.hook("timeout=999d"), Hook(pod.door, "/drain", method="POST"),
              Hook(pod.door, "/drain", headers=f"Cookie: {'x' * 20000}\r\n")]
    expected = dict(path=len(paths), parameter=len(queries), request=2)
    until(lambda: hook_errors() == expected, hook_errors)
    assert node.agent.stderr.count(f"pod shop/{pod.name} drains all the same") == sum(expected.values())
    assert not any(hook.has_returned() for hook in hooks)

    services.release(box)
    replies = [hook.reply() for hook in hooks]
    assert [status for status, _ in replies] == [200] * (len(hooks) - 2) + [501, 400]
    assert {json.loads(body)["outcome"] for _, body in replies} == {"drained"} and held.body() == b"done"


def test_good_parameters_are_kept_beside_a_bad_one(box, node, pod):
    node.serve("--timeout", "1h")
    services.hold(box, address=pod.address)
    for path in ("/drain?minwait=1&timeout=100ms", "/drain?timeout=100ms&timeout=soon", "/drian?timeout=100ms&x"):
        assert Hook(pod.door, path).report()["timed_out"]


def test_mistyped_hook_of_a_host_network_pod_drains(node):
    pod = node.pod(host_network=True)
    node.serve()
    for path in (f"/drain/?pod={pod.uid}", f"/stop?pod={pod.uid}", f"/drain?pod={pod.uid}&port=1"):
        assert Hook(AGENT, f"{path}&{AT_ONCE}", agent="curl/8").report()["pod"] == pod.uid
    assert Hook(AGENT, "/favicon.ico", agent="curl/8").reply()[0] == 404
    assert hook_errors() == dict(path=2, parameter=1)


def test_hook_that_can_get_no_drain_waits_as_a_sleep_would(box, node, pod):
    agent = node.serve()
    (box.state_dir / f"{pod.cgroup.path.stat().st_ino}.lock").mkdir()
    began = time.monotonic()
    hooks = [pod.hook("timeout=1s"), Hook(pod.door, "/healthz?timeout=1s"), Hook(AGENT, "/drain?prot=80&timeout=1s"),
             Hook(AGENT, "/drain?port=1&timeout=1s"), Hook(AGENT, "/stop?timeout=1s")]
    until(lambda: hook_errors() == dict(drain=1, path=1, pod=3), hook_errors)
    agent.process.terminate()
    select.select([hook.socket for hook in hooks], [], [], 20)
    assert time.monotonic() - began >= 1
    assert [hook.reply()[0] for hook in hooks] == [500, 404, 400, 404, 400]
    assert agent.exits(0).stderr.count("gets no drain") == 5 and node.logged(1)[0]["outcome"] == "error"


def test_hook_that_asks_for_longer_is_not_ended_by_the_one_that_it_joined(box, node, pod):
    node.serve()
    held, = services.hold(box, address=pod.address)
    brief = pod.hook(f"{AT_ONCE}&timeout=500ms")
    pod.draining()
    patient = pod.hook()
    assert brief.report()["timed_out"] and is_healthy() and not patient.has_returned()
    services.release(box)
    assert patient.report()["outcome"] == "drained" and held.body() == b"done"


def test_https_hook_is_refused_in_clear_text_so_that_the_kubelet_repeats_it(node, pod):
    node.serve()
    with connect(pod.door) as client, pytest.raises(ssl.SSLError, match="WRONG_VERSION_NUMBER|record layer failure"):
        ssl.create_default_context().wrap_socket(client, server_hostname="pod")
    assert hook_errors() == dict(request=1)


def test_head_is_answered_without_a_body(node):
    node.serve()
    for path in ("/healthz", "/metrics"):
        reply = Hook(AGENT, path, method="HEAD").socket.makefile("rb").read()
        assert reply.startswith(b"HTTP/1.1 200 ") and reply.endswith(b"\r\n\r\n")


def test_scraper_that_half_closes_after_its_request_is_answered(node):
    agent = node.serve()
    agent.process.send_signal(signal.SIGSTOP)
    scrape = Hook(AGENT, "/metrics", agent="nc")
    scrape.socket.shutdown(socket.SHUT_WR)
    agent.process.send_signal(signal.SIGCONT)
    assert "ebbtide_build_info" in scrape.reply()[1]


def blocked_pipe():
    reader, writer = os.pipe()
    fcntl.fcntl(writer, fcntl.F_SETPIPE_SZ, 4096)
    return reader, writer


def blocked_socket():
    reader, writer = socket.socketpair()
    writer.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 4096)
    return reader.detach(), writer.detach()


def blocked_terminal():
    reader, writer = pty.openpty()
    tty.setraw(writer)
    return reader, writer


@pytest.mark.parametrize("open_stream", [blocked_pipe, blocked_socket, blocked_terminal])
def test_output_that_nobody_reads_is_dropped_in_whole_lines_and_counted(box, node, pod, open_stream):
    reader, writer = open_stream()
    box.callback(os.close, reader)
    box.callback(os.close, writer)
    box.spawn([EBBTIDE, "serve", "--kubernetes", "--under", box.tree.path, "--pod-logs", node.logs],
              box.tree.child("agent"), stdout=writer, stderr=writer)
    # They make each record longer than a pipe takes at once.
    services.hold(box, 40, address=pod.served().address)
    reports = []

    def dropped(stream):
        return Exporter.samples()[f'dropped_lines_total{{stream="{stream}"}}']

    def hook_until_both_drop():
        reports.append(pod.hook("timeout=20ms&minwait=0").report())
        return dropped("stdout") and dropped("stderr")

    until(hook_until_both_drop, "lines to be dropped")
    assert is_healthy() and hook_errors()["log"] == dropped("stdout") and os.get_blocking(writer)

    text = bytearray()

    def has_all_that_was_not_dropped():
        while select.select([reader], [], [], 0)[0]:
            text.extend(os.read(reader, 65536))
        return text.endswith(b"\n") and text.count(b'{"pod"') + dropped("stdout") == len(reports)

    until(has_all_that_was_not_dropped, lambda: text)
    assert all(line.startswith(b"ebbtide: ") or json.loads(line) in reports for line in text.splitlines())


@contextlib.contextmanager
def flood(address, request):
    """Clients that connect as fast as they can. Each keeps its last 100 connections open."""
    done, sent = threading.Event(), []

    def client(number):
        kept = []
        while not done.is_set() and len(sent) < 20000:
            with contextlib.suppress(OSError):
                kept.append(connect(address, source=f"127.0.1.{number}" if address == AGENT else None))
                kept[-1].sendall(request)
                sent.append(number)
            if len(kept) > 100:
                kept.pop(0).close()
        for each in kept:
            each.close()

    threads = [threading.Thread(target=client, args=[number]) for number in range(1, 7)]
    for thread in threads:
        thread.start()
    try:
        until(lambda: len(sent) > 1000, "the flood to rise")
        yield
    finally:
        done.set()
        for thread in threads:
            thread.join()


@pytest.mark.parametrize("path", [None, "/healthz", "/metrics", "/drain?port=1", f"/drain?pod=*&{AT_ONCE}"])
def test_flood_keeps_out_neither_probes_nor_hooks(node, path):
    pod = node.pod(host_network=True)
    node.serve()
    with flood(AGENT, f"GET {path} HTTP/1.1\r\n\r\n".encode() if path else b"G"):
        began = time.monotonic()
        hook = Hook(AGENT, f"/drain?pod={pod.uid}&min-wait=300ms&settle=0")
        assert all(is_healthy() for _ in range(10))
        assert hook.report()["outcome"] == "drained" and time.monotonic() - began >= 0.3


def test_flood_on_a_pods_address_does_not_end_its_hook(box, node, pod):
    node.serve()
    held, = services.hold(box, address=pod.address)
    with flood(pod.door, b"GET /x?timeout=1ms HTTP/1.1\r\n\r\n"):
        hook = pod.hook()
        until(lambda: hook_errors().get("path", 0) > 1000, hook_errors)
        assert all(is_healthy() for _ in range(10)) and not hook.has_returned()
    services.release(box)
    assert hook.report()["outcome"] == "drained" and held.body() == b"done"
    assert node.agent.stderr.count("\n") < hook_errors()["path"]


def test_waiting_calls_leave_descriptors_for_probes_and_other_pods(box, node, pod):
    other = node.pod()
    resource.prlimit(node.serve().process.pid, resource.RLIMIT_NOFILE, (400, 400))
    services.hold(box, address=pod.address)
    first = pod.hook()
    pod.draining()
    crowd = [pod.hook() for _ in range(450)]
    assert crowd[-1].reply()[0] == 429 and hook_errors()["limit"]
    assert is_healthy() and other.hook().report()["outcome"] == "drained" and not first.has_returned()


def peak_kb(agent):
    return int(Path(f"/proc/{agent.process.pid}/status").read_text().split("VmHWM:")[1].split()[0])


def test_no_part_of_a_request_that_never_ends_is_kept(node, pod):
    # A hook with a Content-Length may begin a drain, and loading that drain's TLS probes takes 13 MB for a moment.
    agent = node.serve("--tls", "off")
    Path(f"/proc/{agent.process.pid}/clear_refs").write_text("5")
    before_kb = peak_kb(agent)
    line = b"GET /drain HTTP/1.1\r\n"
    chunked = line + b"Transfer-Encoding: chunked\r\n\r\n"
    for start, filler, status in [(b"", b"G", 400), (b"", b"\r\n", 400), (b"GET /", b"x", 400),
                                  (line, b"a: b\r\n", 400), (line + b"a:", b"b", 400), (line + b"a:", b"\r\n b", 400),
                                  (chunked, b"0", 413), (chunked + b"0\r\n", b"a: b\r\n", 413),
                                  (line + b"Content-Length: 999999999\r\n\r\n", b"x", 413)]:
        clients = [connect(address) for address in (AGENT, pod.door) for _ in range(16)]
        for client in clients:
            with pytest.raises(ConnectionError):
                client.sendall(start)
                for _ in range(1000):
                    client.sendall(filler * 10000)
            assert client.recv(12) == b"HTTP/1.1 %d" % status
            client.close()
    assert peak_kb(agent) - before_kb < 8192 and is_healthy()

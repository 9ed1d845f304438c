"""What could make an edit inside TLS harm a service. The server aborts if one of its own buffers changes."""
import signal
from pathlib import Path

import pytest

from harness import bpf, tls_servers
from harness.agent import open_ended_drain
from harness.patience import PATIENCE, until
from harness.tls_checkers import Checkers, checker_for, essence
from harness.tls_clients import HTTP1, HTTP2, TLS12
from harness.tls_probes import DEBUG

# It puts the Date in the fourth record, which a cramped server cannot reach until the client reads.
FAR = "/60000"


def announcing(box):
    return open_ended_drain(box, "--tls", "announce", env=DEBUG).says("that edit TLS")


def fetch_once(protocol, path, **how):
    client = checker_for(protocol, **how)
    with client.socket:
        return client.fetch(path)


def await_edits():
    until(lambda: fetch_once(HTTP1, "/0")[2], "a client to be told")


def editable_client(server, protocol, **how):
    """Under lockdown a new thread's writes are left alone until the tracer has it, which its handshake asks for."""
    def threads():
        return set(Path(f"/proc/{server.pid}/task").iterdir())

    older = threads()
    client = checker_for(protocol, **how)
    thread, = threads() - older
    if not bpf.may_write_to_processes():
        until(lambda: "TracerPid:\t0\n" not in (thread / "status").read_text(), "the tracer")
    return client


@pytest.mark.every_kernel
@pytest.mark.always_sampled(traits="read-only cramped seccomp")
@pytest.mark.parametrize("traits", ["forking", "read-only cramped seccomp"])
def test_threads_born_later_send_shared_buffers_that_never_change(box, traits):
    server = tls_servers.start_canned(box, *traits.split())
    with Checkers(HTTP1, "/0", receive_buffer=4096) as first, Checkers(HTTP2, "/0", receive_buffer=4096) as second:
        drain = announcing(box)
        first.are_told(10)
        second.are_told(10)
        drain.interrupt()
    assert server.poll() is None
    assert (box.dir / "stalled").exists() == ("cramped" in traits)


@pytest.mark.every_kernel
@pytest.mark.parametrize("protocol", [HTTP1, HTTP2])
def test_response_in_a_file_that_has_just_been_mapped_is_edited(box, protocol):
    """The server maps a file for each response that is new to it, and the library is the first to touch that."""
    server = tls_servers.start_canned(box, "read-only")
    announcing(box)
    await_edits()
    assert editable_client(server, protocol).fetch("/9000")[2]


@pytest.mark.every_kernel
def test_line_that_straddles_pages_is_edited_and_one_that_straddles_records_is_not(box):
    """Wherever the library's buffer lies, steps shorter than the line put some line across the end of a page."""
    server = tls_servers.start_canned(box)
    before_date = len(b"HTTP/1.1 200 OK\r\nX-Padding: \r\n")
    announcing(box)
    await_edits()
    client = editable_client(server, HTTP1)
    for padding in (*range(0, 4200, 30), *range(16300, 16400, 7)):
        headers, body, is_told = client.fetch(f"/{padding}")
        assert is_told == ((before_date + padding) // 16384 == (before_date + padding + 35) // 16384), padding
        date = ("connection", "close" + " " * 18) if is_told else ("date", "Fri, 25 Dec 2026 12:00:01 GMT")
        assert headers == [("x-padding", "p" * padding), date, ("content-length", "40000")]
        assert b"close" not in body


@pytest.mark.every_kernel
@pytest.mark.parametrize("protocol, ending", [(HTTP1, signal.SIGKILL), (HTTP2, signal.SIGSTOP)])
def test_agent_that_dies_or_stops_at_each_step_of_a_write_leaves_a_whole_response(box, protocol, ending):
    """One client has yet to ask, one has a write that is parsed and not yet edited, and one has had its edit."""
    server = tls_servers.start_canned(box, "cramped")
    paths = ["/0", FAR, "/0"]
    expected = [essence(*fetch_once(protocol, path)[:2]) for path in paths]
    drain = announcing(box)
    await_edits()
    clients = [editable_client(server, protocol, receive_buffer=2048) for _ in paths]
    requests = []
    for client, path in zip(clients[1:], paths[1:]):
        (box.dir / "stalled").unlink(missing_ok=True)
        requests.append(client.send(path))
        until((box.dir / "stalled").exists, "the write to stall")
    drain.process.send_signal(ending)
    if ending == signal.SIGKILL:
        until(lambda: not fetch_once(HTTP1, "/0")[2], "the kernel to take the probes out")

    answers = [client.finish(request) for client, request in zip(clients, [clients[0].send("/0"), *requests])]
    assert [essence(headers, body) for headers, body, _ in answers] == expected
    # The probes of a stopped agent go on, since they need nothing of it.
    assert [is_told for _, _, is_told in answers] == [ending == signal.SIGSTOP] * 2 + [True]
    assert server.poll() is None


@pytest.mark.every_kernel
def test_debugger_sees_no_signal_and_keeps_only_the_tracer_out(box):
    server = tls_servers.start_canned(box)
    tracer = box.spawn(["strace", "-f", "-qq", "-e", "trace=write", "-o", "trace", "-p", str(server.pid)], box.outside)
    until(lambda: f"TracerPid:\t{tracer.pid}\n" in Path(f"/proc/{server.pid}/status").read_text(), "strace")
    with Checkers(HTTP2, "/0") as clients:
        drain = announcing(box)
        if bpf.may_write_to_processes():
            clients.are_told(5)
            drain.interrupt()
        else:
            clients.flow(20)
            assert "a debugger" in drain.is_held_by("").interrupt().json["unannounced"] and not clients.told_at
    tracer.terminate()
    tracer.wait(PATIENCE)
    trace = (box.dir / "trace").read_text()
    assert "write(" in trace and "--- SIG" not in trace and server.poll() is None


@pytest.mark.every_kernel
def test_tls_1_2_is_edited_with_an_aead_and_read_with_cbc(box):
    ciphers = ["ECDHE-ECDSA-AES128-GCM-SHA256", "ECDHE-ECDSA-CHACHA20-POLY1305", "ECDHE-ECDSA-AES128-SHA256"]
    addresses = [("127.0.0.1", 8443 + index) for index in range(3)]
    for cipher, address in zip(ciphers, addresses):
        tls_servers.start_canned(box, f"ciphers={cipher}", address=address)
    with Checkers(HTTP1, "/0", address=addresses[2], version=TLS12) as unsafe:
        drain = announcing(box)
        for address in addresses[:2]:
            with Checkers(HTTP1, "/0", address=address, version=TLS12) as first, \
                    Checkers(HTTP2, "/0", address=address, version=TLS12) as second:
                first.are_told(2)
                second.are_told(2)
        unsafe.flow()
        warning = drain.is_held_by("").interrupt().json["unannounced"]
    assert "port 8445 could not be told to leave: their TLS cipher is not an AEAD" in warning
    assert not unsafe.told_at

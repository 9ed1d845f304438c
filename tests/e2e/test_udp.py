"""Datagrams: which of them hold a drain, and which a closed gate turns away."""
import contextlib
import signal
import socket
import subprocess
import threading

import pytest

from harness import services
from harness.agent import drain, held_drain, resume, status_settles
from harness.clients import LOCAL, PORT, family_of
from harness.patience import PATIENCE, halt, until

V6 = ("::1", PORT)
QUIC_INITIAL = b"\xc0\0\0\0\1" + bytes(1195)
QUIC_SHORT = b"\x41" + bytes(range(200, 230))


def start_echo(box, address=LOCAL, cgroup=None, shares=0):
    """It answers "hold" once the test releases it, and nothing that begins with "log"."""
    return services.start_python(box, f"""if True:
        import os, socket, threading

        def answer(data, client):
            if data == b"hold":
                open("held", "a").write(".")
                while not os.path.exists("release"):
                    threading.Event().wait(0.05)
            if data == b"ask":
                with socket.socket(server.family, server.type) as own:
                    own.sendto(b"inside", {address})
                    data = own.recv(99)
            if data.startswith(b"log"):
                os.write(1, data + b"\\n")
            else:
                server.sendto(data, client)

        os.chdir({str(box.dir)!r})
        server = socket.socket({int(family_of(address))}, socket.SOCK_DGRAM)
        if {shares}:
            server.setsockopt(socket.SOL_SOCKET, {shares}, True)
        server.bind({address})
        print()
        while True:
            threading.Thread(target=answer, args=server.recvfrom(2000)).start()""", cgroup=cgroup)


def client(box, address=LOCAL, port=0):
    connection = box.enter_context(socket.socket(family_of(address), socket.SOCK_DGRAM))
    connection.bind((address[0], port))
    connection.connect(address)
    connection.settimeout(PATIENCE)
    return connection


def ask(connection, data=b"hello"):
    """Returns None if the port is unreachable."""
    with contextlib.suppress(ConnectionRefusedError):
        connection.send(data)
        return connection.recv(2000)


def query(number):
    return number.to_bytes(2, "big") + b"\1\0\0\1\0\0\0\0\0\0\7example\0\0\1\0\1"


@contextlib.contextmanager
def repeating(action):
    """Calls it 20 times a second."""
    ended = threading.Event()

    def repeat():
        while not ended.wait(0.05):
            with contextlib.suppress(ConnectionRefusedError):
                action()

    thread = threading.Thread(target=repeat)
    thread.start()
    try:
        yield
    finally:
        ended.set()
        thread.join()


@pytest.mark.parametrize("address, data, presume", [(LOCAL, query(1), "0"), (V6, b"hello", "1h")], ids=["dns", "echo"])
def test_datagrams_that_still_arrive_keep_a_wait_open(box, address, data, presume):
    start_echo(box, address)
    asker, answers = client(box, address), []
    with repeating(lambda: answers.append(ask(asker, data))):
        wait = drain(box, "wait", "--min-wait", "0", "--timeout", "2h", "--presume-busy", presume, settle="1s")
        enough = len(answers) + 40
        until(lambda: len(answers) >= enough, "two seconds of answers")
        assert wait.is_running()
    assert not wait.exits(0).json["timed_out"] and set(answers) == {data}


@pytest.mark.parametrize("port, options", [
    (0, ["--presume-busy", "1s"]), (0, ["--ignore-port", str(PORT)]), (0, ["--ignore-peer", "127.0.0.1"]), (123, [])],
    ids=["guess", "port", "peer", "cluster"])
def test_endless_chatter_does_not_hold_a_wait(box, port, options):
    start_echo(box)
    asker = client(box, port=port)
    with repeating(lambda: ask(asker)):
        wait = drain(box, "wait", "--min-wait", "0", "--timeout", "10s", *options, settle="500ms")
        assert not wait.exits(0).json["timed_out"]


def test_services_own_metrics_and_queries_hold_nothing(box):
    upstream = box.enter_context(socket.socket(type=socket.SOCK_DGRAM))
    upstream.bind(("127.0.0.1", 0))
    upstream.settimeout(PATIENCE)
    services.start_python(box, f"""if True:
        import select, socket
        own = socket.socket(type=socket.SOCK_DGRAM)
        print()
        while True:
            own.sendto(b"hits:1|c", {services.UPSTREAM})
            own.sendto(b"ping", {upstream.getsockname()})
            own.recv(99)
            select.select([], [], [], 0.2)""")
    with repeating(lambda: upstream.sendto(*upstream.recvfrom(99))):
        wait = drain(box, "wait", "--min-wait", "0", "--timeout", "10s", settle="500ms")
        assert not wait.exits(0).json["timed_out"]


def test_queued_datagrams_are_read_before_the_signal(box):
    sink = start_echo(box)
    halt(sink)
    for _ in range(3):
        client(box).send(b"log")
    status_settles(box, inflight=3)
    stop = drain(box, "stop", "--presume-busy", "1h").is_held_by("3 datagrams")
    sink.send_signal(signal.SIGCONT)
    assert not stop.exits(0).json["timed_out"] and sink.stdout.read().split() == [b"log"] * 3


def test_sink_is_stopped_under_load_with_nothing_lost_in_silence(box):
    sink, sender, taken = start_echo(box), client(box), []

    def send():
        sender.send(b"log")
        if not sender.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR):
            taken.append(b"log")

    with repeating(send):
        assert not drain(box, "stop", settle="500ms").exits(0).json["timed_out"]
    assert sink.stdout.read().split() == taken


@pytest.mark.every_kernel(address=V6)
@pytest.mark.parametrize("address", [LOCAL, V6], ids=["v4", "v6"])
def test_closed_gate_refuses_requests_and_awaits_the_one_in_hand(box, address):
    start_echo(box, address)
    regular, slow = client(box, address), client(box, address)
    with held_drain(box, "stop", "--presume-busy", "1h") as stop:
        slow.send(b"hold")
        until(lambda: services.held_count(box), "the request to be read")
        until(lambda: not ask(regular), "the gate to close")
        assert not ask(client(box, address))
        assert ask(client(box, address, port=123), b"ask") == b"inside"
    stop.is_held_by("1 datagram")
    services.release(box)
    assert slow.recv(99) == b"hold" and not stop.exits(0).json["timed_out"]


def test_quic_connection_goes_on_behind_a_closed_gate(box):
    start_echo(box)
    busy, silent = client(box), client(box)

    def newcomer_is_refused():
        newcomer = client(box)
        newcomer.send(QUIC_INITIAL)
        return not ask(newcomer, QUIC_INITIAL)

    with held_drain(box, "stop") as stop:
        assert ask(busy, QUIC_SHORT) == ask(busy, QUIC_SHORT) == QUIC_SHORT
        until(newcomer_is_refused, "a new connection to be refused")
        assert ask(busy, QUIC_SHORT) == ask(silent, QUIC_SHORT) == QUIC_SHORT
    stop.exits(0)


def test_query_that_was_forwarded_before_the_attach_is_answered(box):
    upstream = box.enter_context(socket.socket(type=socket.SOCK_DGRAM))
    upstream.bind(services.UPSTREAM)
    upstream.settimeout(PATIENCE)
    dnsmasq = box.spawn(["dnsmasq", "--keep-in-foreground", "--conf-file=/dev/null", "--pid-file=", "--no-resolv",
                         "--log-facility=-", f"--port={PORT}", "--server=%s#%d" % services.UPSTREAM],
                        stderr=subprocess.PIPE)
    assert b"started" in dnsmasq.stderr.readline()
    asker = client(box)
    asker.send(query(7))
    forwarded, source = upstream.recvfrom(999)
    stop = drain(box, "stop", settle=None).is_held_by("1 datagram")
    upstream.sendto(forwarded[:2] + b"\x81\x80" + forwarded[4:], source)
    assert asker.recv(999)[:3] == b"\0\7\x81" and not stop.exits(0).json["timed_out"]


def test_suspension_refuses_until_it_is_lifted_and_spares_a_successor(box):
    server, asker = start_echo(box), client(box)
    drain(box, "suspend").exits(0)
    assert ask(asker, query(1)) and not ask(asker, query(2))
    assert resume(box) and ask(asker, query(3))

    drain(box, "suspend").exits(0)
    assert ask(asker, query(4)) and not ask(asker, query(5))
    server.kill()
    server.wait()
    start_echo(box)
    assert ask(asker, query(6)) and ask(asker, query(7))


def test_gate_opens_when_the_agent_is_killed(box):
    start_echo(box)
    asker = client(box)
    with held_drain(box, "stop") as stop:
        assert ask(asker, query(1)) and not ask(asker, query(2))
        stop.process.kill()
        until(lambda: ask(asker, query(3)), "the gate to open")


def test_port_that_an_outsider_shares_stays_open(box):
    start_echo(box, shares=socket.SO_REUSEPORT)
    start_echo(box, cgroup=box.outside, shares=socket.SO_REUSEPORT)
    with held_drain(box, "stop") as stop:
        assert all(ask(client(box), query(number)) for number in range(30))
    stop.exits(0)


def test_successor_that_binds_the_same_address_is_served(box):
    start_echo(box, shares=socket.SO_REUSEADDR)
    asker = client(box)
    with held_drain(box, "stop") as stop:
        assert ask(asker, query(1)) and not ask(asker, query(2))
        start_echo(box, cgroup=box.outside, shares=socket.SO_REUSEADDR)
        until(lambda: ask(asker, query(3)), "the successor to be reached")
    stop.exits(0)


def test_replies_reach_a_service_that_asks_from_an_address_of_its_choice(box):
    upstream = box.enter_context(socket.socket(type=socket.SOCK_DGRAM))
    upstream.bind(("127.0.0.1", 1812))
    upstream.settimeout(PATIENCE)
    services.start_python(box, """if True:
        import socket

        own = socket.socket(type=socket.SOCK_DGRAM)
        own.bind(("127.0.0.1", 0))
        print()
        while own.sendto(b"question", ("127.0.0.1", 1812)):
            own.recv(99)""")
    source = upstream.recvfrom(99)[1]
    with held_drain(box, "stop") as stop:
        for _ in range(15):
            upstream.sendto(b"answer", source)
            assert upstream.recv(99) == b"question"
            threading.Event().wait(0.1)
    stop.exits(0)

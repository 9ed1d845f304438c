"""What the consumer gate must never touch. The test plays the broker."""
import signal
import socket
import struct

import pytest

from harness import wire
from harness.agent import drain
from harness.brokers import REDIS, Redis
from harness.patience import PATIENCE, until
from harness.puppet import receive
from harness.services import start_python

FETCH = b"BLPOP jobs 0\r\n"
PULL, PUSH = Redis.option, ("--consumer", "127.0.0.1:6379=push")


class Worker:
    """It runs each line of Python that it is given. Its connection is `link`, and the far end is `broker`."""

    def __init__(self, box):
        self.listener = box.enter_context(socket.create_server(REDIS))
        self.listener.settimeout(PATIENCE)
        self.process = start_python(box, f"""if True:
            import os, select, socket, sys
            link = socket.create_connection({REDIS})
            print()
            for line in sys.stdin:
                print(eval(line))""")
        self.broker = box.enter_context(self.listener.accept()[0])
        self.broker.settimeout(PATIENCE)

    def begins(self, line):
        self.process.stdin.write(line.encode() + b"\n")
        self.process.stdin.flush()

    def does(self, line):
        self.begins(line)
        return self.process.stdout.readline().decode().strip()

    def sends(self, data):
        self.does(f"link.send({data!r})")

    def waits_in_a_fetch(self):
        self.sends(FETCH)
        assert receive(self.broker, len(FETCH)) == FETCH


def is_silent(sock):
    sock.settimeout(0.05)
    try:
        sock.recv(1, socket.MSG_PEEK)
    except TimeoutError:
        return True
    finally:
        sock.settimeout(PATIENCE)
    return False


@pytest.fixture
def worker(box):
    return Worker(box)


def endless_stop(box, *options, **how):
    return drain(box, "stop", *options, "--min-wait", "1h", "--timeout", "2h", **how)


@pytest.mark.parametrize("elsewhere", [("127.0.0.1", 6380), ("127.0.0.2", 6379)])
def test_fetch_from_another_server_passes(box, worker, elsewhere):
    with socket.create_server(elsewhere) as cache:
        endless_stop(box, *PULL)
        worker.does(f"(other := socket.create_connection({elsewhere})).send({FETCH!r})")
        with cache.accept()[0] as served:
            served.settimeout(PATIENCE)
            assert served.recv(99) == FETCH


def test_held_fetch_goes_out_if_the_agent_is_killed(box, worker):
    stop = endless_stop(box, *PULL)
    worker.sends(FETCH)
    assert is_silent(worker.broker)
    stop.process.kill()
    assert worker.broker.recv(99) == FETCH


def test_held_fetch_goes_out_after_the_deadline_of_a_stopped_agent(box, worker):
    stop = drain(box, "stop", *PULL, "--timeout", "5s")
    stop.process.send_signal(signal.SIGSTOP)
    worker.sends(FETCH)
    assert worker.broker.recv(99) == FETCH


def test_acknowledgement_behind_a_fetch_that_was_lost_before_the_gate_arrives(box, worker):
    with wire.losing(worker.broker, 1):
        worker.sends(FETCH)
        endless_stop(box, *PULL)
        worker.sends(b"XACK jobs group 1\r\n")
    assert receive(worker.broker, len(FETCH) + 4).endswith(b"XACK")


def test_acknowledgement_in_transit_holds_the_drain(box, worker):
    (box.dir / "busy").touch()
    stop = drain(box, "stop", *PUSH, "--busy-file", "busy", "--presume-busy", "0")
    with wire.losing(worker.broker, 1):
        worker.sends(b"ACK 1\n")
        (box.dir / "busy").unlink()
        stop.is_held_by("is still sending")
    assert worker.broker.recv(99) == b"ACK 1\n"
    stop.exits(0)


def test_reply_to_a_question_gets_in_and_a_delivery_after_an_acknowledgement_does_not(box, worker):
    endless_stop(box, *PUSH)
    worker.sends(b"PUB results " + bytes(100))
    worker.broker.recv(999)
    worker.broker.send(b"+OK")
    assert worker.does(f"link.settimeout({PATIENCE}) or link.recv(99)") == "b'+OK'"

    worker.sends(b"ACK 1\n")
    assert worker.broker.recv(99) == b"ACK 1\n"
    worker.broker.send(b"MSG jobs")
    assert worker.does("select.select([link], [], [], 0.05)[0]") == "[]"


def test_waiting_fetch_is_ended_last_and_a_message_on_its_way_still_arrives(box, worker):
    worker.waits_in_a_fetch()
    worker.begins("link.recv(99)")
    (box.dir / "busy").touch()
    stop = drain(box, "stop", *PULL, "--busy-file", "busy").is_held_by("busy file").is_held_by("busy file")
    assert is_silent(worker.broker)

    (box.dir / "busy").unlink()
    assert worker.broker.recv(1) == b""
    stop.is_held_by("the end of its fetch")
    worker.broker.send(b"job")
    assert worker.process.stdout.readline() == b"b'job'\n"


def test_connection_that_has_taken_a_fetchs_descriptor_is_not_ended(box, worker):
    worker.waits_in_a_fetch()
    trace = box.dir / "trace"
    stop = drain(box, "stop", *PULL, through=["strace", "-o", trace, "-e", "trace=pidfd_getfd",
                                              "-e", "inject=pidfd_getfd:delay_enter=1500000:when=1"])
    until(lambda: "pidfd_getfd" in trace.read_text(), "the agent to reach for the fetch")
    worker.does(f"os.dup2(socket.create_connection({REDIS}).detach(), link.fileno())")
    with worker.listener.accept()[0] as successor:
        until(lambda: "DELAYED" in trace.read_text(), "the agent to have the descriptor")
        stop.is_held_by("")
        assert is_silent(successor)


def test_stranger_that_has_taken_a_closed_fetchs_port_is_not_destroyed(box, worker):
    stop = endless_stop(box, *PULL)
    worker.sends(FETCH)
    name = worker.broker.getpeername()
    stop.is_held_by("").process.send_signal(signal.SIGSTOP)
    worker.does(f"link.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, {struct.pack('ii', 1, 0)!r}), link.close()")
    worker.broker.close()
    with socket.socket() as stranger:
        stranger.bind(name)
        stranger.connect(REDIS)
        stop.process.send_signal(signal.SIGCONT)
        stop.is_held_by("").is_held_by("")
        assert is_silent(stranger)


def test_closed_fetch_is_withdrawn_even_from_a_socket_that_is_bound_to_a_device(box, worker):
    worker.does("(link := socket.socket()).setsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, b'lo')")
    worker.does(f"link.connect({REDIS})")
    with worker.listener.accept()[0] as broker:
        stop = drain(box, "stop", *PULL)
        worker.sends(FETCH)
        stop.exits(0)
        broker.settimeout(PATIENCE)
        with pytest.raises(ConnectionResetError):
            broker.recv(99)

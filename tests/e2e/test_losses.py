"""What is counted as lost, cut or in doubt, and what is not, a byte at a time."""
import socket

import pytest

from harness import bpf, services, wire
from harness.agent import drain
from harness.clients import PORT, Session, who
from harness.patience import until
from harness.pods import AGENT, Hook
from harness.puppet import GET, OK, Puppet


def held_wait(box, *options):
    (box.dir / "busy").touch()
    return drain(box, "wait", "--busy-file", "busy", "--no-announce", *options)


def report_of(box, wait, code):
    (box.dir / "busy").unlink()
    return wait.exits(code).json


def test_response_that_ends_at_the_close_is_not_lost(box):
    puppet = Puppet(box)
    wait = held_wait(box)
    puppet.connect().asks(GET).says(b"HTTP/1.1 200 OK\r\n\r\nall of it").service.shutdown(socket.SHUT_WR)
    report = report_of(box, wait, 0)
    assert (report["lost"], report["certain"]) == (0, True)


def test_held_back_request_is_lost_once_however_often_the_fin_is_sent(box):
    puppet = Puppet(box)
    wait = held_wait(box, "--protocol", "request-reply")
    line = puppet.connect().asks(GET).says(OK)
    line.client.sendall(GET)
    until(lambda: wire.retransmissions(line.client), "the request to be held back")
    with wire.losing(line.client, 1):
        line.service.shutdown(socket.SHUT_WR)
        until(lambda: wire.retransmissions(line.service), "the FIN to be sent again")
    assert report_of(box, wait, 0)["lost"] == 1


@pytest.mark.parametrize("late, lost", [(GET, 1), (b"\1a long farewell " * 9, 0)], ids=["request", "farewell"])
def test_request_that_is_held_back_as_it_crosses_the_fin_is_lost_once(box, late, lost):
    puppet = Puppet(box)
    wait = held_wait(box, "--protocol", "request-reply")
    line = puppet.connect().asks(GET).says(OK)
    line.service.shutdown(socket.SHUT_WR)
    line.client.sendall(late)
    until(lambda: wire.retransmissions(line.client), "it to be held back")
    report = report_of(box, wait, 0)
    assert (report["lost"], report["certain"]) == (lost, not lost)


def test_last_word_that_a_running_service_answers_by_the_close_is_only_a_doubt(box):
    puppet = Puppet(box)
    wait = held_wait(box)
    line = puppet.connect().asks(b"\1ask").says(b"\2reply").asks(b"\1bye")
    wait.is_held_by("1 request")
    line.service.shutdown(socket.SHUT_WR)
    report = report_of(box, wait, 0)
    assert (report["lost"], len(report["doubts"])) == (0, 1)


def test_quiet_session_that_went_with_its_listener_stays_in_doubt(box):
    server = services.start_line_server(box)
    box.shell("echo; exec sleep 1d")
    session = Session(box).step()
    name = who(session.socket)
    wait = held_wait(box).is_held_by("")
    server.kill()
    server.wait()
    assert name in [doubt["who"] for doubt in report_of(box, wait, 0)["doubts"]]


def test_loss_from_an_earlier_hook_is_not_counted_again(box, node):
    pod = node.pod()
    server = pod.start_server()
    services.hold(box, 1, pod.address)
    node.serve()
    # The agent follows the pod, so its counts outlive its drains.
    until(lambda: pod.name in Hook(AGENT, "/metrics").reply()[1], "the pod to be watched")
    hook = pod.served().hook()
    pod.draining()
    services.hold(box, 1, pod.address)
    server.terminate()
    assert hook.report()["lost"] == 2
    server.wait()
    pod.start_server()
    assert pod.hook().report()["lost"] == 0


def test_now_is_forced_with_a_request_in_flight_though_it_is_answered_after_the_signal(box):
    puppet = Puppet(box)
    line = puppet.connect().asks(GET)
    stop = drain(box, "stop", "--now", "--signal", "WINCH", "--kill-after", "1h").says("sent SIGWINCH")
    line.says(OK)
    puppet.process.kill()
    report = stop.exits(3).json
    assert (report["outcome"], report["lost"]) == ("forced", 0)


def test_now_is_forced_if_the_last_sample_was_incomplete(box):
    puppet = Puppet(box)
    wait = held_wait(box)
    bpf.fill(wait.process.pid, "socket_owners", b"\x7f")
    puppet.connect()
    wait.is_held_by("more sockets than the kernel would track")
    report = drain(box, "stop", "--now").exits(3).json
    assert report["incomplete"] and (report["outcome"], report["cut"]) == ("forced", [])


def test_conversation_that_goes_on_at_the_timeout_is_not_drained(box):
    services.start_line_server(box)
    session = Session(box).step()
    stop = drain(box, "stop", "--timeout", "1s", "--on-timeout", "abort", settle="1h")

    def has_ended_after_a_step():
        # A reply that is not yet acknowledged would be work in flight.
        session.step().socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_QUICKACK, 1)
        return not stop.is_running()

    until(has_ended_after_a_step, "the timeout")
    assert stop.exits(4).json["timed_out"]


def test_answered_request_that_is_sent_again_is_not_held_back_or_lost(box):
    puppet = Puppet(box)
    wait = held_wait(box, "--protocol", "request-reply")
    line = puppet.connect()
    with wire.losing(line.client, 1):
        line.asks(b"\1ask").service.sendall(b"\2reply")
        sent_before = wire.retransmissions(line.client)
        until(lambda: wire.retransmissions(line.client) > sent_before, "the request to be sent again")
    line.service.shutdown(socket.SHUT_WR)
    assert report_of(box, wait, 0)["lost"] == 0


def test_request_on_an_ignored_port_is_not_lost(box):
    puppet = Puppet(box)
    wait = held_wait(box, "--ignore-port", str(PORT))
    puppet.connect().asks(GET).service.shutdown(socket.SHUT_WR)
    assert report_of(box, wait, 0)["lost"] == 0


def test_half_a_request_that_a_running_service_gives_up_on_is_a_doubt_and_no_loss(box):
    puppet = Puppet(box)
    wait = held_wait(box)
    line = puppet.connect().asks(GET).says(OK).asks(GET[:20])
    line.service.shutdown(socket.SHUT_WR)
    report = report_of(box, wait, 0)
    assert (report["lost"], [doubt["who"] for doubt in report["doubts"]]) == (0, [who(line.client)])

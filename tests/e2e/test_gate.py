"""Who gets in, during the wait and after the seal."""
import ctypes
import signal
import socket
import struct

import pytest

from harness import services
from harness.agent import drain, status, status_settles
from harness.clients import LOCAL, PORT, Client, answers, connect, is_refused, reset
from harness.patience import PROMPTLY, until
from harness.sandbox import always_send_cookies
from harness.services import hold, listener_made_in, release, start, start_gunicorn_on, start_python

SO_ATTACH_FILTER, SO_DETACH_FILTER = 26, 27

ECHO_THAT_LINGERS = f"""if True:
    import signal, socket, sys, threading
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
    listener = socket.create_server({LOCAL})
    inside = socket.create_connection({LOCAL})
    print()
    clients = [listener.accept()[0] for _ in range(3)]

    def echo(client):
        while data := client.recv(99):
            print(data.decode())
            client.send(data)

    for client in clients:
        threading.Thread(target=echo, args=[client], daemon=True).start()
    signal.sigwait([signal.SIGTERM])
    inside.send(b"from inside")
    inside.recv(99)
    clients[1].send(b"goodbye")
    sys.stdin.read()"""


def test_open_gate_lets_new_requests_in_and_waits_for_them(box, nginx):
    first = hold(box)
    stop = drain(box, "stop", "--gate", "open")
    second = hold(box)
    stop.is_held_by("2 requests")
    release(box)
    assert answers(first + second) == [b"done"] * 2
    stop.exits(0)


def test_wait_never_signals_and_leaves_no_gate(box, nginx):
    slow = hold(box)
    wait = drain(box, "wait", "--gate", "refuse").is_held_by("1 request")
    assert is_refused()
    release(box)
    assert answers(slow) == [b"done"]
    assert wait.exits(0).json["signal"] is None
    Client().get()


def test_listener_opened_mid_drain_is_gated_too(box, nginx):
    hold(box)
    late = ("127.0.0.2", PORT)
    stop = drain(box, "stop")
    start_python(box, f"""if True:
        import signal, socket
        listener = socket.create_server({late})
        print()
        signal.pause()""")
    until(lambda: is_refused(late), "the gate to reach the new listener")
    assert stop.is_running()


@pytest.mark.every_kernel
def test_seal_keeps_out_new_requests_but_not_insiders_or_answers_to_a_goodbye(box):
    server = start_python(box, ECHO_THAT_LINGERS)
    greeted, idle = connect(), connect()
    stop = drain(box, "stop").says("sent SIGTERM")

    idle.send(b"too late")
    assert greeted.recv(99) == b"goodbye"
    greeted.send(b"farewell")
    assert greeted.recv(99) == b"farewell"
    # Bytes that may be no request are held back for only half a second, so they must not be sent again.
    reset(idle)
    stop.is_held_by("to exit on SIGTERM")
    server.stdin.close()
    stop.exits(0)
    assert server.stdout.read() == b"from inside\nfarewell\n"


@pytest.mark.every_kernel
@pytest.mark.parametrize("death", [signal.SIGKILL, signal.SIGINT])
def test_request_that_met_the_seal_is_served_if_the_agent_goes(box, death):
    start(box, services.nginx(box))
    client = Client().get()
    stop = drain(box, "stop", "--signal", "WINCH").says("sent SIGWINCH")
    client.send("/")
    stop.is_held_by("to exit on SIGWINCH")
    client.socket.setblocking(False)
    with pytest.raises(BlockingIOError):
        client.socket.recv(1)

    client.socket.setblocking(True)
    stop.process.send_signal(death)
    assert client.body() == b"ok"
    stop.process.wait()
    Client().get()


@pytest.mark.every_kernel
def test_killed_agent_leaves_the_service_serving(box, nginx):
    hold(box)
    suspend = drain(box, "suspend")
    assert is_refused()
    suspend.process.kill()
    suspend.process.wait()
    Client().get()
    status_settles(box, state="serving")


def lose_all_but_syns(listener):
    load_flags, jump_if_syn, accept, drop = (0x30, 0, 0, 13), (0x45, 0, 1, 2), (6, 0, 0, 0xffff), (6, 0, 0, 0)
    code = ctypes.create_string_buffer(b"".join(
        struct.pack("HBBI", *step) for step in (load_flags, jump_if_syn, accept, drop)))
    listener.setsockopt(socket.SOL_SOCKET, SO_ATTACH_FILTER, struct.pack("HP", 4, ctypes.addressof(code)))


@pytest.mark.every_kernel
def test_syn_cookies_are_noticed(box, nginx):
    always_send_cookies()
    until(lambda: not is_refused() and any("SYN cookies" in blocker["who"] for blocker in status(box)["blockers"]),
          "the cookies to show")


@pytest.mark.needs_speed("a cookie is waited for during 3 s, and the programs take that long to load")
def test_client_that_holds_a_syn_cookie_is_served_and_later_ones_are_refused(box):
    with listener_made_in(box, box.target) as listener:
        start_gunicorn_on(box, listener)
        always_send_cookies()
        lose_all_but_syns(listener)
        believer = Client().send("/hold")
        stop = drain(box, "stop", through=PROMPTLY)
        listener.setsockopt(socket.SOL_SOCKET, SO_DETACH_FILTER, 0)

    assert is_refused()
    release(box)
    assert believer.body() == b"done"
    stop.exits(0)

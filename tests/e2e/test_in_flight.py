"""What counts as work, and what does not."""
import socket
import time

import pytest

from harness import services
from harness.agent import BUILD, drain, status, status_settles
from harness.clients import LOCAL, Client, answers, connect, reset
from harness.patience import PATIENCE, until
from harness.services import hold, release, start, start_python
from harness.stalled_disk import StalledDisk


def kinds(seen):
    return [blocker["kind"] for blocker in seen["blockers"]]


def test_connections_that_never_spoke_are_idle_for_certain(box, nginx):
    silent = [connect() for _ in range(5)]
    status_settles(box, connections=len(silent), inflight=0, unverified=0)
    assert drain(box, "stop").exits(0).json["unverified"] == 0


@pytest.mark.every_kernel
def test_cold_guess_is_right_for_requests_that_follow_a_reply_at_once(box, nginx):
    """Both sides then speak within one jiffy, so the timestamps tie."""
    busy = [Client().get().get().send("/hold") for _ in range(25)]
    idle = [Client().get().get() for _ in range(25)]
    status_settles(box, requests=len(busy), connections=50, unverified=len(idle))


def test_hooks_replace_the_guess_and_unverified_can_hold(box, nginx):
    client = Client().get()
    stop = drain(box, "stop", "--unverified", "wait").is_held_by("1 unverified connection")
    client.get()
    assert stop.exits(0).json["unverified"] == 0


def test_request_on_an_open_connection_is_served_behind_the_gate(box, nginx):
    first, late = hold(box), Client().get()
    stop = drain(box, "stop")
    late.send("/hold")
    stop.is_held_by("2 requests")
    release(box)
    assert answers([*first, late]) == [b"done"] * 2
    stop.exits(0)


def test_half_closed_client_is_owed_its_reply_and_a_reset_one_is_not(box):
    start(box, services.gunicorn(box))
    patient, gone = hold(box, 2)
    patient.socket.shutdown(socket.SHUT_WR)
    reset(gone.socket)

    stop = drain(box, "stop").is_held_by(": 1 request,")
    release(box)
    assert patient.body() == b"done"
    stop.exits(0)


def test_unread_bytes_count_even_after_a_reply(box):
    server = start_python(box, f"""if True:
        import socket, sys
        listener = socket.create_server({LOCAL})
        print()
        client, _ = listener.accept()
        client.recv(1)
        client.send(b"!")
        sys.stdin.readline()
        client.recv(1)
        sys.stdin.readline()""")
    client = connect()
    client.send(b"12")
    assert client.recv(1) == b"!"

    stop = drain(box, "stop").is_held_by("1 request")
    server.stdin.write(b"\n")
    server.stdin.flush()
    stop.exits(0)


@pytest.mark.every_kernel
def test_closed_socket_that_is_still_sending_holds_the_drain(box, nginx):
    content = services.write_large(box, 40 << 10)
    client = Client(receive_buffer=4096)
    client.socket.sendall(b"GET /large HTTP/1.0\r\n\r\n")
    assert kinds(status_settles(box, inflight=1, connections=0)) == ["response"]

    stop = drain(box, "stop").is_held_by("1 undelivered response")
    assert client.body() == content
    stop.exits(0)


@pytest.mark.every_kernel
def test_deferred_accept_handshake_is_waited_for(box):
    server = start_python(box, f"""if True:
        import socket
        listener = socket.create_server({LOCAL})
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_DEFER_ACCEPT, 600)
        print()
        while True:
            client, _ = listener.accept()
            client.send(client.recv(4))""")
    client = connect()
    assert kinds(status_settles(box, inflight=1)) == ["handshake"]

    stop = drain(box, "stop").is_held_by("1 handshake")
    client.send(b"ping")
    assert client.recv(4) == b"ping"
    stop.exits(0)
    assert server.wait() == -15


def test_requests_too_short_for_a_sample_still_restart_the_settling(box, nginx):
    wait = drain(box, "wait", settle="1s")
    busy_until = time.monotonic() + 2.5
    while time.monotonic() < busy_until:
        Client().get().socket.close()
        time.sleep(0.15)
    assert wait.is_running()
    wait.exits(0)


@pytest.mark.every_kernel
@pytest.mark.parametrize("call, code", [("read", "os.read(fd, 1)"), ("fsync", "os.fsync(fd)")])
def test_file_io_that_began_before_the_attach_holds_the_drain(box, call, code):
    disk = StalledDisk(box)
    worker = start_python(box, f"""if True:
        import os, sys
        fd = os.open(sys.argv[1], os.O_RDWR)
        print()
        {code}
        print("finished")
        sys.stdin.read()""", disk.file)
    assert disk.stalled.wait(PATIENCE)
    seen = status(box)
    assert (seen["syscalls"], seen["requests"]) == (1, 0)
    assert seen["blockers"][0]["who"] == f"python3[{worker.pid}] in {call}(data)"
    assert {"pid": worker.pid, "thread": "python3", "syscall": call, "file": "data"}.items() <= \
        seen["blockers"][0].items()

    stop = drain(box, "stop", settle=str(PATIENCE / 40)).is_held_by("1 syscall")
    disk.released.set()
    stop.exits(0)
    assert worker.stdout.read() == b"finished\n"


@pytest.mark.every_arch
def test_rename_is_work_by_whichever_syscall_this_architecture_has(box):
    disk = StalledDisk(box)
    worker = start_python(box, "import os, sys; print(); os.rename(sys.argv[1], sys.argv[1] + '.old')", disk.file)
    assert disk.stalled.wait(PATIENCE)
    assert [(blocker["pid"], blocker["syscall"].removesuffix("at")) for blocker in status(box)["blockers"]] == \
        [(worker.pid, "rename")]


@pytest.mark.every_kernel
def test_blocking_connect_is_work(box):
    with socket.create_server(LOCAL, backlog=0), connect():
        worker = start_python(box, f"import socket; print(); socket.create_connection({LOCAL})")
        until(lambda: [blocker["who"] for blocker in status(box)["blockers"]]
              == [f"python3[{worker.pid}] in connect"], "the call to show")


@pytest.mark.every_kernel
def test_uninterruptible_sleep_is_work(box):
    worker = box.spawn([BUILD / "tests/e2e/programs/vfork_and_wait"])
    seen = status_settles(box, syscalls=1, processes=2)
    assert f"[{worker.pid}] in " in seen["blockers"][0]["who"]


def test_parked_threads_are_not_work(box):
    start_python(box, f"""if True:
        import os, select, socket, sys, threading, time
        listener, (left, right) = socket.create_server({LOCAL}), socket.socketpair()
        for park in (listener.accept, select.epoll().poll, threading.Event().wait,
                     lambda: time.sleep(600), lambda: left.recv(1), lambda: os.read(os.pipe()[0], 1),
                     lambda: os.read(os.eventfd(0), 8)):
            threading.Thread(target=park).start()
        print()
        sys.stdin.read()""")
    status_settles(box, inflight=0, connections=0, processes=1)
    assert drain(box, "stop").exits(0).json["cut"] == []


def test_udp_is_reported_as_unverified_and_holds_nothing(box):
    start_python(box, f"""if True:
        import socket
        server = socket.socket(type=socket.SOCK_DGRAM)
        server.bind({LOCAL})
        print()
        server.recv(1)""")
    assert drain(box, "stop", "--unverified", "wait").exits(0).json["unverified"] == 1


@pytest.mark.every_kernel
def test_counts_are_exact_past_the_list_and_the_iterators_buffer(box):
    start_python(box, f"""if True:
        import socket
        listener = socket.create_server({LOCAL}, backlog=1024)
        print()
        clients = [listener.accept() for _ in range(901)]""")
    clients = [connect() for _ in range(900)]
    for client in clients[:600]:
        client.send(b"?")
    seen = status_settles(box, requests=600, connections=900, unverified=0)
    assert (len(seen["blockers"]), seen["unlisted"]) == (100, 500)


@pytest.mark.every_kernel
def test_upload_with_bytes_still_to_send_holds_the_drain(box):
    size = 16 << 20
    with socket.create_server(LOCAL) as listener:
        start_python(box, f"""if True:
            import signal, socket
            upstream = socket.create_connection({LOCAL})
            print()
            upstream.sendall(bytes({size}))
            signal.pause()""")
        receiver, _ = listener.accept()
    assert kinds(status_settles(box, inflight=1, requests=0, connections=0)) == ["upload"]

    stop = drain(box, "stop", settle=str(PATIENCE / 40)).is_held_by("1 upload")
    assert len(receiver.makefile("rb").read(size)) == size
    receiver.close()
    stop.exits(0)

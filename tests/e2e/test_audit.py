"""`serve --audit` counts what an exit leaves unanswered, as the clients do."""
import os
import signal
import socket
import subprocess
import time

import pytest

from harness import http2, services, wire
from harness.agent import Agent, drain, held_drain
from harness.clients import LOCAL, Client, answers, who
from harness.load import Posters
from harness.patience import halt, until
from harness.puppet import GET, OK, Puppet, response
from harness.watchers import HOSTILE, Audit, Exporter, exit_lines

BACKEND = ("127.0.0.1", 9001)
# TCP stamps a FIN with a clock that ticks every 10 ms at worst.
TICKS = 0.05


def get(path):
    return b"GET %s HTTP/1.1\r\nHost: test\r\n\r\n" % path


def peers(works):
    return sorted(work["who"] for work in works)


def sockets_in(state, *condition):
    return subprocess.check_output(["ss", "-Htno", "state", state, *condition], text=True)


def end(puppet, *lines, how=signal.SIGTERM):
    """Leaves the puppet the last to hold those connections, and ends it."""
    for line in lines:
        line.service.close()
    puppet.process.send_signal(how)
    puppet.process.wait()


def start_dropper(box, cgroup=None):
    """It closes a connection that asks for /drop, exits at /exit, and after SIGTERM waits for a line on stdin."""
    return services.start_python(box, f"""if True:
        import os, signal, socket
        listener, held = socket.create_server({LOCAL}), []

        def shut_down(*_):
            held.pop().close()
            input()
            os._exit(0)

        signal.signal(signal.SIGTERM, shut_down)
        print()
        while True:
            held.append(listener.accept()[0])
            path = held[-1].recv(999).split()[1]
            if path == b"/drop":
                held.pop().close()
            elif path == b"/exit":
                os._exit(1)
            else:
                print()""", cgroup=cgroup)


def held_by(server, path="/hold"):
    client = Client().send(path)
    assert server.stdout.readline()
    return client


@pytest.mark.every_kernel
def test_each_connection_is_judged_as_its_client_would(box):
    puppet = Puppet(box)
    audit = Audit(box, "--cgroup", box.target.path, "--ignore-path", "/healthz")
    slow = puppet.connect().asks(get(b"/slow?secret"))
    pipeline = puppet.connect().asks(GET).says(OK).asks(GET * 3)
    half_way = puppet.connect().asks(get(b"/big")).says(response(b"12345678")[:-4])
    unread = puppet.connect().asks(GET).says(OK)
    unread.client.sendall(get(b"/unread"))
    streams = puppet.connect().asks(http2.PREFACE + http2.frame(http2.SETTINGS)).says(http2.frame(http2.SETTINGS))
    streams.asks(http2.request(1) + http2.request(3) + http2.request(5)).says(http2.answer(3))
    idle = puppet.connect().asks(GET).says(OK)
    check = puppet.connect().asks(get(b"/healthz"))
    gave_up = puppet.connect().asks(GET)
    gave_up.client.close()
    events = puppet.connect().asks(GET).says(b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n\r\ndata: 1\n\n")
    expected = {
        who(slow.client): ("request", 1, "/slow"), who(pipeline.client): ("request", 3, None),
        who(half_way.client): ("response", 1, "/big"), who(unread.client): ("request", 1, "/unread"),
        who(streams.client): ("request", 2, None)}
    stream = who(events.client)
    end(puppet, slow, pipeline, half_way, unread, streams, idle, check, gave_up, events)

    line = audit.exit()
    assert {cut["who"]: (cut["kind"], cut["count"], cut.get("path")) for cut in line["cut"]} == expected
    assert peers(line["doubts"]) == sorted([*expected, stream])
    assert {"cgroup": box.target.name, "signal": "SIGTERM", "lost": 8, "guessed": 0, "certain": False}.items() \
        <= line.items()
    audit.sees({"lost_requests_total": 8,
                f'workload_exit_lost_requests_total{{pod_namespace="",workload="{box.target.name}"}}': 8})


def test_count_under_keep_alive_load_is_the_clients(box):
    process = services.start(box, services.go(box))
    audit = Audit(box)
    load = Posters(count=16, work_ms=20, pause_ms=60)
    with audit.paused():
        process.terminate()
        load.ended()
    assert audit.exit()["lost"] == len(load.failed) > 0


@pytest.mark.every_kernel
def test_request_that_comes_after_the_close_is_lost(box):
    puppet = Puppet(box)
    audit = Audit(box)
    gone, orphan, leaves = lines = [puppet.connect().asks(GET).says(OK) for _ in range(3)]
    names = sorted(who(line.client) for line in (gone, orphan))
    orphan.client.setsockopt(socket.IPPROTO_TCP, socket.TCP_QUICKACK, 0)
    with audit.paused():
        end(puppet, *lines)
        orphan.client.sendall(GET)
        until(lambda: "timewait" in sockets_in("fin-wait-2", "dport", str(gone.client.getsockname()[1])), "time-wait")
        gone.client.sendall(GET)
        leaves.client.close()
    line = audit.exit()
    assert (line["lost"], peers(line["cut"])) == (2, names)


def test_late_request_that_is_held_back_and_sent_again_is_lost_once(box):
    puppet = Puppet(box)
    audit = Audit(box)
    with held_drain(box, "wait", "--no-announce", "--protocol", "request-reply"):
        line = puppet.connect().asks(GET).says(OK)
        # A stopped process has had its signal, and has yet to die of it.
        halt(puppet.process)
        puppet.process.terminate()
        line.service.shutdown(socket.SHUT_WR)
        assert not line.client.recv(1)
        line.client.sendall(GET)
        until(lambda: wire.retransmissions(line.client), "the request to be held back")
    assert line.service.recv(len(GET)) == GET
    end(puppet, line, how=signal.SIGKILL)
    assert audit.exit()["lost"] == 1


def test_only_what_follows_the_signal_is_the_exits_however_long_it_takes(box):
    server = start_dropper(box)
    audit = Audit(box)
    first, last = held_by(server, "/first"), held_by(server, "/last")
    assert Client().send("/drop").body() is None
    server.terminate()
    assert last.body() is None
    time.sleep(1.2)  # Longer than an exit with no signal is taken to last.
    server.stdin.close()
    assert first.body() is None
    line = audit.exit()
    assert (line["lost"], [cut["path"] for cut in line["cut"]]) == (2, ["/last", "/first"])


def test_worker_that_was_killed_earlier_is_no_part_of_a_clean_exit(box):
    master = services.start(box, services.gunicorn_sync(box))
    audit = Audit(box)
    client, = services.hold(box)
    for pid in set(box.target.pids()) - {master.pid}:
        os.kill(pid, signal.SIGKILL)
    assert client.body() is None
    Client().get().socket.close()
    master.terminate()
    line = audit.exit()
    assert (line["lost"], line["cut"], line["certain"]) == (0, [], True)


@pytest.mark.every_kernel
def test_each_way_to_end_has_its_line_though_the_cgroup_is_never_seen_empty(box):
    ends = {
        "SIGKILL": lambda server: (box.target.path / "cgroup.kill").write_text("1"),
        "SIGSEGV": lambda server: server.send_signal(signal.SIGSEGV),
        None: lambda server: box.enter_context(Client().send("/exit").socket),
    }
    server = start_dropper(box)
    audit = Audit(box)
    for number, (name, act) in enumerate(ends.items(), 1):
        audit.sees({f'state{{cgroup="{box.target.name}",state="serving"}}': 1})
        client = held_by(server)
        with audit.paused():
            act(server)
            server.wait()
            assert client.body() is None
            server = start_dropper(box)
        line = audit.exits(number)[-1]
        assert (line["signal"], line["lost"]) == (name, 1 if name else 2)


def test_cgroup_that_is_replaced_at_once_is_audited_both_times(box):
    unit = box.target.child(f"{HOSTILE}.service")
    server = start_dropper(box, unit)
    audit = Audit(box, "--under", box.target.path)
    for number in (1, 2):
        client = held_by(server, f"/{HOSTILE}")
        unit.remove()
        assert client.body() is None
        unit = box.target.child(unit.path.name)
        server = start_dropper(box, unit)
        line = audit.exits(number)[-1]
        assert (line["cgroup"], line["lost"]) == (unit.name, 1)
        assert not any(value for name, value in audit.samples().items() if name.startswith("incomplete"))
    assert audit.agent.stdout.isascii() and "\x1b" not in audit.agent.stdout


def test_accept_queue_counts_in_full_when_there_are_too_many_to_name(box):
    server = services.start_python(box, f"""if True:
        import signal, socket
        listener = socket.create_server({LOCAL}, backlog=4096)
        print()
        signal.pause()""")
    audit = Audit(box)
    clients = [Client().send("/queued") for _ in range(900)]
    with audit.paused():
        server.kill()
        assert answers(clients) == [None] * 900
    line = audit.exit()
    assert (line["lost"], len(line["cut"]), line["unlisted"]) == (900, 100, 800)


def test_response_behind_which_the_fin_waits_is_lost_only_if_it_is_cut_short(box):
    puppet = Puppet(box)
    audit = Audit(box)
    whole, short = (puppet.connect(receive_buffer=4096).asks(GET) for _ in range(2))
    for line, missing in ((whole, 0), (short, 1)):
        line.service.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 1 << 17)
        line.service.sendall(response(bytes(100_000))[:-missing or None])
    names = who(whole.client), who(short.client)
    end(puppet, whole, short)
    line = audit.exit()
    assert (line["lost"], peers(line["cut"]), peers(line["doubts"])) == (1, [names[1]], sorted(names))


def test_service_with_a_unix_listener_is_never_certain(box):
    server = services.start(box, services.gunicorn_sync(box, bind="unix:web.sock"), str(box.dir / "web.sock"))
    audit = Audit(box)
    server.terminate()
    line = audit.exit()
    assert not line["certain"] and "Unix" in line["incomplete"]


def test_request_that_no_parser_saw_is_counted_as_a_guess(box):
    puppet = Puppet(box)
    older = puppet.connect().asks(GET)
    audit = Audit(box)
    record = b"\x17\x03\x03\x00\x80" + bytes(128)
    asked, answered = (puppet.connect().asks(record).says(record) for _ in range(2))
    asked.asks(record)
    names = sorted(who(line.client) for line in (older, asked))
    end(puppet, older, asked, answered)
    line = audit.exit()
    assert (line["lost"], line["guessed"], peers(line["cut"]), len(line["doubts"])) == (2, 2, names, 3)
    assert all(cut["guessed"] for cut in line["cut"])


@pytest.mark.parametrize("first, proxy_answers", [("proxy", False), ("backend", False), ("backend", True)])
def test_request_that_passes_through_the_services_own_proxy_counts_once(box, first, proxy_answers):
    backend = services.start(box, services.go(box, BACKEND), BACKEND)
    proxy = services.start(box, services.lone_haproxy(box, LOCAL, BACKEND))
    audit = Audit(box)
    clients = services.hold(box, 3)
    if proxy_answers:
        backend.kill()
        assert {client.head().status for client in clients} == {502}
        until(lambda: not sockets_in("close-wait"), "the proxy to close its side")
    else:
        for process in (proxy, backend):
            halt(process)
        backend.terminate()
        time.sleep(TICKS)
        (dead := proxy if first == "proxy" else backend).kill()
        dead.wait()
    (box.target.path / "cgroup.kill").write_text("1")
    line = audit.exit()
    assert (line["lost"], [cut["port"] for cut in line["cut"]]) == (3, [(BACKEND if proxy_answers else LOCAL)[1]] * 3)


def test_client_that_gives_up_on_a_stopping_service_is_counted_as_a_guess(box):
    server = start_dropper(box)
    audit = Audit(box)
    gives_up, cut = held_by(server), held_by(server)
    server.terminate()
    assert cut.body() is None
    time.sleep(TICKS)
    gives_up.socket.close()
    server.stdin.close()
    line = audit.exit()
    assert (line["lost"], line["guessed"]) == (2, 1)


@pytest.mark.parametrize("verb", ["stop", "wait"])
def test_loss_that_a_drain_reports_too_is_counted_once(box, verb):
    server = services.start(box, services.go(box))
    audit = Audit(box)
    services.hold(box, 2)
    if verb == "stop":
        report = Agent(box, "stop", "--now", "--json", "--cgroup", box.target.path).exits(3).json
    else:
        wait = drain(box, "wait")
        server.kill()
        report = wait.exits(3).json
    assert (report["lost"], audit.exit()["lost"]) == (2, 2)
    assert audit.sees({'drains_total{outcome="forced"}': 1})["lost_requests_total"] == 2


def test_container_that_is_stopped_after_its_hook_has_a_line_while_the_pod_stays(box, node):
    pod = node.pod("cri-o", name="shop/web-5d9c7b6f4d-x7k2p")
    server = pod.start_server()
    agent = node.serve("--audit")
    services.hold(box, 1, pod.address)
    assert pod.served().hook("timeout=200ms&min-wait=0").report()["lost"] == 0
    server.terminate()
    line, = until(lambda: exit_lines(agent), "the container's exit")
    assert {"cgroup": pod.cgroup.name, "pod": pod.uid, "namespace": "shop", "name": pod.name, "lost": 1}.items() \
        <= line.items()
    assert len(line["container"]) == 64
    Exporter.sees({"lost_requests_total": 1, 'workload_exits_total{pod_namespace="shop",workload="web"}': 1,
                   'workload_exit_lost_requests_total{pod_namespace="shop",workload="web"}': 1})

    pod.cgroup.remove()
    agent.process.terminate()
    assert len(exit_lines(agent.exits(0))) == 1


@pytest.mark.host_only
def test_audit_is_refused_with_no_follow(box):
    assert "packet path" in Agent(box, "serve", "--audit", "--no-follow", "--under", box.tree.path).exits(2).stderr


@pytest.mark.parametrize("ending, name", [
    ("os._exit(1)", None), ("client.close(); os._exit(1)", None), ("client.close(); os.abort()", "SIGABRT"),
    ("client.close(); os.kill(os.getpid(), signal.SIGTERM)", "SIGTERM")])
def test_main_process_that_ends_by_itself_begins_the_exit_though_its_helper_is_killed_later(box, ending, name):
    server = services.start_python(box, f"""if True:
        import os, resource, signal, socket
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        if not os.fork():
            signal.pause()
        listener = socket.create_server({LOCAL})
        print()
        client = listener.accept()[0]
        client.recv(999)
        {ending}""")
    audit = Audit(box)
    assert Client().send("/fatal").body() is None
    server.wait()
    (box.target.path / "cgroup.kill").write_text("1")
    line = audit.exit()
    assert (line["signal"], [cut["path"] for cut in line["cut"]]) == (name, ["/fatal"])

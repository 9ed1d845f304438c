"""What a drain makes of all that `serve` has seen before it. tests/unit/test_http1_review.c has the odd paths."""
import socket
import subprocess

import pytest

from conformance.programs import stores
from harness import bpf, postgres_wire, services, wire
from harness.agent import Agent, drain, open_ended_drain, status
from harness.brokers import Redis, journal
from harness.clients import LOCAL, PORT, answers
from harness.patience import until
from harness.puppet import GET, OK, OK_AND_CLOSE, Line, Puppet, receive, response
from harness.services import PYTHON, UPSTREAM, hold, release
from harness.watchers import Exporter, series

EVENTS = b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n\r\ndata: 1\n\n"
UPGRADE = b"HTTP/1.1 101 Switching Protocols\r\nUpgrade: websocket\r\n\r\n"
MESSAGE = b"\x81\x82\0\0\0\0hi"


def serve(box, *options):
    agent = Agent(box, "serve", "--cgroup", box.target.path, *options).says("serving /metrics")
    agent.await_parsers()
    return agent


def get(path, agent="test"):
    return f"GET {path} HTTP/1.1\r\nUser-Agent: {agent}\r\n\r\n".encode()


def paths(box, *options):
    return sorted(blocker["path"] for blocker in status(box, *options)["blockers"])


def open_requests(puppet):
    """One that is unanswered, one that is half answered, an event stream and a WebSocket that awaits an answer."""
    puppet.connect().asks(get("/a/poll?since=1"))
    puppet.connect().asks(get("/a/download")).says(OK[:-1])
    puppet.connect().asks(get("/a/events").replace(b"GET", b"POST")).says(EVENTS)
    puppet.connect().asks(get("/a/socket")).says(UPGRADE).asks(MESSAGE)
    return ["/a/download", "/a/events", "/a/poll", "/a/socket"]


def upstream_line(box):
    """A connection that the target has opened, with both of its ends in our hands."""
    listener = box.enter_context(socket.create_server(UPSTREAM))
    ours, theirs = socket.socketpair()
    with ours, theirs:
        box.spawn([PYTHON, "-S", "-c", f"""if True:
            import signal, socket
            client = socket.create_connection({UPSTREAM!r})
            socket.send_fds(socket.socket(fileno=0), [b"."], [client.fileno()])
            signal.pause()"""], stdin=theirs)
        client = socket.socket(fileno=socket.recv_fds(ours, 1, 1)[1][0])
    return Line(box.enter_context(client), box.enter_context(listener.accept()[0]))


@pytest.mark.parametrize("serve_ignores", [False, True])
def test_each_status_judges_earlier_requests_by_its_own_paths_and_leaves_no_trace(box, serve_ignores):
    puppet = Puppet(box)
    serve(box, *["--ignore-path", "/a/*"] * serve_ignores)
    every = open_requests(puppet)
    for _ in range(2):
        assert paths(box) == every
        assert paths(box, "--ignore-path", "/a/poll,/a/socket,/a/event") == ["/a/download", "/a/events"]
        assert paths(box, "--ignore-path", "/a/*") == []
        assert Exporter.samples()[series("inflight_work", box.target)] == (0 if serve_ignores else len(every))


@pytest.mark.parametrize("options, cut", [(["--ignore-path", "/hold,/pause"], []),
                                          (["--protocol", "stream", "--streams", "0"], ["stream"] * 2)])
def test_earlier_requests_that_the_stop_does_not_await_are_not_its_losses(box, options, cut):
    services.start(box, services.node(box))
    serve(box)
    slow = hold(box) + hold(box, path="/pause")
    report = drain(box, "stop", *options).exits(0).json
    assert (report["outcome"], report["lost"], report["certain"]) == ("drained", 0, not cut)
    assert [each["kind"] for each in report["cut"]] == cut
    assert answers(slow) == [None, None]


@pytest.mark.parametrize("ignoring", [("--ignore-path", "/hold"), ("--ignore-port", str(PORT)),
                                      ("--ignore-comm", "node"), ("--protocol", "stream")], ids=lambda pair: pair[0])
def test_request_that_only_serve_ignores_is_waited_for_and_its_loss_is_counted(box, ignoring):
    services.start(box, services.node(box))
    serve(box, *ignoring)
    hold(box)
    Exporter.sees({series("inflight_requests", box.target): 0})
    report = drain(box, "stop", "--timeout", "500ms").exits(3).json
    assert (report["timed_out"], report["lost"]) == (True, 1)


@pytest.mark.parametrize("ignoring", [("--ignore-path", "/a"), ("--ignore-port", str(PORT))], ids=lambda pair: pair[0])
def test_response_that_only_serve_ignores_is_in_flight_until_it_is_delivered(box, ignoring):
    puppet = Puppet(box)
    serve(box, *ignoring)
    line = puppet.connect().asks(get("/a"))
    with wire.losing(line.client, 1):
        line.service.sendall(OK)
        assert [status(box, *options)["inflight"] for options in (ignoring, (), ignoring)] == [0, 1, 0]


def test_agent_stays_ignored_only_by_the_same_rules_and_serve_gets_its_own_back(box):
    puppet = Puppet(box)
    serve(box, "--ignore-agent", "Robot")
    lines = [puppet.connect().asks(get(path, agent)) for path, agent in (("/1", "Robot"), ("/2", "kube-probe/1.34"))]
    assert paths(box, "--ignore-agent", "Robot", "--ignore-path", "/other") == []

    drain(box, "stop", "--no-default-ignores").is_held_by("2 requests").interrupt()
    lines.append(puppet.connect().asks(get("/3", "Robot")))
    assert Exporter.samples()[series("inflight_requests", box.target)] == 0
    stop = drain(box, "stop", "--no-default-ignores").is_held_by("3 requests")
    for line in lines:
        line.delivers(OK)
        line.hang_up()
    assert stop.exits(0).json["certain"]


def test_client_that_crossed_an_earlier_drains_announcement_is_served_in_the_next(box):
    puppet = Puppet(box)
    serve(box)
    wait = open_ended_drain(box)
    line = puppet.connect().asks(GET)
    assert line.delivers(OK[:-1]) == OK_AND_CLOSE[:-1]
    line.client.sendall(GET)
    line.says(OK[-1:])
    wait.interrupt()
    assert receive(line.service, len(GET)) == GET
    line.says(OK)

    open_ended_drain(box)
    assert line.asks(GET).delivers(OK) == OK_AND_CLOSE


def test_check_that_an_earlier_drain_saw_does_not_hide_a_later_call_on_its_connection(box):
    Puppet(box)
    serve(box)
    line = upstream_line(box)
    wait = open_ended_drain(box)
    line.asks(get("/healthz")).says(response())
    wait.interrupt()
    line.asks(get("/report"))
    drain(box, "wait").is_held_by("awaits")


def test_unix_connection_that_serve_has_long_seen_is_presumed_busy_from_the_stop_on(box):
    path = str(box.dir / "app.sock")
    services.start(box, services.gunicorn_sync(box, bind=f"unix:{path}"), path)
    serve(box, "--unix-busy", "2s")
    slow = hold(box, address=path)
    Exporter.sees({series("unverified", box.target, kind="unix"): 1})
    wait = drain(box, "wait", "--unix-busy", "2s", "--max-sleep", "0").exits(0)
    assert wait.json["elapsed_ms"] >= 2000
    release(box)
    assert answers(slow) == [b"done"]


def test_database_knows_each_transaction_from_its_begin_and_presumes_none(box):
    """A Puppet sends from another thread than waits, so its last reply cannot be recalled."""
    puppet = Puppet(box)
    serve(box)
    idle, thinking = (postgres_wire.in_transaction(puppet.connect()) for _ in range(2))
    commit = postgres_wire.query(b"COMMIT")
    idle.asks(commit).says(postgres_wire.done(b"I"))
    wait = drain(box, "wait", "--presume-busy", "1h", settle=None).is_held_by("1 transaction")
    thinking.asks(commit).says(postgres_wire.done(b"I"))
    assert wait.exits(0).json["certain"]


@pytest.mark.host_only
def test_application_is_known_to_be_in_a_transaction_though_dead_sessions_had_filled_the_map(box):
    services.await_listener(box.spawn(stores.postgresql(box), box.outside))
    Puppet(box, (LOCAL[0], PORT + 100))
    agent = serve(box)
    assert bpf.fill(agent.process.pid, "outbound_sessio", b"\0")
    until(lambda: Exporter.text() and not bpf.entries(agent.process.pid, "outbound_sessio"), "the map to be swept")

    application = box.spawn([PYTHON, "-u", "-c", f"""if True:
        import psycopg2, sys
        connection = psycopg2.connect(host="{LOCAL[0]}", port={PORT}, user="nobody", dbname="postgres")
        connection.cursor().execute("INSERT INTO work VALUES ('early')")
        print(), input(), connection.commit(), print("committed"), input()"""], text=True,
                            stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    assert application.stdout.readline()
    stop = drain(box, "stop")
    # A sweep comes in this time, and must spare a session that lives.
    for _ in range(3):
        stop.is_held_by("has a transaction open with")
    print(file=application.stdin, flush=True)
    assert application.stdout.readline() == "committed\n"
    assert stop.exits(0).json["certain"]


def test_fetch_that_serve_saw_begin_and_that_would_never_return_is_ended_before_sigkill(box):
    queue = Redis(box)
    serve(box)
    queue.start_workers(longest_ms=20, variant="graceful")
    Exporter.sees({series("connections", box.target): 0})
    queue.post(1)
    until(lambda: journal(box, "end"), "the job")
    queue.await_waiting(1)
    report = drain(box, "stop", "--kill-after", "3s").exits(0).json
    assert report["ended_fetches"] and not report["killed"]


@pytest.mark.parametrize("message_comes", [False, True])
def test_fetch_that_waits_at_the_signal_is_in_doubt_unless_it_ends_empty(box, message_comes):
    queue = Redis(box)
    serve(box)
    worker = box.spawn([PYTHON, "-c", """if True:
        import redis, signal
        signal.signal(signal.SIGTERM, lambda *_: None)
        redis.Redis("127.0.0.1").blpop("jobs")"""])
    queue.await_waiting(1)
    stop = drain(box, "stop").says("sent SIGTERM")
    if message_comes:
        queue.post(1)
    else:
        assert queue.client.client_unblock(*(each["id"] for each in queue.client.client_list() if "b" in each["flags"]))
    report = stop.exits(0).json
    assert worker.wait() == 0 and [each["kind"] for each in report["not_awaited"]] == ["consumer"]
    assert report["certain"] != message_comes


def test_quiet_websocket_is_in_no_doubt_only_if_it_has_always_taken_turns(box):
    puppet = Puppet(box)
    serve(box)
    for path, messages in (("/turns", 1), ("/feed", 2)):
        puppet.connect().asks(get(path)).says(UPGRADE).asks(MESSAGE).says(*[b"\x81\x02ok"] * messages)
    for options, in_doubt in ((["--streams", "0"], ["/feed", "/turns"]), ([], ["/feed"])):
        report = drain(box, "wait", *options).exits(0).json
        assert sorted(doubt["path"] for doubt in report["doubts"]) == in_doubt and report["streams"] == 2

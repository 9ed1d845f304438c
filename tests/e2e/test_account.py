"""What a report says was lost, and what it says it does not know."""
import socket
import subprocess
import time

import pytest

from harness import services
from harness.agent import Agent, drain, held_drain, open_ended_drain
from harness.clients import LOCAL, PORT, Client, Session, answers, connect, who
from harness.load import executed_bytes
from harness.patience import PATIENCE, until
from harness.services import hold, release, start


def account(report):
    return report["outcome"], report["certain"], report["lost"]


def named(report, key):
    return sorted(each["who"] for each in report[key])


@pytest.mark.every_kernel(server_command="nginx")
def test_followed_http_with_nothing_cut_is_certain(box, server_command):
    start(box, server_command)
    clients, silent = hold(box, 3), connect()
    stop = drain(box, "stop").is_held_by("3 requests")
    release(box)
    assert answers(clients) == [b"done"] * 3
    report = stop.exits(0).json
    assert (account(report), report["doubts"], report["unannounced"]) == (("drained", True, 0), [], None)
    silent.close()


@pytest.mark.every_kernel(server=services.nginx)
@pytest.mark.parametrize("server", [services.nginx, services.node, services.go])
def test_three_requests_cut_by_the_timeout_are_three_lost(box, server):
    start(box, server(box))
    later, clients = Client().get(), hold(box, 2)
    stop = drain(box, "stop", "--timeout", "1h").is_held_by("2 requests")
    clients.append(later.send("/hold"))
    stop.is_held_by("3 requests")
    drain(box, "stop", "--now").exits(3)
    report = stop.exits(3).json
    assert account(report) == ("forced", False, 3)
    assert named(report, "cut") == named(report, "doubts") == sorted(who(client.socket) for client in clients)
    assert answers(clients) == [None] * 3


def test_text_report_says_it_in_a_sentence(box):
    def stop(*options):
        return Agent(box, "stop", "--cgroup", box.target.path, "--settle", "100ms", *options)

    start(box, services.go(box))
    assert "\n  No request was lost, and nothing is in doubt.\n" in stop().exits(0).stdout
    start(box, services.go(box))
    hold(box, 3)
    assert "\n  3 requests went unanswered.\n" in stop("--timeout", "500ms").exits(3).stdout
    services.start_line_server(box)
    name = who(Session(box).step().socket)
    text = stop().exits(0).stdout
    assert "that is not certain: 1 thing is in doubt.\n" in text and name in text.partition("in doubt:")[2]


def test_request_that_the_service_finishes_after_its_signal_is_not_lost(box):
    start(box, services.gunicorn(box, "--threads", "4", "--graceful-timeout", "600"))
    client, = hold(box)
    stop = drain(box, "stop", "--timeout", "500ms").says("sent SIGTERM")
    release(box)
    assert client.body() == b"done"
    assert account(stop.exits(3).json) == ("forced", False, 0)


def test_request_that_its_client_gave_up_is_not_lost(box):
    start(box, services.node(box))
    later, (older, kept) = Client().get(), hold(box, 2)
    stop = drain(box, "stop")
    later.send("/hold")
    stop.is_held_by("3 requests")
    for client in (later, older):
        client.socket.close()
    stop.is_held_by(": 1 request")
    release(box)
    assert kept.body() == b"done"
    assert account(stop.exits(0).json) == ("drained", True, 0)


def test_request_and_reply_that_no_sample_saw_are_lost_when_the_service_exits(box):
    server = start(box, services.node(box))
    wait = open_ended_drain(box)
    clients = hold(box) + hold(box, path="/pause")
    server.kill()
    report = wait.exits(3).json
    assert account(report) == ("forced", False, 2) and report["exited"]
    assert sorted((cut["kind"], cut["path"]) for cut in report["cut"]) == [("request", "/hold"), ("response", "/pause")]
    assert answers(clients) == [None] * 2


def test_each_open_http2_stream_is_a_lost_request(box):
    services.await_listener(box.spawn(services.node(box, protocol="h2c")))
    stop = drain(box, "stop", "--gate", "open", "--min-wait", "1h", "--timeout", "2h", "--no-announce")
    box.spawn(["h2load", "-n7", "-m7", f"http://127.0.0.1:{PORT}/hold"], box.outside, stdout=subprocess.DEVNULL)
    stop.is_held_by("7 requests")
    drain(box, "stop", "--now").exits(3)
    assert account(stop.exits(3).json) == ("forced", False, 7)


@pytest.mark.every_kernel(began="before")
@pytest.mark.parametrize("began", ["before", "during"])
def test_request_that_the_kubelet_cuts_in_the_middle_of_a_hook_is_lost(box, node, began):
    pod = node.pod()
    server = pod.start_server()
    clients = hold(box, 2 if began == "before" else 1, pod.address)
    node.serve()
    hook = pod.served().hook()
    pod.draining()
    if began == "during":
        clients += hold(box, 1, pod.address)
    server.terminate()
    report = hook.report()
    assert account(report) == ("forced", False, 2) and len(report["cut"]) == 2
    assert answers(clients) == [None] * 2


@pytest.mark.every_kernel
@pytest.mark.parametrize("began", ["before", "during"])
def test_quiet_session_in_an_unknown_protocol_is_a_doubt(box, began):
    services.start_line_server(box)
    session = Session(box)
    if began == "before":
        session.step()
    with held_drain(box, "stop") as stop:
        if began == "during":
            session.step()
    report = stop.exits(0).json
    assert account(report) == ("drained", False, 0) and named(report, "doubts") == [who(session.socket)]


def test_udp_socket_and_quiet_unix_connection_are_doubts(box):
    path = str(box.dir / "socket")
    services.start_python(box, f"""if True:
        import socket
        udp = socket.socket(type=socket.SOCK_DGRAM)
        udp.bind({LOCAL})
        listener = socket.create_server({path!r}, family=socket.AF_UNIX)
        print()
        listener.accept()[0].recv(1)""")
    with connect(path):
        report = drain(box, "stop", "--unix-busy", "0").exits(0).json
    udp, unix = sorted(report["doubts"], key=lambda doubt: doubt["who"])
    assert not report["certain"] and (udp["protocol"], udp["port"]) == ("UDP", PORT) and unix["who"].endswith(path)


def test_worker_may_have_work_from_whoever_has_sent_it_bytes(box):
    with socket.create_server(LOCAL) as broker:
        services.start_python(box, f"""if True:
            import socket, sys
            connection = socket.create_connection({LOCAL})
            print()
            connection.recv(3)
            sys.stdin.read()""")
        box.enter_context(broker.accept()[0]).sendall(b"job")
        report = drain(box, "stop").exits(0).json
    assert not report["certain"] and [doubt["peer"] for doubt in report["doubts"]] == [f"127.0.0.1:{PORT}"]


def test_open_streams_inside_tls_are_not_shown_as_nothing(box):
    services.await_listener(box.spawn(services.node_http2_tls(box)))
    wait = open_ended_drain(box, "--tls", "off")
    box.spawn(["h2load", "-n7", "-m7", f"https://127.0.0.1:{PORT}/pause"], box.outside, stdout=subprocess.DEVNULL)
    until(lambda: services.held_count(box) == 7, "the requests to reach the handler")
    report = wait.is_held_by("").interrupt().json
    assert max(report["unverified"], len(report["cut"])) == 1
    assert [doubt["protocol"] for doubt in report["doubts"]] == ["TLS"]


def test_busy_http2_inside_tls_is_forced_at_the_timeout_and_gets_no_hint(box):
    services.await_listener(box.spawn(services.node_http2_tls(box)))
    box.spawn(["h2load", "-D60", "-c2", "-m2", "--rps", "50", f"https://127.0.0.1:{PORT}/work?0"], box.outside,
              stdout=subprocess.DEVNULL)
    until(lambda: executed_bytes(box), "the load")
    stop = drain(box, "stop", "--timeout", "2500ms", settle="1s").exits(3)
    assert stop.json["timed_out"] and not stop.json["certain"] and "request-reply" not in stop.stderr + stop.stdout
    assert "their protocol is encrypted" in stop.json["unannounced"]


@pytest.mark.every_kernel(end="exit")
@pytest.mark.parametrize("end", ["exit", "timeout"])
def test_download_is_lost_though_its_fin_never_gets_out(box, nginx, end):
    services.write_large(box, 16 << 20)
    client = Client(receive_buffer=4096)
    stop = drain(box, "stop", "--min-wait", "1h", "--timeout", "2h")
    client.send("/large")
    stop.is_held_by("1 undelivered response")
    if end == "exit":
        nginx.terminate()
    else:
        drain(box, "stop", "--now")
    assert account(stop.exits(3).json) == ("forced", False, 1)


def test_conversation_that_the_kubelet_ends_in_the_middle_of_a_hook_is_a_doubt(box, node):
    pod = node.pod(host_network=True)
    server = services.start_line_server(box, cgroup=pod.container())
    session = Session(box).step()
    wait = drain(box, "wait", target=pod.cgroup, settle=None).is_held_by("1 unverified connection")
    server.terminate()
    report = wait.exits(0).json
    assert not report["certain"] and named(report, "doubts") == [who(session.socket)]


def test_job_that_the_kubelet_ends_in_the_middle_of_a_hook_is_a_doubt(box, node):
    pod = node.pod(host_network=True)
    worker = box.shell("echo; while :; do :; done", pod.container())
    wait = drain(box, "wait", "--cpu-threshold", "1", target=pod.cgroup, settle="1s").is_held_by("1 busy process")
    worker.terminate()
    worker.wait()
    assert [(doubt["kind"], doubt["pid"]) for doubt in wait.exits(0).json["doubts"]] == [("cpu", worker.pid)]


@pytest.mark.parametrize("word, expected", [(b"ack\n", ("drained", False, 0)), (b"late", ("forced", False, 1))])
def test_last_word_that_the_exit_leaves_unanswered_is_lost_unless_it_was_an_acknowledgement(box, word, expected):
    server = services.start_line_server(box)
    session = Session(box).step()
    time.sleep(0.5 * (word == b"late"))
    session.socket.sendall(word)
    stop = drain(box, "stop").is_held_by("1 request")
    server.kill()
    stop.process.wait(PATIENCE)
    assert account(stop.json) == expected


def test_request_that_comes_after_the_seal_has_lifted_can_be_lost_too(box):
    server = services.start_line_server(box, on_term="signal.SIG_IGN")
    session = Session(box)
    stop = drain(box, "stop", "--kill-after", "1h").says("sent SIGTERM")
    session.step().socket.sendall(b"a request that has no end, and so gets no reply")
    stop.is_held_by("to exit").is_held_by("to exit")
    server.kill()
    assert account(stop.exits(3).json) == ("forced", False, 1)


def test_queued_connections_that_are_reset_are_listed_once(box):
    start(box, services.gunicorn_sync(box))
    clients = [*hold(box), Client().send("/hold"), Client().send("/hold")]
    names = sorted(who(client.socket) for client in clients)
    report = drain(box, "stop", "--timeout", "500ms").exits(3).json
    assert named(report, "cut") == names and report["lost"] == 3

"""-v explains each decision, on real services, and gives away nothing that they send or receive."""
import re
import signal

import psycopg2
import pytest

from conformance.programs import stores
from harness import plans, services, tls_servers
from harness.agent import Agent, drain, held_drain, open_ended_drain
from harness.clients import LOCAL, PORT, Client, connect
from harness.job_queues import Blpop
from harness.patience import PATIENCE
from harness.services import hold, release
from harness.tls_clients import Http1Client
from harness.tls_probes import await_probes
from harness.watchers import Terminal

SECRET = "hunter2"
EXPLANATION = re.compile(r"^ebbtide: \[(\d+\.\d{3})s\] (.*)$", re.MULTILINE)
WITH_SECRETS = (f"GET /hold?key={SECRET} HTTP/1.1\r\nHost: {SECRET}\r\nAuthorization: Bearer {SECRET}\r\n"
                f"Content-Length: {len(SECRET)}\r\n\r\n{SECRET}").encode()


def explanations(agent):
    return [text for _, text in EXPLANATION.findall(agent.stderr)]


def named(client):
    return "connection from {}:{} to :{}: ".format(*client.socket.getsockname(), PORT)


def said_of(agent, client):
    return [line.partition(named(client))[2] for line in explanations(agent) if named(client) in line]


def assert_in_order(agent, *texts):
    lines = iter(explanations(agent))
    for text in texts:
        assert any(text in line for line in lines), f"{text!r} is missing, or too early, in:\n{agent.stderr}"


def serve(box, *options):
    return Agent(box, "serve", "--cgroup", box.target.path, *options).says("serving /metrics")


@pytest.fixture
def server(box):
    return services.start(box, services.node(box))


@pytest.mark.every_kernel
def test_stop_explains_itself_from_the_version_to_the_last_detach(box, nginx):
    idle, (slow,) = Client().get(), hold(box)
    stop = drain(box, "stop", "-v", "--reason", SECRET).is_held_by("1 request").is_held_by("1 request")
    release(box)
    assert slow.body() == b"done" and stop.exits(0).json["outcome"] == "drained"
    assert_in_order(stop, ", Linux ", "settings: stop --cgroup=", f"target: {box.target.name}",
                    f"gate: new connections to 127.0.0.1:{PORT} are refused", "gate: closed",
                    "attached the packet programs", "attached the announcer to lo", "idle -> starting",
                    "profile: none", "wait: held by 1 request", "wait: nothing is in flight",
                    "waiting -> sealed", "seal: on", f"to nginx[{nginx.pid}]",
                    "detached the packet programs", "signalled -> ended: the cgroup is empty")
    assert said_of(stop, slow)[0].startswith("counts on a guess, as its traffic was not seen")
    assert said_of(stop, idle)[0] == ("does not count, but is in doubt, as its traffic was not seen; "
                                      "by TCP's timestamps, the service spoke last")
    assert len([line for line in said_of(stop, slow) if "the client spoke last" in line]) == 1
    times = [float(time) for time, _ in EXPLANATION.findall(stop.stderr)]
    assert times == sorted(times) and times[-1] >= 2 and SECRET not in stop.stderr


def test_each_rule_that_ignores_a_connection_is_named(box, server):
    wait = open_ended_drain(box, "-v", "--no-announce", "--ignore-path", "/pause", "--ignore-peer", "127.0.0.9")
    probe, peer, silent = Client(), Client(source="127.0.0.9").send("/hold"), Client()
    probe.socket.sendall(b"GET /hold HTTP/1.1\r\nHost: a\r\nUser-Agent: kube-probe/1.31\r\n\r\n")
    for client, reason in [(probe, "its latest request has the User-Agent of a known health checker"),
                           (peer, "--ignore-peer matches its client"),
                           (silent, "neither side has sent anything"),
                           (Client().send("/pause"), "--ignore-path matches its latest request"),
                           (Client().get(), "it is idle")]:
        wait.says(f"{named(client)}does not count, as {reason}")
    gone = named(silent)
    silent.socket.close()
    wait.says(f"{gone}closed")


@pytest.mark.parametrize("in_tls", [False, True])
def test_no_query_header_body_or_token_in_a_path_is_shown(box, in_tls):
    tls_servers.start(box, "nginx") if in_tls else services.start(box, services.nginx(box))
    wait = open_ended_drain(box, "-v", "--no-announce")
    if in_tls:
        await_probes(box, wait)
    client = Http1Client if in_tls else Client
    poster = client()
    poster.socket.sendall(WITH_SECRETS)
    layer = " in TLS" if in_tls else ""
    wait.says(f"{named(poster)}counts, as a request has no complete reply yet (HTTP/1{layer}, GET /hold)")
    box.enter_context(client().send(f"/hold/{SECRET}/v2").socket)
    wait.says("GET /hold/*/v2)")
    assert SECRET not in wait.interrupt().stderr


@pytest.mark.host_only
def test_transaction_is_explained_without_its_sql(box):
    box.spawn(stores.postgresql(box))
    database = services.await_client(
        box, lambda _: psycopg2.connect(host=LOCAL[0], port=PORT, user="nobody", dbname="postgres"))
    box.callback(database.close)
    with held_drain(box, "stop", "-v", "--presume-busy", "1s", "--no-announce") as stop:
        stop.says("followed, with all parsers")
        database.cursor().execute(f"INSERT INTO work VALUES ('{SECRET}')")
        stop.says("counts, as a transaction is open (PostgreSQL)")
    database.commit()
    database.close()
    assert_in_order(stop.exits(0), "--busy-file names it", "profile: postgresql, as it fits postgres[",
                    "a transaction is open", "sent SIGTERM to postgres[")
    assert SECRET not in stop.stderr and "INSERT" not in stop.stderr


def test_worker_is_explained_without_its_keys_or_its_arguments(box):
    queue = Blpop(box)
    queue.post(300)
    queue.start_worker()
    queue.await_jobs(1)
    stop = drain(box, "stop", "-v", "--timeout", "20s", settle=None).exits(0)
    assert_in_order(stop, "worker: it fetches jobs from Redis, and its next fetches are held back", "sent SIGTERM")
    assert queue.audit() == {} and "import" not in stop.stderr


def test_joiner_is_told_what_it_has_missed_and_the_first_caller_nothing(box, server):
    slow, = hold(box)
    first = drain(box, "wait").is_held_by("1 request")
    second = drain(box, "stop", "-v").says(named(slow))
    release(box)
    assert first.exits(0).stdout == second.exits(0).stdout
    assert_in_order(second, f"joining the drain that pid {first.process.pid} runs", "its state is waiting",
                    "gate: closed", named(slow) + "counts", f"sent SIGTERM to node[{server.pid}]", "-> ended")
    assert not explanations(first) and "->" not in first.stderr.replace(f"-> :{PORT}", "")


def test_caller_of_a_resident_agent_hears_of_its_own_drain_only(box, server):
    other, address = box.tree.child("other"), ("127.0.0.1", 81)
    services.start(box, services.go(box, address), address, other)
    resident = serve(box, "--cgroup", other.path)
    (slow,), _ = hold(box), hold(box, address=address)
    stop = drain(box, "stop", "-v").says(f"{named(slow)}counts, as a request has no complete reply yet")
    neighbour = drain(box, "wait", "-v", target=other).says("to :81: counts")
    release(box)
    assert_in_order(stop.exits(0), f"ebbtide serve (pid {resident.process.pid}) runs the drain", "are refused",
                    "seal: on", f"sent SIGTERM to node[{server.pid}]", "-> ended")
    assert ":81" not in stop.stderr and other.name not in stop.stderr and "node[" not in neighbour.exits(0).stderr
    assert "connection from" not in resident.stderr


def test_status_through_a_resident_agent_is_explained_by_its_own_rules(box, server):
    serve(box)
    slow, = hold(box)
    status = Agent(box, "status", "-v", "--cgroup", box.target.path, "--ignore-path", "/hold").exits(0)
    assert said_of(status, slow) == ["does not count, as --ignore-path matches its latest request (HTTP/1, GET /hold)"]
    assert_in_order(status, "profile: none, as no profile fits")


def test_hundreds_of_idle_connections_are_counted_and_do_not_hide_the_busy_one(box, nginx):
    wait = open_ended_drain(box, "-v", "--no-announce")
    for _ in range(900):
        box.enter_context(connect())
    slow, = hold(box)
    wait.says("900 connections in all, of which each does not count").says(f"{named(slow)}counts")
    assert len({line.split()[2] for line in explanations(wait) if line.startswith("connection from")}) < 300


def test_other_verbs_explain_on_stderr_and_leave_stdout_alone(box, nginx):
    slow, = hold(box)
    target = ["--cgroup", box.target.path, "--json", "-v"]
    assert said_of(status := Agent(box, "status", *target).exits(0), slow) and status.json["requests"] == 1
    assert_in_order(status, "profile: none, as no profile fits")
    top = Agent(box, "top", *target, "--count", "1").exits(0)
    assert said_of(top, slow) and top.json["requests"] == 1
    resident = serve(box, "-v").says("attached the packet programs")
    resident.process.terminate()
    assert_in_order(resident.exits(0), "settings: serve", "detached the packet programs")
    release(box)
    assert_in_order(drain(box, "suspend", "-v").exits(0), "gate: closed", "gate: pinned at")
    assert_in_order(resume := Agent(box, "resume", *target).exits(0), "gate: opened")
    assert resume.json == {"resumed": [box.target.name]}
    assert_in_order(doctor := Agent(box, "doctor", "--json", "-v").exits(0), "GET /doctor", "gate: closed")
    assert doctor.json["checks"]
    # Under lockdown, some of the programs that doctor tries do not load.
    assert all(line.startswith("ebbtide: ") for line in doctor.stderr.splitlines())


def test_run_does_not_show_its_command_line(box):
    run = services.start_under_run(box, [*services.node(box), SECRET], "-v", "--settle", "100ms")
    run.process.send_signal(signal.SIGTERM)
    run.process.wait(PATIENCE)
    assert_in_order(run, "settings: run", "target: ", "attached the packet programs", "sent SIGTERM to node[")
    assert SECRET not in run.stderr


def test_plan_names_the_service_in_each_line(box, server):
    run = plans.run(box, "-v", services=[{"name": "web", "cgroup": box.target.path}]).exits(0)
    assert_in_order(run, "settings: plan", f"{box.target.name}: settings: stop", f"{box.target.name}: sent SIGTERM")


def test_name_of_a_process_is_escaped(box):
    services.start_python(box, """if True:
        open("/proc/self/comm", "w").write("a\\x1b[2J\\nb")
        print()
        input()""")
    said = Agent(box, "status", "-v", "--cgroup", box.target.path).exits(0).stderr
    assert "process a\\x1b[2J" in said and "\x1b" not in said
    assert all(line.startswith("ebbtide: ") for line in said.splitlines())


@pytest.mark.host_only
def test_top_keeps_its_screen_clear(box, server):
    terminal = Terminal(box).top("-v", "--cgroup", box.target.path, "--interval", "50ms").shows("1 service")
    hold(box)
    assert "ebbtide: [" not in terminal.shows("1 in flight").screen()


def test_failed_drain_says_that_no_signal_was_sent_and_an_interrupted_one_what_to_do(box, server):
    slow, = hold(box)
    stop = ["stop", "--cgroup", box.target.path, "--settle", "100ms"]
    report = Agent(box, *stop).says("draining").interrupt().stdout
    assert "(interrupted); still running, and open to new connections" in report and "No signal was sent" in report
    box.state_dir.joinpath("pins").write_text("not a directory")
    assert "has sent no signal" in Agent(box, *stop, "--on-timeout", "leave").exits(1).stderr
    release(box)
    assert slow.body() == b"done" and Client().get()

"""`stop --dry-run` changes nothing, and says what a real stop then does. tests/unit/test_advice.c has the advice."""
import contextlib
import re
import signal
import subprocess
from pathlib import Path

import pytest

from conformance.programs import stores
from harness import bpf, services, tls_clients
from harness.agent import Agent, drain, open_ended_drain, status
from harness.brokers import Redis, journal
from harness.clients import LOCAL, PORT, Client, answers, is_refused
from harness.job_queues import Celery
from harness.patience import until
from harness.runtimes import Runtime, by_container
from harness.services import hold, release
from test_slow_systemctl import Unit

BRIEF = "--timeout", "300ms"


def start(box, *options, **how):
    return Agent(box, "stop", "--dry-run", "--cgroup", box.target.path, *options, **how)


def dry_run(box, *options):
    return start(box, "--json", *options).exits(0).json


@contextlib.contextmanager
def endless_dry_run(box, *options):
    """All that it attaches stays in place throughout the block, since the agent is stopped. SIGINT then ends it."""
    agent = start(box, "--json", *options).says("dry run: watching")
    agent.process.send_signal(signal.SIGSTOP)
    yield agent
    agent.process.send_signal(signal.SIGINT)
    agent.process.send_signal(signal.SIGCONT)
    agent.exits(0)


def wave(report, name):
    return {(each["signal"], f"{each['command']}[{each['pid']}]") for each in report["signals"] if each["wave"] == name}


def first_sent(stop):
    name, processes = re.search(r"sent (SIG\w+) to (.*)", stop.stderr).groups()
    return {(name, process) for process in re.findall(r"\S+\[\d+\]", processes)}


def says(sentences, *parts):
    return any(all(part in sentence for part in parts) for sentence in sentences)


def state_files(box):
    return sorted(box.state_dir.rglob("*"))


def await_workers(box):
    """nginx answers as soon as the first of its two workers is there."""
    until(lambda: len(box.target.pids()) == 3, "both workers to start")
    return box.target.pids()


def signalled(box, name):
    (box.dir / name).symlink_to(services.APPS / "signalled.py")
    return f"./{name}"


@pytest.mark.every_kernel
def test_reports_the_json_of_status_and_leaves_a_request_alone(box, nginx):
    await_workers(box)
    slow = hold(box)
    report = dry_run(box, *BRIEF)
    assert status(box).keys() < report.keys() and report["dry_run"] is True
    assert (report["state"], report["requests"], report["sender"]) == ("serving", 1, "ebbtide")
    assert wave(report, "first") == {("SIGTERM", f"nginx[{nginx.pid}]")} and len(wave(report, "rest")) == 2
    assert report["gate"] == [{"transport": "tcp", "address": f"127.0.0.1:{PORT}", "action": "refuse"}]
    assert says(report["advice"], "longer --timeout") and says(report["advice"], "ebbtide serve")
    release(box)
    assert answers(slow) == [b"done"] and not bpf.programs_on(box.target) and not box.state_dir.exists()


def test_clients_of_nginx_notice_nothing_whatever_the_options(box):
    http2 = ("127.0.0.1", PORT + 1)
    services.start(box, services.nginx(box, listen=(f"127.0.0.1:{PORT}", f"127.0.0.1:{http2[1]} http2")))
    pids, client = await_workers(box), Client()
    load = box.spawn(["h2load", "-D600", "-c2", "-m2", "--rps", "20", f"http://{services.endpoint(http2)}/"],
                     box.outside, stdout=subprocess.DEVNULL)

    def connections():
        return subprocess.check_output(["ss", "-Htn", "state", "established", f"sport = :{http2[1]}"]).split()[3::4]

    def reply():
        return re.sub(rb"Date: \w+, \d+ \w+ [\d: ]+GMT", b"", client.send("/").socket.recv(4096))

    until(lambda: len(connections()) == 2, "h2load to connect")
    peers, usual = sorted(connections()), reply()
    agents = [start(box, "--json", *options) for options in (
        (), ("--now", "--detach", "--signal", "KILL", "--signal-to", "all"),
        ("--gate", "hold", "--tls", "announce", "--on-timeout", "leave", *BRIEF))]

    def have_ended():
        assert reply() == usual and not is_refused()
        assert "frozen 0" in (box.target.path / "cgroup.events").read_text()
        return not any(agent.is_running() for agent in agents)

    until(have_ended, "the dry runs to end")
    plain, at_once, holding = (agent.exits(0).json for agent in agents)
    assert (box.target.pids(), sorted(connections()), load.poll()) == (pids, peers, None)
    assert not box.state_dir.exists()
    assert says(plain["exact"], f"Port {PORT} speaks HTTP/1") and plain["replies"]
    assert says(plain["exact"], "HTTP/2") and says(plain["guessed"], f"port {http2[1]}", "began before the watch")
    assert {each["signal"] for each in at_once["signals"]} == {"SIGKILL"} and len(wave(at_once, "first")) == 3
    assert says(at_once["advice"], "leave --now out")
    assert {each["action"] for each in holding["gate"]} == {"hold"}


def test_tls_is_read_but_never_edited(box):
    process = box.spawn(services.nginx_tls(box))
    services.await_listener(process)
    load = tls_clients.Load(box, tls_clients.HTTP1, count=4)
    agents = [start(box, "--json", "--tls", mode) for mode in ("announce", "off")]

    def have_ended():
        for pid in box.target.pids():
            assert "TracerPid:\t0\n" in Path(f"/proc/{pid}/status").read_text()
        return not any(agent.is_running() for agent in agents)

    until(have_ended, "the dry runs to end")
    announcing, blind = (agent.exits(0).json for agent in agents)
    assert announcing["tls"][0]["library"] == "OpenSSL" and not says(announcing["advice"], "--tls")
    assert says(blind["guessed"], f"Port {PORT} speaks TLS", "--tls off") and says(blind["advice"], "--tls off")
    outcome = load.stop()
    assert outcome.answered and not (outcome.failed or outcome.damaged or outcome.refused)
    assert first_sent(drain(box, "stop").exits(0)) == wave(announcing, "first")


def start_gunicorn(box):
    services.start(box, services.gunicorn(box))


def start_below_shell(box):
    services.start(box, ["sh", "-c", services.script(services.go(box)) + "; true"])


def start_postgresql(box):
    services.await_listener(box.spawn(stores.postgresql(box), stderr=subprocess.DEVNULL))


def start_celery(box):
    queue = Celery(box)
    queue.post(1)
    queue.start_worker()
    queue.await_jobs(1)


def start_wrapped_pgbouncer(box):
    box.shell(f"flock lock {signalled(box, 'pgbouncer')} INT TERM; true")


@pytest.mark.parametrize("starter, profile, second", [
    (start_gunicorn, None, set()), (start_below_shell, None, set()), (start_postgresql, "postgresql", {"SIGINT"}),
    (start_celery, "celery", set()), (start_wrapped_pgbouncer, "pgbouncer", {"SIGTERM"})],
    ids=lambda value: getattr(value, "__name__", ""))
def test_real_stop_does_what_was_predicted(box, starter, profile, second):
    starter(box)
    predicted = dry_run(box, *BRIEF)
    stop = drain(box, "stop").exits(0)
    assert predicted["profile"] == stop.json["profile"] == profile
    assert wave(predicted, "first") == first_sent(stop) and len(first_sent(stop)) == 1
    assert {name for name, _ in wave(predicted, "second")} == second


def test_unix_socket_is_said_to_stay_open_where_a_stop_leaves_it_open(box):
    services.start_python(box, """if True:
        import socket
        listener = socket.create_server("unix.sock", family=socket.AF_UNIX)
        print()
        input()""")
    report = dry_run(box, *BRIEF)
    stays_open = "Unix sockets stay open" in drain(box, "stop").exits(0).stderr
    assert [each["action"] for each in report["gate"]] == ["open" if stays_open else "refuse"]
    assert says(report["warnings"], "Unix sockets stay open") == stays_open


def test_worker_goes_on_fetching_even_with_consumer(box):
    queue = Redis(box)
    queue.start_workers(longest_ms=10)
    queue.await_waiting(1)
    with endless_dry_run(box, *queue.option) as agent:
        queue.post(3)
        until(lambda: len(journal(box, "end")) == 3, "the jobs to end")
    assert says(agent.json["guessed"], "auto-ack") and not agent.json["warnings"]
    queue.await_waiting(1)
    assert says(dry_run(box, *BRIEF)["exact"], "takes jobs from Redis")
    assert says(dry_run(box, *BRIEF, "--consumer", "127.0.0.1:1=pull")["warnings"], "no connection")


@pytest.mark.host_only
def test_worker_that_a_stop_would_not_hold_back_is_not_called_exact(box):
    Redis(box).client.rpush("b", "begun")
    worker = box.spawn([services.PYTHON, "-uc", """if True:
        import redis
        broker = redis.Redis("127.0.0.1")
        while True:
            if broker.blpop("a", 0.01) or broker.blpop("b", 0.01):
                print()"""], stdout=subprocess.PIPE)
    assert worker.stdout.readline()
    report = dry_run(box)
    assert not report["exact"] and says(report["guessed"], "may go on taking jobs")
    drain(box, "stop", "--min-wait", "1h", "--timeout", "2h").says("are not held back").interrupt()


def test_knows_what_serve_has_seen(box, nginx):
    Agent(box, "serve", "--cgroup", box.target.path).says("serving /metrics").await_parsers()
    until((box.state_dir / "agents").exists, "serve to make the last of its files")
    box.enter_context(Client().get().socket)
    slow, files = hold(box), state_files(box)
    report = dry_run(box, *BRIEF, "--gate", "hold", "--hold-for", "1s", "--consumer", "127.0.0.1:1=pull")
    assert (report["resident"], report["unverified"], report["blockers"][0]["path"]) == (True, 0, "/hold")
    assert says(report["exact"], "HTTP/1") and not says(report["advice"] + report["guessed"], "serve")
    agent = start(box, *BRIEF).exits(0)
    assert "GET /hold" in agent.stdout, agent.stderr + agent.stdout
    assert state_files(box) == files
    release(box)
    assert answers(slow) == [b"done"]


def test_neither_joins_nor_upgrades_a_drain_and_is_not_joined(box, nginx):
    wait = open_ended_drain(box)
    assert dry_run(box, *BRIEF, "--now")["state"] == "draining"
    assert wait.is_running() and not is_refused(LOCAL)
    wait.interrupt()

    with endless_dry_run(box):
        assert drain(box, "stop").exits(0).json["signal"] == "SIGTERM"


def test_suspension_stays(box, nginx):
    drain(box, "suspend").exits(0)
    report = start(box, *BRIEF, "--gate", "open").exits(0).stdout
    assert "until `ebbtide resume`" in report and "would be refused" in report
    assert status(box)["state"] == "suspended" and is_refused()


def test_container_gets_its_own_signal_from_its_runtime_which_is_only_asked(box):
    docker = Runtime(box, "docker")
    container = docker.start("web", stop_signal=signal.SIGUSR1, stop_timeout=40, restart="always")
    report = by_container(box, "stop", "web", "--dry-run", *BRIEF).exits(0).json
    assert wave(report, "first") == {("SIGUSR1", f"sleep[{container.process.pid}]")}
    assert (report["sender"], report["kill_after_ms"]) == ("docker", 40_000)
    assert container.is_running() and not {"kill", "stop"} & set((docker.home / "calls").read_text().split())


def test_unit_is_left_to_systemd_which_is_only_asked(box):
    unit = Unit(box)
    unit.allow("show", "queue", "stop")
    report = unit.stop("--dry-run", *BRIEF).exits(0).json
    assert (report["sender"], [each["signal"] for each in report["signals"]]) == ("systemd", [None])

    main, helper = unit.server.pid, box.spawn(["sleep", "1d"], unit.cgroup).pid
    until(lambda: helper in unit.cgroup.pids(), "the helper to start")
    for mode, expected in ("control-group", ("first", "SIGQUIT")), ("mixed", ("rest", "SIGKILL")):
        (box.dir / "properties").write_text(f"KillSignal=3\nKillMode={mode}\nMainPID={main}\n")
        planned = unit.stop("--dry-run", *BRIEF).exits(0).json["signals"]
        assert {each["pid"]: (each["wave"], each["signal"]) for each in planned} == {
            main: ("first", "SIGQUIT"), helper: expected}
    assert unit.server.poll() is None and not unit.calls("queue") + unit.calls("stop")


def test_caller_inside_the_target_is_spared(box):
    service = box.shell("echo; exec sleep 1d")
    agent = Agent(box, "stop", "--self", "--dry-run", "--json", *BRIEF, cgroup=box.target).exits(0)
    assert wave(agent.json, "first") == {("SIGTERM", f"sleep[{service.pid}]")}
    assert [each["pid"] for each in agent.json["spared"]] == [agent.process.pid]


@pytest.mark.host_only
def test_bad_targets_fail_as_for_a_stop_and_other_verbs_refuse_it(box):
    for target in (("--cgroup", box.tree.path / "none"), ("--pid", "0"), ()):
        real, dry = Agent(box, "stop", *target), Agent(box, "stop", "--dry-run", *target)
        assert real.process.wait() and dry.exits(real.process.returncode).stderr == real.stderr
    for verb in ("wait", "suspend", "status", "resume"):
        Agent(box, verb, "--dry-run", "--cgroup", box.target.path).says("--dry-run").exits(2)


@pytest.mark.parametrize("is_inside", [False, True])
def test_cgroup_with_no_process_to_stop_would_not_be_waited_for(box, is_inside):
    said = start(box, *BRIEF, cgroup=box.target if is_inside else box.outside).exits(0).stdout
    assert "wait:       not at all, since there is no process to stop" in said and "timeout" not in said

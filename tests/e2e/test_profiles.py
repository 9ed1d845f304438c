"""Profiles, mostly on a stand-in that runs under a real program's name. tests/conformance has the real ones."""
import signal
import socket
import threading

import pytest

from harness import plans, services
from harness.agent import Agent, drain, open_ended_drain, status
from harness.clients import LOCAL, PORT
from harness.patience import PATIENCE, until
from harness.pods import hook_errors
from harness.runtimes import Runtime, stop


def stand_in(box, name):
    (box.dir / name).symlink_to(services.APPS / "signalled.py")
    return f"./{name}"


def signals(box, name):
    return (box.dir / f"{name}.signals").read_text().split()


def write(box, name, text):
    (box.dir / name).parent.mkdir(parents=True, exist_ok=True)
    (box.dir / name).write_text(text)
    return name


def test_each_listed_profile_prints_as_a_file_that_can_be_used(box):
    box.shell("echo; exec sleep 1d")
    listed = Agent(box, "profiles", "--json").exits(0).json["profiles"]
    lines = Agent(box, "profiles").exits(0).stdout.splitlines()
    assert [line.split()[0] for line in lines] == [profile["name"] for profile in listed]
    shown = Agent(box, "profiles", "pgbouncer", "--json").exits(0).json
    assert shown in listed and shown["keys"]["signal"] == "INT" and shown["file"] is None

    copy = write(box, "mine.yaml", Agent(box, "profiles", "pgbouncer").exits(0).stdout)
    assert Agent(box, "profiles", copy, "--json").exits(0).json["keys"] == shown["keys"]
    assert status(box, "--profile", copy)["profile"] == "mine" and status(box)["profile"] is None


def test_bad_profile_is_refused_with_its_line_and_nothing_is_stopped(box):
    service = box.shell("echo; exec sleep 1d")
    bad = write(box, "bad.yaml", "program: sleep\n\nsingal: INT\n")
    Agent(box, "stop", "--cgroup", box.target.path, "--profile", bad).says("bad.yaml:3: unknown key 'singal'").exits(2)
    Agent(box, "stop", "--cgroup", box.target.path, "--profile", "cady").says("did you mean caddy?").exits(2)
    write(box, "plan.yaml", f"services:\n- cgroup: {box.target.path}\n  profile: {bad}\n")
    plans.plan(box, "run").says("plan.yaml:3: ").says("bad.yaml:3: ").exits(2)
    assert service.poll() is None


@pytest.mark.parametrize("options, profile, sent", [
    ((), "pgbouncer", "INT"), (("--signal", "USR1"), "pgbouncer", "USR1"), (("--profile", "none"), None, "TERM")])
def test_program_gets_its_profiles_signal_unless_an_option_says_otherwise(box, options, profile, sent):
    box.shell(f"exec {stand_in(box, 'pgbouncer')} INT TERM USR1")
    report = drain(box, "stop", *options).exits(0).json
    assert (report["profile"], report["signal"], signals(box, "pgbouncer")) == (profile, f"SIG{sent}", [sent])


def test_signal_passes_a_wrapper_and_what_runs_beside_the_program_gets_term(box):
    # A shell's background job ignores INT, and flock would die of any signal and pass none on.
    box.shell(f"tail -f /dev/null & flock lock {stand_in(box, 'pgbouncer')} INT TERM; wait")
    agent = Agent(box, "stop", "--cgroup", box.target.path, "--settle", "0", "--max-sleep", "0").exits(0)
    assert "profile:    pgbouncer" in agent.stdout and signals(box, "pgbouncer") == ["INT"]


def program_and_helper(box):
    """Both outlive their signals, which differ. Returns them, and the options of their stop."""
    helper = box.shell("trap '' TERM; echo; exec sleep 1d")
    program = box.shell(f"exec {stand_in(box, 'pgbouncer')} USR1")
    profile = write(box, "mine.yaml", "program: pgbouncer\nsignal: INT\nsignal-to: all\n")
    return program, helper, ("--now", "--profile", profile)


def test_progress_names_the_signal_that_each_process_got(box):
    program, helper, options = program_and_helper(box)
    sent = f"sent SIGINT to pgbouncer[{program.pid}], and SIGTERM to sleep[{helper.pid}]"
    first = drain(box, "stop", *options).says(sent)
    first.is_held_by(f"for pgbouncer[{program.pid}] to exit on SIGINT, and sleep[{helper.pid}] to exit on SIGTERM")
    second = Agent(box, "stop", "--cgroup", box.target.path, *options).says("joined")
    first.process.kill()
    second.says(f"an earlier drain has {sent}")
    program.send_signal(signal.SIGUSR1)
    second.is_held_by(f": for sleep[{helper.pid}] to exit on SIGTERM")
    assert signals(box, "pgbouncer") == ["INT", "USR1"] and helper.poll() is None


def test_kill_names_no_signal_that_a_killed_process_did_not_get(box):
    *_, options = program_and_helper(box)
    drain(box, "stop", *options, "--kill-after", "100ms").says("the stop signal was not enough: killing").exits(3)


def test_target_with_two_programs_has_no_profile(box):
    box.shell(f"exec {stand_in(box, 'pgbouncer')} INT TERM")
    box.shell(f"exec {services.PYTHON} -c 'import signal; print(flush=True); signal.pause()'")
    assert drain(box, "stop").exits(0).json["profile"] is None and signals(box, "pgbouncer") == ["TERM"]


def test_program_that_starts_during_the_drain_gets_its_profile(box):
    busy = box.dir / write(box, "busy", "")
    script = f"echo >started; until [ -e go ]; do sleep 0.02; done; exec {stand_in(box, 'pgbouncer')} INT TERM"
    run = Agent(box, "run", "--settle", "100ms", "--busy-file", busy, "--", "sh", "-c", script)
    until((box.dir / "started").exists, "the script to start")
    run.process.terminate()
    run.says("draining")
    (box.dir / "go").touch()
    until(lambda: run.stdout, "the program to start")
    busy.unlink()
    assert "profile:    pgbouncer" in run.exits(0).stderr and signals(box, "pgbouncer") == ["INT"]


@pytest.mark.parametrize("name, options, sent", [
    ("postgres", ("--kill-after", "3s"), ["TERM", "INT"]), ("pgbouncer", ("--presume-busy", "500ms"), ["INT", "TERM"])])
def test_second_signal_takes_the_place_of_sigkill(box, name, options, sent):
    box.shell(f"exec {stand_in(box, name)} {sent[1]}")
    report = drain(box, "stop", *options).says("was not enough").exits(0).json
    assert signals(box, name) == sent and report["second_signal"] == f"SIG{sent[1]}" and not report["killed"]


def test_progress_names_the_second_signal_once_it_is_sent(box):
    program = box.shell(f"exec {stand_in(box, 'pgbouncer')} USR1")
    stop = drain(box, "stop", "--presume-busy", "500ms").says("SIGINT was not enough: sent SIGTERM")
    stop.is_held_by(f"for pgbouncer[{program.pid}] to exit on SIGTERM")


@pytest.mark.parametrize("settings, sent", [
    ({}, "INT"), ({"stop_signal": signal.SIGTERM}, "TERM"), ({"restart": "always"}, "TERM")])
def test_containers_own_signal_and_its_runtime_go_before_the_profile(box, settings, sent):
    Runtime(box, "podman")
    Runtime(box, "docker").start("pool", script=f"exec {stand_in(box, 'pgbouncer')} INT TERM", **settings)
    assert stop(box, "pool").exits(0).json["profile"] == "pgbouncer" and signals(box, "pgbouncer") == [sent]


def test_clients_that_never_pause_are_left_to_a_program_that_drains_itself(box):
    box.shell(f"exec {stand_in(box, 'caddy')} TERM")
    replies = []

    def ask():
        with socket.create_connection(LOCAL, PATIENCE) as connection, connection.makefile("rb") as lines:
            while replies[-1:] in ([], [b"done\n"]):
                connection.sendall(b"~" * 100 + b"\n")
                replies.append(lines.readline())

    client = threading.Thread(target=ask, daemon=True)
    client.start()
    until(lambda: replies, "the first reply")
    # A wait sends no signal, so it can leave nothing to the program.
    assert drain(box, "wait", "--gate", "refuse", "--timeout", "2s", settle="500ms").exits(4).json["timed_out"]
    report = drain(box, "stop", settle="500ms").says("finishes what is in flight by itself").exits(0).json
    client.join(PATIENCE)
    assert replies[-1] == b"last\n" and (report["lost"], report["cut"], report["timed_out"]) == (0, [], False)
    assert not report["certain"]


def test_plans_file_reaches_a_drain_that_another_caller_leads(box):
    box.shell(f"exec {stand_in(box, 'store')} USR1 TERM")
    wait = open_ended_drain(box)
    write(box, "plans/own.yaml", "signal: USR1")
    service = {"cgroup": box.target.path, "profile": "own.yaml", "settle": 0}
    path = plans.write(box, "plans/plan.yaml", services=[service])
    plans.plan(box, "run", path=path).exits(0)
    assert wait.exits(0).json["profile"] == "own" and signals(box, "store") == ["USR1"]


def test_directory_adds_profiles_and_a_bad_file_there_stops_nothing(box):
    box.shell(f"exec {stand_in(box, 'store')} USR1 TERM")
    write(box, "etc/ebbtide/profiles/shop.yaml", "{program: store, arguments: USR?, signal: USR1}")
    write(box, "etc/ebbtide/profiles/bad.yaml", "program: [")
    with_etc = ["unshare", "--mount", "sh", "-c", 'mount --bind etc /etc && exec "$@"', "sh"]
    assert "shop" in Agent(box, "profiles", through=with_etc).says("bad.yaml:2: ").exits(2).stdout
    report = drain(box, "stop", through=with_etc).says("a profile is left out").exits(0).json
    assert report["profile"] == "shop" and signals(box, "store") == ["USR1"]


def test_profile_can_ignore_work_until_an_option_takes_its_place(box):
    services.start(box, services.go(box))
    services.hold(box)
    profile = write(box, "quiet.yaml", f"ignore-port: {PORT}")
    assert status(box, "--profile", profile)["requests"] == 0
    assert status(box, "--profile", profile, "--ignore-port", "1")["requests"] == 1


def test_hook_can_name_a_profile_but_never_a_file(box, node):
    pod = node.pod(name="shop/web-1")
    pod.start_server()
    node.serve()
    assert pod.hook("min-wait=0&settle=0&profile=varnish").report()["profile"] == "varnish" and not hook_errors()
    for name in (box.dir / write(box, "own", "max-sleep: 0"), "own"):
        assert pod.hook(f"min-wait=0&settle=0&profile={name}").report()["profile"] is None
    assert hook_errors() == {"parameter": 2}
    Agent(box, "serve", "--kubernetes", "--ready", "--pod-rule", "shop:profile=own").says("no profile 'own'").exits(2)

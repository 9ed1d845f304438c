"""Callers use a running `serve`, and do without it when it fails them."""
import json
import os
import resource
import signal
import socket
import stat
import subprocess
from pathlib import Path

import pytest

from harness import plans, services
from harness.agent import EBBTIDE, Agent, drain, resume, status
from harness.clients import Client, answers, is_refused
from harness.patience import PATIENCE, until
from harness.plans import barrier, lift, unhurried
from harness.services import hold, release
from harness.watchers import Exporter

ALONE = "going on alone"
PAUSED = "1 undelivered response"


def without(*capabilities):
    return ["setpriv", "--bounding-set", ",".join("-" + name for name in capabilities)]


def serve(box, *options, **how):
    return Agent(box, "serve", *(options or ("--cgroup", box.target.path)), **how).says("serving /metrics")


def paused_reply(box):
    """Node goes on listening, so only somebody who saw the reply begin can tell its connection from an idle one."""
    return hold(box, path="/pause")


def has_programs(agent):
    return "anon_inode:bpf-prog" in agent.open_files()


def deny_descriptors(agent):
    resource.prlimit(agent.process.pid, resource.RLIMIT_NOFILE, (3, 3))


def socket_of(box, agent):
    return box.state_dir / f"{agent.process.pid}.resident"


@pytest.fixture
def server(box):
    return services.start(box, services.node(box))


@pytest.fixture
def lingering(box):
    """A service that exits only when its input ends."""
    return services.start_python(box, """if True:
        import os, signal
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        os.write(1, b"ready\\n")
        os.read(0, 1)""")


@pytest.fixture
def resident(box, server):
    return serve(box)


@pytest.mark.parametrize("verb", ["stop", "wait", "suspend"])
def test_reply_that_paused_before_the_drain_is_waited_for_and_the_caller_loads_nothing(box, server, resident, verb):
    slow = paused_reply(box)
    caller = drain(box, verb).is_held_by(PAUSED)
    assert has_programs(resident) and not has_programs(caller)
    assert is_refused() == (verb != "wait")
    assert f"({verb}, pid {caller.process.pid}," in Agent(box, "status", "--cgroup", box.target.path).exits(0).stdout

    release(box)
    assert answers(slow) == [b"half done"]
    assert caller.exits(0).json["certain"] and ALONE not in caller.stderr
    assert (server.poll() is None) == (verb != "stop")


def test_suspension_outlives_the_agent_that_made_it(box, resident):
    drain(box, "suspend").exits(0)
    resident.process.kill()
    resident.exits(-signal.SIGKILL)
    assert is_refused()
    assert resume(box) and not is_refused()


def test_status_names_the_request_and_goes_by_its_own_options(box, resident):
    paused_reply(box)
    assert [(each["kind"], each["path"]) for each in status(box)["blockers"]] == [("response", "/pause")]
    assert status(box, "--ignore-port", str(services.PORT))["inflight"] == 0
    assert Exporter.samples()[f'inflight_requests{{cgroup="{box.target.name}"}}'] == 1


def test_status_goes_by_its_own_options_during_a_drain_too(box, resident):
    hold(box)
    drain(box, "wait")
    assert status(box)["inflight"] == 1
    assert status(box, "--ignore-port", str(services.PORT))["inflight"] == 0


def test_status_has_the_same_keys_and_lines_as_without_an_agent(box, server):
    def look():
        return set(status(box)), Agent(box, "status", "--cgroup", box.target.path).exits(0).stdout

    alone = look()
    serve(box)
    assert look() == alone


def test_plan_waits_for_a_reply_that_paused_before_it(box, resident):
    slow = paused_reply(box)
    run = plans.run(box, services=[{"name": "web", "cgroup": box.target.path}]).is_held_by(PAUSED)
    assert not has_programs(run)
    release(box)
    assert answers(slow) == [b"half done"]
    assert plans.outcomes(run.exits(0).json, "service") == [("web", "gated"), ("web", "drained"), ("web", "stopped")]


def test_service_that_waits_for_a_hung_plan_reopens_after_its_timeout_and_keeps_its_time(box, server, resident):
    run = plans.run(box, services=[{"name": "web", "cgroup": box.target.path, "timeout": "3s",
                                   "on-timeout": "abort"}],
                    tasks=[barrier("service-requests-done")], phases=unhurried("service-requests-done"))
    run.says("service web: drained").process.send_signal(signal.SIGSTOP)
    assert is_refused()
    until(lambda: not is_refused(), "the gate to open")
    slow = hold(box)
    run.process.send_signal(signal.SIGCONT)
    run.says(ALONE)
    until(lambda: run.stderr.count("web: draining") == 2, "the plan's own drain")
    release(box)
    assert answers(slow) == [b"done"]
    lift(box, "service-requests-done")
    assert not run.exits(0).json["timed_out"] and server.wait(PATIENCE) == -signal.SIGTERM


@pytest.mark.parametrize("death, code", [(signal.SIGINT, 4), (signal.SIGKILL, -9)])
def test_drain_ends_with_its_caller_and_a_joiner_goes_on(box, server, resident, death, code):
    slow = paused_reply(box)
    stop = drain(box, "stop")
    wait = Agent(box, "wait", "--cgroup", box.target.path, "--settle", "100ms").says("joined")
    assert f"pid {stop.process.pid} " in wait.stderr
    stop.process.send_signal(death)
    stop.exits(code)

    wait.says("draining").is_held_by(PAUSED)
    assert not is_refused()
    release(box)
    assert answers(slow) == [b"half done"]
    assert ALONE not in wait.exits(0).stderr and server.poll() is None


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGTERM, signal.SIGSTOP], ids=lambda each: each.name)
def test_callers_go_on_alone_when_the_agent_dies_or_hangs_mid_drain(box, server, resident, ending):
    slow = hold(box)
    stop = drain(box, "stop")
    joiner = Agent(box, "stop", "--cgroup", box.target.path, "--json", "--settle", "100ms").says("joined")
    resident.process.send_signal(ending)

    stop.says(f"ebbtide serve (pid {resident.process.pid})").says(ALONE).is_held_by("1 request")
    joiner.is_held_by("1 request")
    assert is_refused()
    release(box)
    assert answers(slow) == [b"done"]
    assert stop.exits(0).json == joiner.exits(0).json and server.wait(PATIENCE) == -signal.SIGTERM


def test_hung_agent_lets_its_gate_lapse_and_drops_the_drain_when_it_wakes(box, server, resident):
    slow = hold(box)
    stop = drain(box, "stop", "--timeout", "1h")
    resident.process.send_signal(signal.SIGSTOP)
    stop.says(ALONE).is_held_by("1 request").interrupt()
    until(lambda: not is_refused(), "the agent's gate to lapse")

    release(box)
    assert answers(slow) == [b"done"]
    resident.process.send_signal(signal.SIGCONT)
    assert drain(box, "wait").exits(0).json["signal"] is None and server.poll() is None


def test_agent_that_hung_after_its_signal_leaves_the_restarted_service_alone(box, lingering):
    resident = serve(box)
    stop = drain(box, "stop").says("sent SIGTERM")
    resident.process.send_signal(signal.SIGSTOP)
    stop.says(ALONE)
    lingering.stdin.close()
    stop.exits(0)

    successor = services.start(box, services.node(box))
    resident.process.send_signal(signal.SIGCONT)
    assert status(box)["state"] == "serving"
    Client().get()
    assert successor.poll() is None


@pytest.mark.parametrize("ending, restarts", [(signal.SIGKILL, False), (signal.SIGSTOP, True)])
def test_exit_that_the_agent_missed_is_still_forced_and_a_successor_is_spared(box, lingering, ending, restarts):
    resident = serve(box)
    (box.dir / "busy").touch()
    stop = drain(box, "stop", "--busy-file", "busy", "--now", "--kill-after", "2s").says("sent SIGTERM")
    resident.process.send_signal(signal.SIGSTOP)
    lingering.stdin.close()
    lingering.wait(PATIENCE)
    if restarts:
        successor = services.start(box, services.node(box))
    resident.process.send_signal(ending)

    report = stop.exits(3).json
    assert not report["certain"] and report["killed"] == []
    assert not restarts or successor.poll() is None


def test_caller_finishes_the_stop_of_an_agent_that_runs_out_of_descriptors(box, lingering):
    resident = serve(box)
    stop = drain(box, "stop").says("sent SIGTERM")
    deny_descriptors(resident)
    stop.says("has failed: ").says(ALONE).says("an earlier drain has sent SIGTERM")
    lingering.stdin.close()
    stop.exits(0)


def test_agent_that_cannot_accept_does_not_spin(box, resident):
    resident.await_parsers()
    deny_descriptors(resident)
    before = resident.cgroup.cpu_seconds()
    assert "does not answer" in drain(box, "wait").exits(0).stderr
    assert resident.cgroup.cpu_seconds() - before < 0.1


def test_debug_log_of_the_caller_shows_the_states(box, resident):
    assert "->" not in drain(box, "wait").exits(0).stderr
    assert "sealed -> signalled" in drain(box, "stop", env={"EBBTIDE_DEBUG": "1"}).exits(0).stderr


def test_caller_that_was_stopped_for_a_while_stays_with_the_agent(box, resident):
    slow = paused_reply(box)
    stop = drain(box, "stop")
    stop.process.send_signal(signal.SIGSTOP)
    Agent(box, "wait", "--cgroup", box.target.path).says("still waiting after 4s")
    stop.process.send_signal(signal.SIGCONT)
    stop.is_held_by(PAUSED)
    release(box)
    assert answers(slow) == [b"half done"] and ALONE not in stop.exits(0).stderr


def test_agent_that_hung_before_the_call_does_not_act_on_it_later(box, server, resident):
    resident.process.send_signal(signal.SIGSTOP)
    assert ALONE in Agent(box, "status", "--cgroup", box.target.path).exits(0).stderr
    assert "does not answer" in Agent(box, "stop", "--cgroup", box.target.path, "--now").exits(0).stderr

    successor = services.start(box, services.node(box))
    resident.process.send_signal(signal.SIGCONT)
    assert status(box)["state"] == "serving" and successor.poll() is None


def test_agent_that_was_killed_is_reported_once(box, resident):
    resident.process.kill()
    resident.exits(-signal.SIGKILL)
    assert "has gone" in drain(box, "wait").exits(0).stderr
    assert "serve" not in drain(box, "wait").exits(0).stderr


def test_agent_of_another_version_is_not_used(box, server):
    version = subprocess.check_output([EBBTIDE, "--version"]).split()[1]
    other = box.dir / "other"
    other.write_bytes(EBBTIDE.read_bytes().replace(version, version.replace(b".", b"_")))
    other.chmod(0o755)
    serve(box, program=other)
    stop = drain(box, "stop").exits(0)
    assert f"it is version {version.decode().replace('.', '_')}, and this is {version.decode()}; {ALONE}" in stop.stderr


def test_agent_from_before_the_socket_is_named(box, resident):
    socket_of(box, resident).unlink()
    assert f"is of an older version; {ALONE}" in drain(box, "wait").exits(0).stderr


def test_agent_that_watches_something_else_is_passed_over_in_silence(box, server):
    serve(box, "--cgroup", box.outside.path)
    second = serve(box, "--cgroup", box.target.path, "--listen", "127.0.0.1:9754")
    paused_reply(box)
    assert "serve" not in drain(box, "wait").is_held_by(PAUSED).interrupt().stderr
    second.process.terminate()
    second.exits(0)
    release(box)
    assert "serve" not in drain(box, "stop").exits(0).stderr


def test_agent_that_cannot_signal_still_holds_the_stop_for_what_it_knows(box, server):
    serve(box, through=without("kill"))
    slow = paused_reply(box)
    stop = drain(box, "stop").says("it has other privileges or namespaces").is_held_by("still sees a request")
    assert is_refused()
    release(box)
    assert answers(slow) == [b"half done"]
    assert ALONE not in stop.exits(0).stderr and server.wait(PATIENCE) == -signal.SIGTERM


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGSTOP], ids=lambda each: each.name)
def test_witness_that_dies_or_hangs_holds_the_stop_no_longer(box, server, ending):
    agent = serve(box, through=without("kill"))
    paused_reply(box)
    stop = drain(box, "stop").is_held_by("still sees a request")
    agent.process.send_signal(ending)
    stop.says(ALONE)
    assert server.wait(PATIENCE) == -signal.SIGTERM


def test_stronger_caller_takes_the_lead_from_an_agent_that_cannot_signal(box, server):
    serve(box, through=without("kill"))
    slow = paused_reply(box)
    wait = drain(box, "wait")
    stop = drain(box, "stop").is_held_by("still sees a request")
    release(box)
    assert answers(slow) == [b"half done"]
    assert stop.exits(0).json == wait.exits(0).json and server.wait(PATIENCE) == -signal.SIGTERM


def test_stop_of_a_cgroup_above_the_watched_one_waits_for_what_is_known(box):
    inner = box.target.child("web")
    services.start(box, services.node(box), cgroup=inner)
    serve(box, "--cgroup", inner.path)
    slow = paused_reply(box)
    stop = drain(box, "stop").is_held_by("still sees a request")
    release(box)
    assert answers(slow) == [b"half done"]
    stop.exits(0)


def test_stop_of_a_part_of_the_watched_cgroup_waits_for_its_own_requests_only(box):
    web, sidecar, elsewhere = box.target.child("web"), box.target.child("sidecar"), ("127.0.0.1", services.PORT + 1)
    services.start(box, services.node(box), cgroup=web)
    services.start(box, services.go(box, elsewhere), elsewhere, sidecar)
    serve(box)
    slow = paused_reply(box)
    drain(box, "stop", target=sidecar).exits(0)
    stop = drain(box, "stop", target=web).says("a larger cgroup").is_held_by("still sees a request")
    release(box)
    assert answers(slow) == [b"half done"]
    stop.exits(0)


def test_stop_from_inside_the_service_is_spared(box, server, resident):
    slow = paused_reply(box)
    stop = Agent(box, "stop", "--self", "--json", "--settle", "100ms", cgroup=box.target).is_held_by(PAUSED)
    release(box)
    assert answers(slow) == [b"half done"]
    assert stop.exits(0).json["killed"] == [] and server.wait(PATIENCE) == -signal.SIGTERM


@pytest.mark.parametrize("script, is_taken_over", [
    ("true", True), ("mount -t tmpfs none /run && mkdir -p /run/systemd/system", False)],
    ids=["same-systemd", "another-systemd"])
def test_stop_from_a_sandboxed_unit_is_taken_over_if_it_reaches_the_same_systemd(box, resident, script, is_taken_over):
    stop = Agent(box, "stop", "--self", "--settle", "100ms", cgroup=box.target,
                 through=["unshare", "--mount", "sh", "-c", f'{script} && exec "$@"', "sh"]).exits(0)
    assert ("cannot take this over" not in stop.stderr) == is_taken_over and ALONE not in stop.stderr


def test_holder_bridges_a_restart_and_leaves_no_zombie(box, resident):
    holder = drain(box, "stop", "--gate", "hold", "--hold-for", "1h").exits(0).json["holder"]
    assert holder in resident.cgroup.pids()
    services.start(box, services.node(box))
    until(lambda: not Path(f"/proc/{holder}").exists(), "the holder to be reaped")
    Client().get()


def test_agent_leaves_a_stop_of_its_own_cgroup_to_the_caller(box, server):
    agent = serve(box, cgroup=box.target)
    assert ALONE not in drain(box, "stop").exits(0).stderr
    agent.exits(0)


def hello(box, path, verb, through):
    """What the agent offers to a process that claims to have every privilege."""
    message = {"version": 1, "release": subprocess.check_output([EBBTIDE, "--version"], text=True).split()[1],
               "verb": verb, "options": {}, "lineage": [box.target.path.stat().st_ino], "env": {"privileges": 63}}
    code = f"""if True:
        import socket
        with socket.socket(socket.AF_UNIX) as agent:
            agent.connect({str(path)!r})
            agent.sendall({json.dumps(message).encode()!r} + b"\\n")
            print(agent.makefile().readline())"""
    return subprocess.run([*through, services.PYTHON, "-S", "-c", code], capture_output=True, text=True)


def test_socket_is_for_root_with_the_capabilities_of_the_verb(box, server, resident):
    path = socket_of(box, resident)
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    os.chmod(box.dir, 0o755)
    assert "PermissionError" in hello(box, path, "stop", ["setpriv", "--reuid", "nobody", "--clear-groups"]).stderr
    assert "lacks the privileges" in hello(box, path, "stop", without("kill")).stdout
    assert "does not take `run`" in hello(box, path, "run", []).stdout


def test_nonsense_on_the_socket_harms_nothing(box, resident):
    for line in (b"", b"\xff\xfe\n", b"[]\n", b"7\n", b'{"lineage":[{},"x"]}\n',
                 b'{"lineage":[%d]}\n' % box.target.path.stat().st_ino):
        with socket.socket(socket.AF_UNIX) as caller:
            caller.connect(str(socket_of(box, resident)))
            caller.sendall(line)
    assert "serve" not in drain(box, "wait").exits(0).stderr and resident.is_running()

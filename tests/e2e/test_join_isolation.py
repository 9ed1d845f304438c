"""A caller that joins, fails or lacks a privilege changes nothing for the others."""
import json
import signal
import socket
from pathlib import Path

import pytest

from harness import bpf, services
from harness.agent import EBBTIDE, Agent, drain, held_drain, resume, status
from harness.clients import LOCAL, PORT, Client, answers, is_refused
from harness.patience import PATIENCE, until
from harness.puppet import GET, Puppet
from harness.services import hold, release

AS_NOBODY = ["setpriv", "--reuid", "nobody", "--clear-groups"]
RELEASED_REQUEST = json.loads((Path(__file__).parent / "released/join-1.request.json").read_text())


def without(*capabilities):
    return ["setpriv", "--bounding-set", ",".join("-" + name for name in capabilities)]


def with_own_mounts(script="true"):
    return ["unshare", "--mount", "sh", "-c", f'{script} && exec "$@"', "sh"]


def with_read_only_cgroup(box):
    return with_own_mounts(f"mount -Br {box.target.path} {box.target.path}")


def start_other_users_service(box, on_term="-"):
    process = box.spawn([*AS_NOBODY, "sh", "-c", f"trap '{on_term}' TERM; exec sleep 1d"])
    until(lambda: Path(f"/proc/{process.pid}/comm").read_text() == "sleep\n", "the service to start")
    return process


def long_wait(box, *args, **how):
    return drain(box, "wait", "--min-wait", "1h", "--timeout", "2h", *args, **how)


def launch(box, verb, *args, **how):
    return Agent(box, verb, "--cgroup", box.target.path, "--json", "--settle", "100ms", *args, **how)


def leads(box, agent):
    return f"pid {agent.process.pid}," in Agent(box, "status", "--cgroup", box.target.path).exits(0).stdout


def state_file(box, suffix):
    return box.state_dir / f"{box.target.path.stat().st_ino}{suffix}"


def released_stop(box, **options):
    """Joins as version 0.1.0 does, and returns the messages that it gets."""
    with socket.socket(socket.AF_UNIX) as caller:
        caller.settimeout(PATIENCE)
        caller.connect(str(state_file(box, ".sock")))
        caller.sendall(json.dumps(RELEASED_REQUEST | {"options": {"settle": "100ms"} | options}).encode() + b"\n")
        return list(map(json.loads, caller.makefile()))


def test_stop_that_joins_a_wait_without_cap_kill_sends_its_signal(box):
    service = start_other_users_service(box)
    wait = long_wait(box, through=without("kill"))
    with held_drain(box, "stop") as stop:
        wait.says("joined the stop")
    assert service.wait(PATIENCE) == -signal.SIGTERM
    assert stop.exits(0).json == wait.exits(0).json and stop.json["killed"] == []


def test_stop_that_joins_a_wait_with_no_way_to_kill_still_kills(box):
    service = start_other_users_service(box, on_term="")
    long_wait(box, through=with_read_only_cgroup(box) + without("kill"))
    assert len(launch(box, "stop", "--kill-after", "100ms").exits(3).json["killed"]) == 1
    assert service.wait(PATIENCE) == -signal.SIGKILL


@pytest.mark.parametrize("lacking", ["kill", "sys_ptrace", "net_admin", "sys_admin", "dac_read_search", "cgroup.kill"])
def test_stop_takes_the_lead_from_a_wait_that_lacks_a_privilege(box, nginx, lacking):
    slow = hold(box)
    wait = drain(box, "wait", through=with_read_only_cgroup(box) if lacking == "cgroup.kill" else without(lacking))
    stop = drain(box, "stop")
    wait.says(f"joined the stop that pid {stop.process.pid} is running")
    assert leads(box, stop) and is_refused()
    release(box)
    assert answers(slow) == [b"done"] and stop.exits(0).json == wait.exits(0).json
    assert list(box.state_dir.glob("*.lock")) == list(box.state_dir.glob("*.sock")) == []


def begin_reply_that_only_a_wait_has_seen(box):
    """Returns the wait, which lacks a privilege, and the connection, whose reply lacks its last chunk."""
    puppet = Puppet(box)
    wait = long_wait(box, "--no-announce", through=without("kill"))
    line = puppet.connect().asks(GET).says(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nok\r\n")
    return wait.is_held_by("oldest"), line


def test_stop_that_takes_the_lead_waits_for_a_reply_that_only_the_old_leader_knows_of(box):
    wait, line = begin_reply_that_only_a_wait_has_seen(box)
    stop = drain(box, "stop").is_held_by("still sees a request").is_held_by("still sees a request")
    assert leads(box, stop)
    line.says(b"0\r\n\r\n")
    assert stop.exits(0).json == wait.exits(0).json


def test_stop_that_takes_the_lead_does_not_wait_for_what_it_ignores(box):
    begin_reply_that_only_a_wait_has_seen(box)
    assert drain(box, "stop", "--ignore-port", str(PORT)).exits(0).json["signal"] == "SIGTERM"


def test_old_leader_still_knows_of_that_reply_if_the_stop_is_killed(box):
    wait, _ = begin_reply_that_only_a_wait_has_seen(box)
    stop = drain(box, "stop")
    wait.says("joined")
    stop.process.kill()
    wait.is_held_by("oldest").is_held_by("oldest")
    assert leads(box, wait) and not is_refused()


def test_stop_is_not_given_the_ending_of_a_wait_whose_successor_never_starts(box, nginx):
    slow = hold(box)
    wait = drain(box, "wait", through=without("kill"))
    with socket.socket(socket.AF_UNIX) as recorder, socket.socket(socket.AF_UNIX) as stalled:
        # A real stop's request is passed on to the wait, but the answer never reaches that stop.
        stalled.connect(str(state_file(box, ".sock")))
        state_file(box, ".sock").rename(box.dir / "leader.sock")
        recorder.bind(str(state_file(box, ".sock")))
        recorder.listen()
        first = launch(box, "stop")
        with recorder.accept()[0] as recorded:
            stalled.sendall(recorded.makefile("rb").readline())
            first.process.kill()
        (box.dir / "leader.sock").rename(state_file(box, ".sock"))
        assert any(json.loads(line).get("lead") for line in stalled.makefile())

        second = launch(box, "stop").says("joined the wait")
        release(box)
        assert answers(slow) == [b"done"] and wait.exits(0).json["signal"] is None
        assert second.exits(0).json["signal"] == "SIGTERM" and box.target.is_empty()


def test_joiner_that_lacks_a_privilege_leaves_the_lead_where_it_is(box, nginx):
    slow = hold(box)
    wait = drain(box, "wait")
    assert "CAP_KILL" in launch(box, "stop", through=without("kill")).exits(1).stderr
    Client().get()
    stop = drain(box, "stop", through=with_read_only_cgroup(box) + without("sys_ptrace", "net_admin"))
    assert leads(box, wait)
    release(box)
    assert answers(slow) == [b"done"] and stop.exits(0).json == wait.exits(0).json


def test_signal_that_cannot_be_sent_is_not_claimed_and_not_followed_by_sigkill(box):
    service = start_other_users_service(box)
    wait = long_wait(box, through=without("kill"))
    *notes, ending = released_stop(box, **{"kill-after": "100ms"})
    assert "cannot send SIGTERM to sleep" in ending["error"] and not any(note["signalled"] for note in notes)
    wait.is_held_by("--min-wait")
    assert service.poll() is None and "sent SIGTERM" not in wait.stderr


def test_process_that_cannot_be_signalled_is_named(box):
    shielded, own = start_other_users_service(box), box.shell("echo; exec sleep 1d")
    long_wait(box, through=without("kill"))
    notes = [message.get("note") for message in released_stop(box, **{"kill-after": "100ms"})]
    assert f"sent SIGTERM to sleep[{own.pid}]" in notes
    assert f"warning: cannot send SIGTERM to sleep[{shielded.pid}]: Operation not permitted" in notes


@pytest.mark.parametrize("leader", [with_own_mounts(), without("sys_admin")], ids=["own-mounts", "cannot-mount"])
def test_gate_of_a_suspend_that_joins_outlasts_the_leader(box, nginx, leader):
    wait = long_wait(box, through=leader)
    with held_drain(box, "suspend") as suspend:
        wait.says("joined the suspend")
    assert suspend.exits(0).json["gated"]
    wait.exits(0)
    assert is_refused() and status(box)["state"] == "suspended"
    assert resume(box) == [box.target.name] and Client().get()


@pytest.mark.parametrize("path", ["jobs/busy", "{box.dir}/jobs/busy", "link/busy"])
@pytest.mark.parametrize("apart", ["leader", "joiner"])
def test_busy_file_is_the_one_that_its_caller_sees(box, nginx, apart, path):
    (box.dir / "jobs").mkdir()
    (box.dir / "link").symlink_to(box.dir / "jobs")
    own_jobs = with_own_mounts("mount -t tmpfs none jobs")
    wait = long_wait(box, through=own_jobs if apart == "leader" else ())
    (box.dir / "jobs/busy").touch()
    stop = drain(box, "stop", "--busy-file", path.format(box=box),
                 through=with_own_mounts("mount -t tmpfs none jobs && touch jobs/busy") if apart == "joiner" else ())
    if apart == "joiner":
        (box.dir / "jobs/busy").unlink()
    stop.is_held_by("busy")
    Path(f"/proc/{stop.process.pid}/root{box.dir}/jobs/busy").unlink()
    assert stop.exits(0).json == wait.exits(0).json


def test_busy_file_that_only_the_leader_sees_holds_nothing(box, nginx):
    (box.dir / "jobs").mkdir()
    long_wait(box, through=with_own_mounts("mount -t tmpfs none jobs && touch jobs/busy"))
    drain(box, "stop", "--busy-file", "jobs/busy", "--timeout", "5s").exits(0)


@pytest.mark.parametrize("path", ["busy", "/proc/self/cwd/busy"])
def test_busy_file_is_found_from_its_callers_directory(box, nginx, path):
    (box.dir / "jobs").mkdir()
    (box.dir / "jobs/busy").touch()
    long_wait(box)
    stop = drain(box, "stop", "--busy-file", path, through=["env", "--chdir", "jobs"]).is_held_by("busy")
    (box.dir / "jobs/busy").unlink()
    stop.exits(0)


def test_released_caller_whose_busy_file_cannot_be_seen_is_refused(box, nginx):
    wait = long_wait(box, through=with_own_mounts())
    ending, = released_stop(box, **{"busy-file": ["busy"]})
    assert "another mount namespace" in ending["error"] and wait.is_held_by("--min-wait") and Client().get()


def test_caller_in_another_pid_namespace_is_spared(box):
    """It cannot take the lead from an equal, so the leader has to translate its pids."""
    (box.dir / "busy").touch()
    (box.dir / "container").write_text(f"""
        echo 0 >{box.target.path}/cgroup.procs
        sleep 1d & echo >started
        until [ -e go ]; do sleep 0.02; done
        {EBBTIDE} stop --cgroup {box.target.path} --json >report 2>progress
        echo $? >code""")
    box.spawn(["unshare", "--pid", "--fork", "--mount-proc", "sh", "container"], box.outside)
    until((box.dir / "started").exists, "the service to start")
    stop = drain(box, "stop", "--busy-file", "busy")
    (box.dir / "go").touch()
    until(lambda: (box.dir / "progress").exists() and "joined" in (box.dir / "progress").read_text(), "it to join")
    (box.dir / "busy").unlink()
    until(lambda: (box.dir / "code").exists() and (box.dir / "code").read_text(), "the caller to return")
    assert (box.dir / "code").read_text() == "0\n"
    assert json.loads((box.dir / "report").read_text()) == stop.exits(0).json


def open_many_listeners(box):
    services.start_python(box, """if True:
        import resource, socket, time
        resource.setrlimit(resource.RLIMIT_NOFILE, (2048, 2048))
        listeners = [socket.create_server(("127.0.0.1", 2000 + number)) for number in range(1030)]
        print()
        time.sleep(600)""")


def assert_wait_goes_on_alone(box, wait, slow):
    wait.is_held_by("1 request").is_held_by("1 request")
    Client().get()
    release(box)
    assert answers(slow) == [b"done"]
    report = wait.exits(0).json
    assert (report["signal"], report["gated"], report["timed_out"]) == (None, False, False)
    assert report["consumer_warning"] is None and report["gate_leak"] is None


# With these, the request in flight holds nothing, and nothing else does for long.
LAX_TERMS = ["--ignore-port", str(PORT), "--ignore-path", "/hold", "--ignore-comm", "nginx", "--no-announce"]


@pytest.mark.parametrize("leader", [(), without("kill")], ids=["same-leader", "would-take-the-lead"])
def test_stop_that_cannot_close_its_gate_leaves_nothing_behind(box, nginx, leader):
    open_many_listeners(box)
    slow = hold(box)
    wait = drain(box, "wait", through=leader)
    before = bpf.programs_on(box.target)
    stop = launch(box, "stop", *LAX_TERMS, "--timeout", "100ms", "--consumer", "127.0.0.1:5672=push")
    assert "the limit is 1024 addresses" in stop.exits(1).stderr
    assert leads(box, wait)
    until(lambda: bpf.programs_on(box.target) == before, "the stop's programs to go")
    assert_wait_goes_on_alone(box, wait, slow)


def test_suspend_that_cannot_keep_its_gate_leaves_nothing_behind(box, nginx):
    bpf.fill_lookup_slots(box)
    slow = hold(box)
    wait = drain(box, "wait")
    assert "64 programs" in launch(box, "suspend", *LAX_TERMS).exits(1).stderr
    assert_wait_goes_on_alone(box, wait, slow)


@pytest.mark.parametrize("first", ["wait", "suspend"])
def test_suspend_that_fails_at_its_last_step_fails_alone(box, nginx, first):
    slow = hold(box)
    (box.dir / "busy").touch()
    terms = {"wait": [], "suspend": [*LAX_TERMS, "--busy-file", "busy"]}
    agents = {first: drain(box, first, *terms[first])}
    second, = terms.keys() - {first}
    agents[second] = launch(box, second, *terms[second]).is_held_by("busy")
    state_file(box, ".json").write_text('{"format": 99}')
    (box.dir / "busy").unlink()
    assert "has format 99" in agents["suspend"].exits(1).stderr
    assert_wait_goes_on_alone(box, agents["wait"], slow)


@pytest.mark.parametrize("leader", [(), without("kill")], ids=["same-leader", "takes-the-lead"])
def test_stop_that_is_killed_leaves_nothing_behind(box, nginx, leader):
    slow = hold(box)
    wait = drain(box, "wait", through=leader)
    before = len(bpf.programs_on(box.target))
    stop = drain(box, "stop", *LAX_TERMS, "--min-wait", "1h", "--timeout", "2h", "--gate", "hold",
                 "--consumer", "127.0.0.1:5672=push").says("no connection to the address").is_held_by("--min-wait")
    stop.process.kill()
    until(lambda: len(bpf.programs_on(box.target)) == before, "the stop's programs to go")
    assert_wait_goes_on_alone(box, wait, slow)


def test_request_that_began_under_the_rules_of_a_killed_stop_holds_the_wait(box, nginx):
    client, (first,) = Client(LOCAL).get(), hold(box)
    wait = drain(box, "wait", "--no-announce")
    stop = drain(box, "stop", "--ignore-port", str(PORT), "--no-announce", "--min-wait", "1h", "--timeout", "2h")
    client.send("/hold")
    until(lambda: services.held_count(box) == 2, "the request to reach the handler")
    stop.process.kill()
    wait.is_held_by("2 requests")
    release(box)
    assert answers([first, client]) == [b"done"] * 2 and wait.exits(0)

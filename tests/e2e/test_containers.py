"""--container, against stand-ins for Docker and Podman. tests/containers has the real ones."""
import signal
import time

import pytest

from harness import plans, services
from harness.clients import Client, is_refused
from harness.runtimes import Runtime, by_container, stop

DEAF = ('import signal, time; signal.signal(15, lambda *_: print("TERM", file=open("signals", "a")));'
        "print(); time.sleep(600)")
NAMES_ITS_PARENT = """if True:
    import os, signal, time
    def end(*_):
        with open("parent", "w") as file:
            print(os.getppid(), file=file)
        os._exit(0)
    signal.signal(signal.SIGTERM, end)
    print(flush=True)
    time.sleep(600)"""


@pytest.fixture
def runtimes(box):
    return {name: Runtime(box, name) for name in ("docker", "podman")}


@pytest.fixture
def docker(runtimes):
    return runtimes["docker"]


@pytest.fixture
def podman(runtimes):
    return runtimes["podman"]


@pytest.fixture(params=["docker", "podman"])
def runtime(request, runtimes):
    return runtimes[request.param]


def test_name_wins_over_the_start_of_an_id(box, runtime):
    stranger, similar, db = runtime.start("web", "db"), runtime.start("old-db"), runtime.start("db")
    assert by_container(box, "status", " db\r").exits(0).json["cgroup"] == db.cgroup.name
    assert stop(box, "db").exits(0).json["cgroup"] == db.cgroup.name
    assert stranger.is_running() and similar.is_running() and not db.is_running()


def test_name_of_a_stopped_container_is_not_taken_for_an_id(box, docker):
    stranger = docker.start("web", "db")
    docker.start("db").remove()
    stop(box, "db").says("see that it is running").exits(1)
    assert stranger.is_running()


def test_word_that_nobody_has_as_a_name_is_an_id(box, docker):
    web = docker.start("web", "db")
    assert "warning" not in stop(box, "db").exits(0).stderr and not web.is_running()


@pytest.mark.parametrize("word", ["d", "db", "db01", "db01c"])
def test_word_that_may_be_a_name_is_refused_while_a_runtime_is_down(box, runtime, word):
    stranger = runtime.start("web", "db01cafe0000")
    runtime.set("down")
    said = stop(box, word).says("Cannot connect").exits(2).stderr
    assert stranger.is_running() and stranger.id[:12] in said and "\x1b" not in said


def test_word_that_may_name_a_rootless_container_is_refused(box, podman):
    stranger = podman.start("web", "db", parent=box.tree.child("user.slice/user@1000.service"))
    stop(box, "db").says("rootless").exits(2)
    assert stranger.is_running()


@pytest.mark.parametrize("word, is_in_doubt",
                         [("4f2a", True), ("4f2adb01", True), ("4f2adb01cafe", False), ("docker://4f", False)])
def test_id_works_while_the_runtime_is_down(box, docker, word, is_in_doubt):
    web = docker.start("web", "4f2adb01cafe", restart="always")
    docker.set("down")
    agent = stop(box, word).exits(0)
    assert ("taken for the id" in agent.stderr) == is_in_doubt and not web.is_running()
    assert "restart policy are not heeded" in agent.json["runtime_warning"]


def test_name_of_both_runtimes_is_ambiguous_unless_under_leaves_one(box, docker, podman):
    shop = box.tree.child("shop")
    one, other = docker.start("db"), podman.start("db", parent=shop)
    said = stop(box, "db").exits(2).stderr
    assert one.id[:12] in said and other.id[:12] in said
    docker.set("down")
    stop(box, "db").says("may not be the only").exits(2)
    docker.clear("down")
    stop(box, "db", under=shop).exits(0)
    assert one.is_running() and not other.is_running()


def test_name_outside_under_is_not_found_and_is_no_id(box, docker):
    shop = box.tree.child("shop")
    outsider, stranger = docker.start("db"), docker.start("web", "db", parent=shop)
    stop(box, "db", under=shop).says("has no cgroup under").exits(1)
    assert outsider.is_running() and stranger.is_running()


@pytest.mark.parametrize("restart", ["no", "always"])
@pytest.mark.parametrize("given, expected", [((), signal.SIGUSR1), (("--signal", "HUP"), signal.SIGHUP)])
def test_stop_signal_is_the_containers_unless_one_is_given(box, runtime, restart, given, expected):
    web = runtime.start("web", stop_signal=signal.SIGUSR1, restart=restart)
    report = stop(box, "web", *given).exits(0).json
    assert (report["signal"], web.process.wait()) == (expected.name, -expected)
    assert web.was_stopped_by_runtime() == (restart == "always" and not given)
    assert bool(report["runtime_warning"]) == (restart == "always" and bool(given))


def test_container_that_needs_sigkill_is_signalled_once_and_stays_stopped(box, runtime):
    web = runtime.start("web", script=f"exec {services.PYTHON} -uc '{DEAF}'", restart="always")
    assert stop(box, "web", "--kill-after", "1s").exits(3).json["killed"]
    assert web.was_stopped_by_runtime() and (box.dir / "signals").read_text() == "TERM\n"


def test_container_has_at_least_its_stop_timeout_to_exit(box, docker):
    docker.start("web", script=f"exec {services.PYTHON} -uc '{DEAF}'", stop_timeout=3600)
    agent = stop(box, "web", "--timeout", "1s", "--now").is_held_by("to exit on SIGTERM")
    # The first line can come so soon after the signal that it rounds up to the hour.
    agent.is_held_by("to exit on SIGTERM")
    assert "(59m" in agent.interrupt().stderr


@pytest.mark.parametrize("restart", ["no", "always"])
def test_entrypoint_with_a_trap_gets_the_signal_alone(box, runtime, restart):
    script = "sleep 1d & trap 'kill -HUP $!; wait $!; echo $? >status; exit' TERM; echo; wait"
    runtime.start("web", script=script, restart=restart)
    stop(box, "web").exits(0)
    assert int((box.dir / "status").read_text()) == 128 + signal.SIGHUP


@pytest.mark.parametrize("trap", ["trap '' TERM; echo; env --default-signal", "trap : TERM; echo;"],
                         ids=["ignores", "waits for its command"])
def test_server_below_a_shell_that_passes_nothing_on_gets_the_signal(box, runtime, trap):
    web = runtime.start("web", script=f"{trap} sleep 1d; exit", restart="always", stop_timeout=1)
    assert not stop(box, "web").exits(0).json["killed"] and web.was_stopped_by_runtime()


@pytest.mark.parametrize("restart", ["no", "always"])
def test_shell_that_outlasts_its_programs_runs_its_trap_once(box, runtime, restart):
    script = "trap 'echo TERM >>signals' TERM; echo; while :; do sleep 1d & wait; done"
    runtime.start("web", script=script, restart=restart)
    assert stop(box, "web", "--now", "--kill-after", "3s").exits(3).json["killed"]
    assert (box.dir / "signals").read_text() == "TERM\n"


def test_server_below_a_waiting_shell_gets_the_signal_before_sigkill_after_a_short_timeout(box, docker):
    docker.start("web", script="trap : TERM; echo; sleep 1d; exit")
    assert not stop(box, "web", "--timeout", "8s", "--now").exits(0).json["killed"]


def test_trap_on_exit_is_not_taken_for_a_trap_on_the_signal(box, docker):
    """Where the shell is PID 1, the kernel kills whatever outlives it. So the server's signal must come first."""
    (box.dir / "entrypoint").write_text(f"trap : EXIT; {services.PYTHON} -c '{NAMES_ITS_PARENT}'; exit")
    shell = docker.start("web", script="exec bash entrypoint").process
    stop(box, "web").exits(0)
    assert (box.dir / "parent").read_text() == f"{shell.pid}\n"


def test_trap_on_sigint_runs_where_the_server_ignores_it(box, docker):
    docker.start("web", script="sleep 1d & trap 'kill $!; wait; exit' INT; echo; wait", stop_signal=signal.SIGINT)
    assert not stop(box, "web", "--kill-after", "20s").exits(0).json["killed"]


def test_runtime_that_hangs_leaves_most_of_the_timeout_to_the_drain(box, docker, podman):
    web = docker.start("web", "4f2adb01cafe")
    podman.set("stall-ps")
    assert not stop(box, "4f2adb01cafe", "--timeout", "19s").exits(0).json["timed_out"] and not web.is_running()


def test_runtime_that_cannot_send_the_signal_leaves_it_to_ebbtide(box, runtime):
    web = runtime.start("web", restart="always")
    runtime.set("fail-kill")
    runtime.set("fail-stop")
    assert "ebbtide sends the signal" in stop(box, "web").exits(0).json["runtime_warning"]
    assert web.process.wait() == -signal.SIGTERM


@pytest.mark.parametrize("verb", ["inspect", "kill"])
def test_slow_runtime_keeps_clients_served_and_an_interrupt_works(box, docker, verb):
    docker.start("web", script=f"echo; exec {' '.join(map(str, services.go(box)))}", restart="always")
    services.await_listener(box.processes[-1])
    client = Client().get()
    docker.set(f"stall-{verb}")
    agent = stop(box, "web").is_held_by("for docker to answer")
    assert is_refused()
    client.get()
    agent.interrupt()
    Client().get()


def test_stop_returns_only_once_the_runtime_has_the_container_as_stopped(box, docker):
    docker.start("web")
    docker.set("stall-stop")
    agent = stop(box, "web")
    docker.await_call("stop")
    assert agent.is_running()
    docker.clear("stall-stop")
    agent.exits(0)


def test_plan_takes_names_for_its_services_and_tasks(box, docker, podman):
    stranger, db = docker.start("web", "db"), docker.start("db", restart="always", stop_signal=signal.SIGUSR1)
    cache = podman.start("cache")
    under = {"under": box.tree.path}
    plans.run(box, services=[{"name": "db", "container": "db", **under},
                             {"name": "gone", "container": "gone", "optional": True, **under}],
              tasks=[{"name": "cache", "phase": "service-stop", "signal": "HUP", "container": "cache",
                      **under}]).exits(0)
    assert (db.process.wait(), cache.process.wait()) == (-signal.SIGUSR1, -signal.SIGHUP)
    assert db.was_stopped_by_runtime() and stranger.is_running()


def test_plan_obeys_an_interrupt_while_it_waits_for_a_name(box, docker):
    db = docker.start("db")
    agent = plans.run(box, services=[{"name": "db", "container": "db", "under": box.tree.path}],
                      phases=plans.unhurried("before-service-unbind"), tasks=[plans.barrier("before-service-unbind")])
    plans.reached(box, "before-service-unbind")
    (docker.home / "calls").write_text("")
    docker.set("stall-ps")
    plans.lift(box, "before-service-unbind")
    docker.await_call("ps")
    began = time.monotonic()
    agent.interrupt()
    assert db.is_running() and time.monotonic() - began < 15, "it waited for the runtime's limit"

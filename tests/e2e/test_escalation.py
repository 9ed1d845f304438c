"""Timeouts, signals and the kill."""
import os
import re
import signal
import subprocess

import pytest

from harness.agent import EBBTIDE, Agent, drain, resume, status
from harness.clients import LOCAL, Client, answers, is_refused
from harness.patience import PATIENCE, until
from harness.services import hold, release, start_python

IGNORES_TERM = "trap '' TERM; echo; exec sleep 600"

PARENT_AND_CHILD = """if True:
    import os, signal
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
    who = "parent" if os.fork() else "child"
    os.write(1, b"ready\\n")
    signal.sigwait([signal.SIGTERM])
    os.write(1, who.encode() + b"\\n")
    if who == "parent":
        os.read(0, 1)"""


def start_parent_and_child(box):
    parent = start_python(box, PARENT_AND_CHILD)
    assert parent.stdout.readline() == b"ready\n"
    return parent


def test_timeout_forces_and_names_what_was_cut(box, nginx):
    slow, = hold(box)
    stop = drain(box, "stop", "--timeout", "1s", "--reason", "release 7").exits(3)
    report = stop.json
    assert (report["outcome"], report["timed_out"], report["reason"]) == ("forced", True, "release 7")
    assert report["elapsed_ms"] >= 1000
    who = f"127.0.0.1:{slow.socket.getsockname()[1]} -> :8080"
    assert [(cut["kind"], cut["who"]) for cut in report["cut"]] == [("request", who)]
    assert "timed out" in stop.stderr and f"cutting 1 request, oldest {who}" in stop.stderr
    assert slow.body() is None and box.target.is_empty()


@pytest.mark.parametrize("gate", ["refuse", "open"])
def test_timeout_can_leave_it_running_and_gated(box, nginx, gate):
    slow = hold(box)
    report = drain(box, "stop", "--timeout", "1s", "--on-timeout", "leave", "--gate", gate).exits(4).json
    assert (report["outcome"], report["timed_out"], len(report["cut"])) == ("left", True, 1)
    assert is_refused() and status(box)["state"] == "left"

    release(box)
    assert answers(slow) == [b"done"]
    resume(box)
    Client().get()


@pytest.mark.parametrize("args", [["stop", "--on-timeout", "abort"], ["wait"]], ids=" ".join)
def test_timeout_can_abort_and_reopen(box, nginx, args):
    hold(box)
    report = drain(box, *args, "--timeout", "1s").exits(4).json
    assert (report["outcome"], report["timed_out"]) == ("aborted", True)
    Client().get()


def test_timeout_with_only_settling_left_is_drained_behind_a_closed_gate_only(box, nginx):
    assert drain(box, "wait", "--timeout", "1s", settle="1h").exits(4).json["timed_out"]
    assert not drain(box, "stop", "--timeout", "1s", settle="1h").exits(0).json["timed_out"]


def test_now_skips_the_wait_and_admits_what_it_cut(box, nginx):
    slow = hold(box, 2)
    report = drain(box, "stop", "--now").exits(3).json
    assert (report["outcome"], report["timed_out"], len(report["cut"])) == ("forced", False, 2)
    assert answers(slow) == [None, None]


def test_now_on_an_idle_service_is_drained(box, nginx):
    assert drain(box, "stop", "--now", settle="1h").exits(0).json["outcome"] == "drained"


def test_min_wait(box, nginx):
    # It counts from the launch, so a short one may be over before the first line of progress.
    drain(box, "stop", "--min-wait", "1h", "--timeout", "2h").says("more of --min-wait").interrupt()
    assert drain(box, "stop", "--min-wait", "1.5s").exits(0).json["elapsed_ms"] >= 1500


@pytest.mark.parametrize("interrupt", [signal.SIGINT, signal.SIGTERM])
def test_interrupt_aborts_and_reopens(box, nginx, interrupt):
    slow = hold(box)
    stop = drain(box, "stop")
    stop.process.send_signal(interrupt)
    report = stop.exits(4).json
    assert (report["outcome"], report["timed_out"]) == ("aborted", False)
    Client().get()
    release(box)
    assert answers(slow) == [b"done"]


@pytest.mark.every_kernel
def test_service_that_exits_by_itself_ends_the_drain(box, nginx):
    hold(box)
    stop = drain(box, "stop", "--min-wait", "1h", "--timeout", "infinity", settle="1h")
    (box.target.path / "cgroup.kill").write_text("1")
    report = stop.exits(3).json
    assert [cut["kind"] for cut in report["cut"]] == ["request"]
    assert (report["outcome"], report["exited"], report["signal"], report["lost"]) == ("forced", True, None, 1)


def test_empty_cgroup_is_drained_at_once(box):
    assert drain(box, "stop", settle="1h").exits(0).json["exited"]


def test_main_is_signalled_first_and_the_rest_once_it_has_exited(box):
    parent = start_parent_and_child(box)
    stop = drain(box, "stop").is_held_by(f"for python3[{parent.pid}] to exit")
    assert len(box.target.pids()) == 2
    parent.stdin.close()
    stop.exits(0)
    assert parent.stdout.read() == b"parent\nchild\n"


def test_signal_to_all(box):
    parent = start_parent_and_child(box)
    stop = drain(box, "stop", "--signal-to", "all")
    assert {parent.stdout.readline(), parent.stdout.readline()} == {b"parent\n", b"child\n"}
    parent.stdin.close()
    stop.exits(0)


def test_shell_alone_gets_the_chosen_signal(box):
    os.mkfifo(box.dir / "never")
    shell = box.shell("trap 'exit 7' USR1; exec 3<>never; echo; read line <&3")
    assert drain(box, "stop", "--signal", "sigusr1").exits(0).json["signal"] == "SIGUSR1"
    assert shell.wait() == 7


def test_stopped_process_is_continued_so_that_it_can_exit(box, nginx):
    nginx.send_signal(signal.SIGSTOP)
    assert drain(box, "stop").exits(0).json["killed"] == []


@pytest.mark.every_kernel
def test_service_that_forks_without_end_is_killed(box):
    box.shell("trap '' TERM; echo; for i in $(seq 2000); do sleep 600 & sleep 0.02; done")
    report = drain(box, "stop", "--now", "--kill-after", "200ms").exits(3).json
    assert {"sh", "sleep"} <= {process["command"] for process in report["killed"]}
    assert box.target.is_empty()


def test_progress_says_what_is_awaited_and_how_long_is_left(box, nginx):
    hold(box, 2)
    stop = drain(box, "stop", "--timeout", "50s").is_held_by("2 requests")
    assert re.search(r"^ebbtide: still waiting after [\d.]+s \(4[\d.]+s left\): 2 requests, "
                     r"oldest 127\.0\.0\.1:\d+ -> :8080 for \d", stop.stderr, re.M)
    assert stop.stdout == ""


def test_text_report_names_the_cut_and_the_killed_and_keeps_names_as_text(box, nginx):
    name = b"\x1b[2J\xff\n) x"
    os.symlink(b"/bin/sleep", bytes(box.dir) + b"/" + name)
    stubborn = box.spawn(["sh", "-c", "trap '' TERM; echo; exec \"./$0\" 600", name],
                         stdout=subprocess.PIPE)
    stubborn.stdout.readline()
    hold(box)

    stop = Agent(box, "stop", "--cgroup", box.target.name, "--timeout", "200ms", "--kill-after", "1s",
                 "--reason", "a\x07b").exits(3)
    assert re.search(r"cut: +1 request\n +request .* -> :8080\n", stop.stdout)
    assert f"killed:     \\x1b[2J\\xff\\x0a) x[{stubborn.pid}]\n" in stop.stdout
    assert "a\\x07b" in stop.stdout
    assert all(line.isprintable() for line in (stop.stdout + stop.stderr).split("\n"))


def test_quiet_silences_even_a_forced_stop(box):
    box.shell(IGNORES_TERM)
    stop = Agent(box, "stop", "--cgroup", box.target.name, "--now", "--kill-after", "0", "--quiet")
    assert (stop.exits(3).stdout, stop.stderr) == ("", "")


def test_deadline_fires_although_stderr_is_full(box, nginx):
    hold(box)
    reader, writer = os.pipe()
    os.write(writer, bytes(65536))
    stop = box.spawn([EBBTIDE, "stop", "--cgroup", box.target.path, "--timeout", "1500ms"],
                     box.outside, stdout=subprocess.DEVNULL, stderr=writer)
    assert stop.wait(PATIENCE) == 3
    os.close(reader)
    os.close(writer)


def test_stop_self_spares_itself_and_its_shell(box, nginx):
    stubborn = box.shell(IGNORES_TERM)
    slow = hold(box)
    stop = Agent(box, "stop", "--self", "--json", "--settle", "100ms", "--kill-after", str(PATIENCE / 20),
                 cgroup=box.target, through=["sh", "-c", '"$@"; exit $(($? + 100))', "sh"])
    stop.is_held_by("1 request")
    release(box)

    assert answers(slow) == [b"done"]
    assert [process["pid"] for process in stop.exits(103).json["killed"]] == [stubborn.pid]
    until(box.target.is_empty, "the shell to go")


@pytest.mark.parametrize("mode, outcome, code", [("force", "forced", 3), ("abort", "aborted", 4)])
def test_response_that_is_still_trickling_at_the_timeout_is_not_drained(box, mode, outcome, code):
    start_python(box, f"""if True:
        import socket, time
        listener = socket.create_server({LOCAL})
        print()
        client, _ = listener.accept()
        client.recv(99)
        while client.send(b"."):
            time.sleep(0.2)""")
    client = Client().send("/")
    assert client.socket.recv(1)
    report = drain(box, "stop", "--timeout", str(PATIENCE / 6), "--on-timeout", mode, settle="1h").exits(code).json
    assert (report["outcome"], [cut["kind"] for cut in report["cut"]]) == (outcome, ["response"])


def test_reply_just_before_the_timeout_leaves_only_settling(box, nginx):
    slow = hold(box)
    stop = drain(box, "stop", "--timeout", "2s", settle="1h")
    release(box)
    assert answers(slow) == [b"done"]
    stop.exits(0)


def test_service_that_answers_and_then_exits_has_cut_nothing(box):
    server = start_python(box, f"""if True:
        import os, socket
        listener = socket.create_server({LOCAL})
        print()
        client, _ = listener.accept()
        client.recv(99)
        os.read(0, 1)
        client.send(b".")
        os._exit(0)""")
    client = Client().send("/")
    stop = drain(box, "stop", settle="1h").is_held_by("1 request")
    server.stdin.close()
    assert client.socket.recv(1) == b"."
    assert (stop.exits(0).json["exited"], stop.json["cut"]) == (True, [])


def test_request_is_named_as_cut_even_if_samples_fall_between_its_close_and_the_exit(box):
    server = start_python(box, f"""if True:
        import os, socket, time
        listener = socket.create_server({LOCAL})
        print()
        client, _ = listener.accept()
        client.recv(99)
        os.read(0, 1)
        client.close()
        time.sleep(0.3)""")
    client = Client().send("/")
    stop = drain(box, "stop", settle="1h").is_held_by("1 request")
    server.stdin.close()
    assert client.body() is None
    assert [cut["kind"] for cut in stop.exits(3).json["cut"]] == ["request"]

"""Work that no request shows, and what only looks like it."""
import os
import signal
import socket
import ssl

import pytest

from harness import services
from harness.agent import Agent, Sampler, drain, held_drain, status
from harness.clients import LOCAL
from harness.patience import IN_GUEST, until
from harness.services import start_python

# A futex, which no sample can tell from an idle thread's.
PAUSE = "threading.Event().wait"
APPEND = "with open('out.txt', 'a') as out: out.write('.')"
PRELUDE = "import os, socket, subprocess, sys, threading, time\n"
SETTLE = "3s" if IN_GUEST else "500ms"


def start_job(box, *lines, **how):
    return start_python(box, PRELUDE + "\n".join(lines), **how)


def named(seen, key="blockers"):
    return [(each["kind"], each["who"]) for each in seen[key]]


def await_work(sampler, kind):
    return until(lambda: [who for each, who in named(sampler.sample()) if each == kind], f"work of kind {kind}")[0]


def finish(box, stop, job):
    services.release(box)
    stop.exits(0)
    assert job.stdout.read() == b"finished\n"


UNTIL_RELEASED = "while not os.path.exists('release'):"
FINISHED = "print('finished'); sys.stdin.read()"


@pytest.mark.every_kernel
def test_computing_holds_by_name_unless_it_is_ignored_or_under_the_threshold(box):
    job = start_job(box, "print()", f"{UNTIL_RELEASED} pass", FINISHED)
    (kind, who), = named(status(box))
    assert kind == "cpu" and who.startswith(f"python3[{job.pid}] at ")
    if not IN_GUEST:
        assert status(box, "--cpu-threshold", "150%")["inflight"] == 0
        assert status(box, "--ignore-comm", "perl, pyth*")["inflight"] == 0
    finish(box, drain(box, "stop").is_held_by("python3"), job)


def test_children_that_come_and_go_between_samples_count_as_their_parents_computing(box):
    shell = box.shell("echo; while :; do /bin/true; done")
    assert await_work(Sampler(box), "cpu").startswith(f"sh[{shell.pid}] at ")


@pytest.mark.every_arch(step=APPEND)
@pytest.mark.every_kernel(step=APPEND)
@pytest.mark.parametrize("step", [
    APPEND,
    "os.pwrite(kept, b'.', 0); os.fsync(kept)",
    "os.copy_file_range(os.open('/bin/sh', os.O_RDONLY), kept, 9000)",
    "with open('ram/out.txt', 'w') as out: out.write('.')"],
    ids=["append-and-close", "overwrite-and-sync", "copy", "tmpfs"])
def test_writes_between_samples_hold_by_name(box, step):
    (box.dir / "ram").mkdir()
    job = start_job(box, "os.system('mount -t tmpfs tmpfs ram'); kept = os.open('out.txt', os.O_RDWR | os.O_CREAT)",
                    "print()", UNTIL_RELEASED, f"    {step}", f"    {PAUSE}(0.15)", FINISHED,
                    through=["unshare", "--mount"])
    stop = drain(box, "stop", "--cpu-threshold", "infinity", settle=SETTLE)
    finish(box, stop.is_held_by("out.txt"), job)


def test_timeout_between_two_writes_of_a_job_is_not_drained(box):
    start_job(box, "print()", "while True:", "    with open('out.txt', 'a') as out: out.write('.')",
              f"    {PAUSE}(0.4)")
    report = drain(box, "stop", "--timeout", "3s", settle="1s").exits(3).json
    assert "out.txt" in report["cut"][0]["who"]


def test_timeout_that_leaves_no_time_to_see_a_job_is_not_certain(box):
    start_job(box, "print()", f"{PAUSE}(60)", APPEND)
    report = drain(box, "stop", "--timeout", "1ms", settle="1s").exits(0).json
    assert not report["certain"] and "no time to see" in report["doubts"][0]["who"]


def test_logging_is_not_work(box):
    (box.dir / "logs").mkdir()
    start_job(box, "print(); os.dup2(os.open('printed', os.O_WRONLY | os.O_CREAT), 2)",
              "files = [sys.stderr] + [open(name, 'a') for name in ('app.log', 'access_log.1', 'logs/today')]",
              "while True:", "    for file in files: print('tick', file=file, flush=True)", f"    {PAUSE}(0.02)")
    assert drain(box, "stop", settle="500ms").exits(0).json["cut"] == []


def test_shell_that_redirects_each_line_is_writing_and_not_logging(box):
    box.shell("echo; while :; do echo row >>catalog.csv; sleep 0.1; done")
    assert await_work(Sampler(box), "write").endswith("wrote to catalog.csv")


def test_results_on_a_redirected_stdout_are_not_a_log(box):
    box.shell("echo; while :; do echo row; sleep 0.1; done >report.csv")
    assert await_work(Sampler(box), "write").endswith("wrote to report.csv")


@pytest.mark.every_kernel
def test_child_from_before_holds_and_forked_workers_do_not(box):
    os.mkfifo(box.dir / "gate")
    job = start_job(box, f"listener = socket.create_server({LOCAL})", "if not os.fork(): listener.accept()",
                    "child = subprocess.Popen(['cat', 'gate']); print(); child.wait()", FINISHED)
    sampler = Sampler(box, "--max-sleep", "1h")
    sampler.sees(inflight=1)
    assert await_work(sampler, "child").endswith(f"started by python3[{job.pid}]")

    stop = drain(box, "stop", "--max-sleep", "1h").is_held_by("1 child process")
    (box.dir / "gate").write_text("finished\n")
    stop.exits(0)
    assert job.stdout.readline() == b"finished\n"


def test_workers_that_run_the_servers_own_program_are_not_jobs(box):
    (box.dir / "cluster.js").write_text(f"""const cluster = require('cluster');
        if (cluster.isPrimary) {{ cluster.fork(); cluster.fork(); }} else require('{services.APPS}/server.js');""")
    services.start(box, ["node", "cluster.js", LOCAL[0], str(LOCAL[1])])
    drain(box, "stop", "--max-sleep", "infinity").exits(0)


@pytest.fixture
def upstream(box):
    with socket.create_server(LOCAL) as listener:
        yield listener


@pytest.mark.every_kernel
def test_outbound_request_holds_until_its_reply_and_an_idle_pool_does_not(box, upstream):
    job = start_job(box, f"pooled, asking = (socket.create_connection({LOCAL}) for _ in range(2))", "print()",
                    "for each in pooled, asking: each.send(b'a question'); each.recv(1)", FINISHED)
    pooled, asking = (upstream.accept()[0] for _ in range(2))
    pooled.recv(99), pooled.send(b"!"), asking.recv(99)
    sampler = Sampler(box, "--presume-busy", "0")
    sampler.sees(inflight=1)
    assert await_work(sampler, "upstream") == f"python3[{job.pid}] awaits 127.0.0.1:{LOCAL[1]}"
    if not IN_GUEST:
        assert status(box, "--ignore-peer", f"127.0.0.1:{LOCAL[1]}")["inflight"] == 0

    stop = drain(box, "stop").is_held_by("1 outbound request")
    asking.send(b"!")
    finish(box, stop, job)


def test_outbound_request_of_an_event_loop_is_presumed_for_a_while(box, upstream):
    box.spawn(["node", "-e", f"require('http').get('http://127.0.0.1:{LOCAL[1]}/')"])
    asking = upstream.accept()[0]
    asking.recv(999)
    drain(box, "wait", "--presume-busy", "1h").is_held_by("node").interrupt()
    report = drain(box, "stop", "--presume-busy", "0").exits(0).json
    assert [kind for kind, _ in named(report, "not_awaited")] == ["upstream"]


@pytest.mark.parametrize("asking", [
    "line.send(b'a question'); line.shutdown(socket.SHUT_WR)",
    "for _ in range(99): line.send(b'a part'); time.sleep(0.001)"], ids=["half-closed", "in-many-parts"])
def test_outbound_request_of_another_shape_holds(box, upstream, asking):
    start_job(box, f"line = socket.create_connection({LOCAL})", asking, "print(); line.recv(1)")
    assert "awaits" in await_work(Sampler(box, "--presume-busy", "0"), "upstream")


def test_first_outbound_request_over_tls_holds_though_a_ticket_came_after_it(box, upstream):
    services.write_certificate(box)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(box.dir / "certificate", box.dir / "key")
    job = start_job(box, "import ssl; print()", "context = ssl._create_unverified_context()",
                    f"line = context.wrap_socket(socket.create_connection({LOCAL}))",
                    "line.send(b'a question'); line.recv(1)", FINISHED)
    asking = context.wrap_socket(upstream.accept()[0], server_side=True)
    asking.recv(99)
    stop = drain(box, "stop").is_held_by("1 outbound request")
    asking.send(b"!")
    finish(box, stop, job)


def test_download_by_an_event_loop_holds_while_it_goes_on(box, upstream):
    box.spawn(["node", "-e", f"require('net').connect({LOCAL[1]}, '127.0.0.1').resume(); setInterval(() => 0, 1e6)"])
    sending = upstream.accept()[0]
    sender = box.spawn(["sh", "-c", "while head -c 4096 /dev/zero; do sleep 0.02; done"], box.outside, stdout=sending)
    stop = drain(box, "stop", settle="1s").is_held_by("is receiving from")
    sender.kill()
    stop.exits(0)


def test_heartbeats_hold_nothing_answered_or_not(box, upstream):
    start_job(box, f"told, asked = (socket.create_connection({LOCAL}) for _ in range(2))",
              "threading.Thread(target=told.recv, args=[1]).start()", "print()",
              f"while True: told.send(b'I am still here'); asked.send(b'?'); asked.recv(1); {PAUSE}(0.2)")
    told, asked = (upstream.accept()[0] for _ in range(2))
    box.spawn(["cat"], box.outside, stdin=asked, stdout=asked)
    assert drain(box, "stop", "--presume-busy", "infinity", settle="500ms").exits(0).json["cut"] == []


@pytest.mark.every_arch
@pytest.mark.every_kernel
def test_sleep_that_ends_in_time_holds_and_a_longer_one_is_only_reported(box):
    """One is relative and the other absolute, and a stop makes the kernel restart the first."""
    relative = box.shell("echo; exec sleep 1000")
    absolute = start_job(box, "print(); time.sleep(2000)")
    for sent in (signal.SIGSTOP, signal.SIGCONT):
        until(lambda: "T (stopped)" in open(f"/proc/{relative.pid}/status").read() or sent == signal.SIGSTOP, "a stop")
        relative.send_signal(sent)
    sampler = Sampler(box, "--max-sleep", "1500")
    until(lambda: len(sampler.sample()["not_awaited"]) == 1 and sampler.kinds() == ["sleep"], "both to sleep")
    assert await_work(sampler, "sleep").startswith(f"sleep[{relative.pid}] asleep for 1")
    assert named(sampler.sample(), "not_awaited")[0][1].startswith(f"python3[{absolute.pid}] asleep for 3")


def test_wait_on_a_futex_is_no_sleep_after_a_restart(box):
    job = start_job(box, "import ctypes, platform", "word, timeout = ctypes.c_int(), (ctypes.c_long * 2)(1000)",
                    "futex = {'x86_64': 202, 'aarch64': 98}[platform.machine()]", "print()",
                    "ctypes.CDLL(None).syscall(futex, ctypes.byref(word), 0, 0, timeout)")
    for sent, state in ((0, "S (sleeping)"), (signal.SIGSTOP, "T (stopped)"), (signal.SIGCONT, "S (sleeping)")):
        job.send_signal(sent)
        until(lambda: state in open(f"/proc/{job.pid}/status").read(), state)
    assert status(box)["not_awaited"] == []


def test_every_one_of_many_sleeps_is_read_rightly(box):
    box.shell("for each in $(seq 400); do sleep 300 & done; echo; wait")
    Sampler(box, "--max-sleep", "301").sees(inflight=400, not_awaited=[])
    assert status(box, "--max-sleep", "200")["inflight"] == 0


def test_job_may_sleep_for_longer_than_max_sleep_in_all_if_it_works_in_between(box):
    job = box.shell("mkfifo go; echo; read x <go; echo >begun; "
                    "for step in 1 2 3 4; do sleep 0.6; echo $step >>steps; done; exec sleep 600")
    with held_drain(box, "stop", "--max-sleep", "1500ms") as stop:
        (box.dir / "go").write_text("\n")
        until((box.dir / "begun").exists, "the job to begin")
    stop.exits(0)
    assert (box.dir / "steps").read_text().split() == ["1", "2", "3", "4"] and job.wait() == -signal.SIGTERM


def test_what_only_ever_sleeps_holds_until_max_sleep_and_no_longer(box):
    box.shell("echo; while sleep 300; do :; done")
    assert [kind for kind, _ in named(drain(box, "wait").exits(0).json, "not_awaited")] == ["sleep"]

    start_job(box, "def metrics():", "    open('/proc/thread-self/comm', 'w').write('metrics')",
              "    while True: time.sleep(0.1)", "threading.Thread(target=metrics).start(); print()")
    drain(box, "wait", "--max-sleep", "200s", "--ignore-comm", "metrics").exits(0)
    assert drain(box, "stop", "--max-sleep", "1s").exits(0).json["elapsed_ms"] >= 900


def test_busy_file_holds_while_it_exists_as_the_caller_names_it(box, nginx):
    (box.dir / "here").mkdir()
    (box.dir / "here/a, b.busy").touch()
    wait = drain(box, "wait", "--min-wait", "1h", "--timeout", "2h")
    stop = drain(box, "stop", "--busy-file", "absent", "--busy-file", "a, b.busy", through=["env", "-C", "here"])
    stop.is_held_by(f"1 busy file, oldest {box.dir}/here/a, b.busy")
    (box.dir / "here/a, b.busy").unlink()
    stop.exits(0), wait.exits(0)


def test_ignored_process_may_serve_as_it_likes(box, nginx):
    services.hold(box)
    drain(box, "stop", "--ignore-comm", "/usr/sbin/nginx").exits(0)


def test_names_of_threads_and_files_stay_text(box):
    start_job(box, "open('/proc/self/comm', 'w').write('\\x1b[2Jjob'); print()",
              "while True:", "    with open(b'\\xff\\x1b[31m', 'w') as out: out.write('.')", f"    {PAUSE}(0.02)")
    text = Agent(box, "status", "--cgroup", box.target.path).exits(0).stdout
    assert "\\x1b[2Jjob" in text and "\\xff\\x1b[31m" in text and "\x1b" not in text

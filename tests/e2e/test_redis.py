"""--consumer ADDR:PORT=pull."""
import random
import signal
import time

import pytest

from harness import wire
from harness.agent import Agent, drain, held_drain
from harness.brokers import Redis, journal
from harness.patience import halt, until
from harness.services import APPS, PYTHON, start_python


@pytest.fixture
def queue(box):
    return Redis(box)


@pytest.mark.every_kernel(variant="records")
@pytest.mark.parametrize("variant", ["records", "", "reliable", "graceful", "impatient", "threads"])
def test_full_queue_loses_nothing(box, queue, variant):
    queue.post(2000)
    queue.start_workers(2, variant=variant)
    queue.await_jobs(2)
    time.sleep(random.Random(variant).random() / 4)
    report = drain(box, "stop", *queue.option, settle="700ms" if variant == "impatient" else "100ms").exits(0).json
    assert report["consumer_warning"] is None
    assert queue.client.llen("results") == (len(journal(box, "end")) if variant == "records" else 0)
    assert not queue.client.llen("taken") and queue.audit() == {}


@pytest.mark.parametrize("host, port", [("192.0.2.9", 6379), ("127.0.0.1", 7000), ("::ffff:192.0.2.9", 7000)])
def test_broker_behind_dnat_is_known_by_the_address_that_the_worker_uses(box, queue, host, port):
    address = host.removeprefix("::ffff:")
    queue.client.config_set("protected-mode", "no")
    wire.sh(box, f"""ip route add 192.0.2.0/24 dev lo src 127.0.0.1; ip addr add 198.51.100.1/32 dev lo
        nft 'add table ip vip; add chain ip vip out {{ type nat hook output priority -100; }}
            add chain ip vip post {{ type nat hook postrouting priority 100; }}
            add rule ip vip out ip daddr {address} tcp dport {port} dnat to 127.0.0.1:6379
            add rule ip vip post ct status dnat snat to 198.51.100.1'""")
    queue.post(2000)
    queue.start_workers(2, env={"REDIS": f"{host} {port}"})
    queue.await_jobs(2)
    drain(box, "stop", "--consumer", f"{address}:{port}=pull", "--timeout", "10s").exits(0)
    assert queue.audit() == {}


@pytest.mark.host_only
def test_control_sigterm_loses_the_message(box, queue):
    queue.post(5)
    queue.start_workers(longest_ms=60000)
    until(lambda: journal(box, "begin"), "a job to begin")
    box.processes[-1].terminate()
    assert queue.audit() == {"cut": 1, "lost": 1}


def test_worker_that_is_already_waiting_finishes_what_comes_and_is_then_let_go(box, queue):
    queue.start_workers(2)
    queue.await_waiting(2)
    with held_drain(box, "stop", *queue.option) as stop:
        stop.is_held_by("waiting for a message")
        queue.post(1)
    stop.exits(0)
    queue.post(5)
    assert journal(box, "end") == ["0"] and queue.audit() == {}


def test_slow_worker_is_awaited_however_long_ago_its_fellow_finished(box, queue):
    queue.post(100)
    queue.start_workers(longest_ms=60000)
    queue.start_workers(longest_ms=20)
    queue.await_jobs(1)
    report = drain(box, "wait", *queue.option, "--presume-busy", "0", "--timeout", "1s").exits(4).json
    assert [each["kind"] for each in report["cut"]] == ["consumer"]


def test_worker_that_cannot_survive_a_lost_connection_is_left_alone_by_wait_and_no_failure_to_run(box, queue):
    command = [PYTHON, APPS / "worker.py", "pull", "20", "frail"]
    run = Agent(box, "run", "--settle", "100ms", *queue.option, "--", *command, cgroup=box.target)
    queue.await_waiting(1)
    drain(box, "wait", *queue.option).exits(0)
    queue.await_waiting(1)
    run.process.terminate()
    assert "ConnectionError" in run.exits(0).stderr


@pytest.mark.parametrize("variant", ["", "impatient"])
def test_consumption_goes_on_after_an_abort(box, queue, variant):
    queue.post(8)
    queue.start_workers(longest_ms=300, variant=variant)
    # If it emptied the queue before the gate closed, its next fetch would be out already.
    halt(worker := box.processes[-1])
    stop = drain(box, "stop", *queue.option, "--min-wait", "1min")
    worker.send_signal(signal.SIGCONT)
    stop.is_held_by("").is_held_by("")
    queue.post(8)
    stop.is_held_by("")
    assert queue.client.llen("jobs") >= 8
    stop.interrupt()
    until(lambda: not queue.client.llen("jobs"), "the queue to empty")
    until(lambda: len(journal(box, "end")) == 16, "every job")


def test_job_stalled_behind_a_held_fetch_is_not_idle(box, queue):
    worker = start_python(box, """if True:
        import socket, sys
        broker = socket.create_connection(("127.0.0.1", 6379))
        print()
        sys.stdin.readline()
        broker.send(b"BLPOP jobs 0\\r\\n")
        broker.send(b"SET result 1\\r\\n")
        sys.stdin.read()""")
    stop = drain(box, "stop", *queue.option, "--timeout", "5s", "--on-timeout", "abort")
    worker.stdin.write(b"\n"), worker.stdin.flush()
    assert "stalled behind its withheld fetch" in stop.exits(4).json["cut"][0]["who"]
    assert queue.client.get("result") is None


def test_fetch_that_cannot_be_recognised_ends_in_a_timeout(box, queue):
    start_python(box, """if True:
        import socket, threading
        broker = socket.create_connection(("127.0.0.1", 6379))
        print()
        while True:
            broker.send(b"EVAL \\"return redis.call('lpop', 'jobs')\\" 0\\r\\n")
            broker.recv(99)
            threading.Event().wait(0.5)""")
    report = drain(box, "stop", *queue.option, "--timeout", "1500ms", "--presume-busy", "0").exits(3).json
    assert report["timed_out"] and report["cut"][0]["kind"] == "consumer"


def test_wrong_address_is_warned_of_and_a_gate_that_would_outlast_us_is_refused(box, nginx):
    report = drain(box, "wait", *Redis.option, "--timeout", "500ms").exits(4).json
    assert "no connection" in report["consumer_warning"] and "nobody has asked" in report["cut"][0]["who"]
    for words in (["suspend"], ["stop", "--on-timeout", "leave"]):
        assert "--consumer" in Agent(box, *words, "--cgroup", box.target.path, *Redis.option).exits(2).stderr

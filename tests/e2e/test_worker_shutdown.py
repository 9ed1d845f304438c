"""--consumer never keeps a worker from its own graceful shutdown."""
import os
from pathlib import Path

import pytest

from harness.agent import drain
from harness.brokers import Redis, journal
from harness.job_queues import RQ, Celery, Sidekiq
from harness.patience import until
from harness.services import PYTHON
from harness.tripwire import Tripwire


@pytest.mark.parametrize("framework, backlog", [(Sidekiq, 300), (Sidekiq, 0), (Celery, 300), (RQ, 300), (RQ, 0)])
def test_real_worker_exits_cleanly_and_loses_nothing(box, framework, backlog):
    queue = framework(box)
    queue.post(1 + backlog)
    worker = queue.start_worker()
    queue.await_jobs(1)
    report = drain(box, "stop", *queue.option, "--timeout", "15s", "--presume-busy", "1s", settle="500ms").exits(0).json
    log = (box.dir / "worker.log").read_text()
    assert not report["killed"] and worker.wait() == 0, log
    assert "Error" not in log and queue.audit() == {}


def test_sidekiq_keeps_its_heartbeat_behind_the_gate_and_that_is_no_job(box):
    queue = Sidekiq(box)
    queue.start_worker()
    name, = until(lambda: queue.client.smembers("processes"), "its first beat")
    stop = drain(box, "stop", *queue.option, "--presume-busy", "6s")
    beat = queue.client.hget(name, "beat")
    until(lambda: queue.client.hget(name, "beat") != beat, "its next beat")
    stop.says("sent SIGTERM")


def start_worker(box, code):
    """It has `broker`, `stopping`, `work(message)` and `note(word)`, and survives no error."""
    return box.spawn([PYTHON, "-c", """if True:
        import os, redis, signal, threading, time
        broker, stopping = redis.Redis("127.0.0.1"), threading.Event()
        signal.signal(signal.SIGTERM, lambda *_: stopping.set())
        journal = open("jobs.log", "a", buffering=1)

        def note(word, message=b"-"):
            print(word, message.decode(), file=journal)

        def work(message):
            note("begin", message)
            threading.Event().wait(0.1)
            note("end", message)
        """ + code])


POLLS = """
        while not stopping.is_set():
            if fetched := broker.blpop("jobs", 1):
                work(fetched[1])
        note("goodbye")"""


@pytest.mark.every_kernel(backlog=300)
@pytest.mark.parametrize("backlog", [300, 0])
def test_worker_that_survives_no_error_gets_an_answer_to_its_fetch(box, backlog):
    queue = Redis(box)
    queue.post(1 + backlog)
    worker = start_worker(box, POLLS)
    until(lambda: journal(box, "end"), "a job")
    report = drain(box, "stop", *queue.option, "--kill-after", "1min").exits(0).json
    assert worker.wait() == 0 and journal(box, "goodbye") and not report["ended_fetches"]
    assert any("came after the signal" in each["who"] for each in report["not_awaited"]) == bool(backlog)
    assert queue.audit() == {}


def test_shutdown_that_pops_its_own_list_finishes(box):
    queue = Redis(box)
    queue.post(300)
    worker = start_worker(box, """
        for _ in range(20):
            broker.lmove("jobs", "prefetched")
        """ + POLLS + """
        while broker.rpoplpush("prefetched", "jobs"):
            pass""")
    queue.await_jobs(1)
    drain(box, "stop", *queue.option).exits(0)
    assert worker.wait() == 0 and queue.audit() == {}


def test_shutdown_that_wakes_its_own_fetch_finishes(box):
    queue = Redis(box)
    worker = start_worker(box, """
        signal.signal(signal.SIGTERM, lambda *_: redis.Redis("127.0.0.1").rpush("stop", 1))
        while (fetched := broker.blpop(["stop", "jobs"]))[0] == b"jobs":
            work(fetched[1])""")
    queue.await_waiting(1)
    report = drain(box, "stop", *queue.option).exits(0).json
    assert worker.wait() == 0 and not report["ended_fetches"]


def test_fetch_that_would_never_return_is_ended_before_sigkill(box):
    queue = Redis(box)
    queue.post(1)
    queue.start_workers(longest_ms=20, variant="graceful")
    queue.await_waiting(1)
    report = drain(box, "stop", *queue.option, "--kill-after", "3s").exits(0).json
    assert report["ended_fetches"] and not report["killed"]


@pytest.mark.parametrize("pause", ["threading.Event().wait(1)", "time.sleep(4)"])
def test_thread_that_the_shutdown_abandons_gets_no_message(box, pause):
    queue = Redis(box)
    queue.post(300)
    start_worker(box, f"""
        def consume():
            while True:
                work(broker.blpop("jobs")[1])

        threading.Thread(target=consume, daemon=True).start()
        stopping.wait()
        note("stopping")
        {pause}
        os._exit(0)""")
    queue.await_jobs(1)
    drain(box, "stop", *queue.option).exits(0)
    assert (box.dir / "jobs.log").read_text().endswith("stopping -\n") and queue.audit() == {}


def test_pushed_reply_that_a_shutdown_awaits_gets_in(box):
    """As with NATS, NSQ or STOMP, whose short goodbye looks like an acknowledgement."""
    Redis(box)
    worker = start_worker(box, """
        link = broker.connection_pool.get_connection("")
        note("connected")
        stopping.wait()
        link.send_command("QUIT")
        link.read_response()""")
    until(lambda: journal(box, "connected"), "the worker")
    drain(box, "stop", "--consumer", "127.0.0.1:6379=push", "--kill-after", "6s").exits(0)
    assert worker.wait() == 0


def test_worker_that_prefetches_is_signalled_between_two_events(box):
    """Like Celery, it acts on the signal wherever it is. It is in the middle of an event until the test ends that."""
    profile, busy, event = box.dir / "worker.yaml", box.dir / "busy", box.dir / "event"
    profile.write_text("drains-itself: true\nprefetches: true\n")
    busy.touch()
    os.mkfifo(event)
    worker = box.spawn([PYTHON, "-c", """if True:
        import os, select, signal
        signal.signal(signal.SIGTERM, lambda *_: os._exit(status))
        status = 1
        open("event").read()
        status = 0
        select.epoll().poll()"""])
    with event.open("w"):
        stop = drain(box, "stop", "--profile", profile, "--busy-file", busy).says("draining")
        tripwire = Tripwire(box, stop, "clock_nanosleep")
        busy.unlink()
        tripwire.trips().step()
    until(lambda: "poll" in Path(f"/proc/{worker.pid}/wchan").read_text(), "its event loop")
    tripwire.release().exits(0)
    assert worker.wait() == 0

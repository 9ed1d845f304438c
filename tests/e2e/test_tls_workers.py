"""Workers that reach Redis in TLS. The probes see their pops, but no gate can hold one back."""
import pytest

from harness import tls_servers
from harness.agent import drain
from harness.brokers import REDIS, Redis, journal
from harness.patience import until
from harness.services import PYTHON

pytestmark = pytest.mark.host_only

PORT = 6380
# It dies at the signal.
PRELUDE = f"""if True:
    import os, redis, threading, time
    broker = redis.Redis("{REDIS[0]}", {PORT}, ssl=True, ssl_cert_reqs=None)
    journal = open("jobs.log", "a", buffering=1)

    def work(timeout):
        while True:
            if job := broker.blpop("jobs", timeout):
                print("begin", job[1].decode(), file=journal)
                threading.Event().wait(1.5)
                print("end", job[1].decode(), file=journal)
"""
SUPERVISOR = """
    if not os.fork():
        work(0.3)
    while broker.set("alive", 1):
        time.sleep(0.5)"""


def start(box, code):
    tls_servers.write_certificate(box)
    queue = Redis(box)
    queue.client.execute_command("CONFIG", "SET", "tls-cert-file", "certificate", "tls-key-file", "key",
                                 "tls-auth-clients", "no", "tls-port", PORT)
    box.spawn([PYTHON, "-c", PRELUDE + code])
    queue.await_waiting(1)
    return queue


def test_pop_from_before_the_attach_is_waited_for_only_as_long_as_any_guess(box):
    start(box, "    work(0)")
    report = drain(box, "stop", "--presume-busy", "500ms", "--timeout", "20s").exits(0).json
    assert (report["timed_out"], report["certain"]) == (False, False)


def test_supervisor_of_a_worker_that_waits_is_idle(box):
    start(box, SUPERVISOR)
    stop = drain(box, "stop", "--presume-busy", "1h", "--max-sleep", "1h", "--timeout", "20s")
    assert not stop.exits(0).json["timed_out"]


def test_silent_job_is_waited_for(box):
    queue = start(box, "    work(0)")
    queue.post(1)
    until(lambda: journal(box, "begin"), "the job")
    drain(box, "stop", "--presume-busy", "2s", "--timeout", "20s").exits(0)
    assert queue.audit() == {}

"""One run: a program is started, put into one of the cases, and stopped in one of the two ways."""
import math
import subprocess
import time

from conformance import tls, wiretap
from conformance.resident import Resident
from conformance.stops import TIMEOUT, Sigterm
from conformance.verdict import Outcome
from conformance.workload import PATIENCE, QUICK_MS, Workload, hang_up
from harness.patience import until
from harness.sandbox import Sandbox

CLIENTS = 4
IDLE_SECONDS = 1

# Slow work begins this long before the stop, and ends this long after the signal or the attach.
SLOW_BEFORE, SLOW_AFTER = 0.5, 2.5

# Under load, all clients are in the middle of a piece for this long on either side of a signal that does not
# wait for them. Otherwise chance would decide how many are between two pieces, and so how much each side loses.
MARGIN = 1.5


def wait(stop, seconds):
    """Returns whether the stop is over, as soon as it is."""
    deadline = time.monotonic() + seconds
    until(lambda: stop.is_over() or time.monotonic() > deadline, "the clock", math.inf)
    return stop.is_over()


def idle(workload, client, begin_stop, waits):
    time.sleep(IDLE_SECONDS)
    return begin_stop()


def slow(workload, client, begin_stop, waits):
    # On a new connection, TLS tickets and HTTP/2 settings would race with the request for the last word.
    time.sleep(QUICK_MS / 1000)
    workload.hold()
    workload.start(pieces=1, client=client)
    workload.await_held()
    time.sleep(SLOW_BEFORE)
    stop = begin_stop()
    wait(stop, SLOW_AFTER)
    return stop


def load(workload, client, begin_stop, waits):
    hang_up(client)
    for _ in range(CLIENTS):
        workload.start(pieces=math.inf)
        # Clients in step would all be between two pieces at the same moment.
        time.sleep(QUICK_MS / 1000 / CLIENTS)
    workload.await_done(5 * CLIENTS)
    if not waits:
        workload.hold()
        workload.await_held()
        time.sleep(SLOW_BEFORE)
        stop = begin_stop()
        wait(stop, MARGIN)
        return stop

    launched = time.monotonic()
    stop = begin_stop()
    attach_seconds = time.monotonic() - launched
    if not wait(stop, TIMEOUT - MARGIN - attach_seconds):
        workload.hold()
        wait(stop, 2 * MARGIN + attach_seconds)
    return stop


CASES = {"idle": idle, "slow": slow, "load": load}


def run(program, case, way, is_resident=False):
    with Sandbox() as box:
        resident = Resident(box) if is_resident else None
        if program.is_tls:
            tls.turn_on(box)
        log = box.dir / "service.log"
        with log.open("w") as output:
            process = box.spawn(program.command(box), env={"HOME": str(box.dir), "LANG": "C.UTF-8"},
                                stdout=output, stderr=subprocess.STDOUT, start_new_session=True)
        # pytest shows this if the case fails.
        box.callback(lambda: print(f"-- the service, under {way.__name__}:\n{log.read_text(errors='replace')[-1500:]}"))
        # Some clients take an empty target for a service that has gone.
        until(lambda: not box.target.is_empty() or process.poll() is not None, "the service to enter its cgroup")
        if resident:
            resident.await_attached()
        workload = Workload(box, program.client)
        began = None

        def begin_stop():
            nonlocal began
            assert process.poll() is None, "the service exited before the stop"
            began = time.monotonic()
            return way(box)

        client, payloads = workload.warm_up(process)
        assert wiretap.is_encrypted(payloads) == program.is_tls, f"the clients sent {payloads}"
        stop = CASES[case](workload, client, begin_stop, way.waits)
        workload.release()
        assert wait(stop, PATIENCE), "the stop never ended"
        seconds = time.monotonic() - began
        return Outcome(**workload.count(), errors=workload.errors, seconds=seconds, killed=stop.killed,
                       timed_out=seconds >= TIMEOUT - MARGIN, report=stop.report,
                       audited=resident.count_lost() if resident and way is Sigterm else None)

"""Real databases, whose clients speak TLS. tests/unit/test_records.c has what is held back of each protocol."""
import math
import subprocess

import pytest

from conformance import tls
from conformance.clients.stores import MariaDb, Postgres, Redis
from conformance.programs import stores
from conformance.workload import Workload
from harness.agent import drain, held_drain
from harness.patience import until

pytestmark = pytest.mark.host_only

POOL_SIZE = 3
DATABASES = [(stores.postgresql, Postgres), (stores.mariadb, MariaDb), (stores.redis, Redis)]


def start(box, program, client):
    tls.turn_on(box)
    workload = Workload(box, client)
    session, _ = workload.warm_up(box.spawn(program(box), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL))
    return workload, session


@pytest.mark.parametrize("program, client", DATABASES)
def test_transaction_outlasts_every_guess(box, program, client):
    _, session = start(box, program, client)
    if client is Redis:
        run, opening, step, ending = session.call, "WATCH a", "WATCH b", "UNWATCH"
    else:
        run, opening, step, ending = session.connection.cursor().execute, "BEGIN", "DELETE FROM work", "COMMIT"
    run(opening)

    def is_seen():
        run(step)
        return "1 transaction" in stop.is_held_by("1 busy file").stderr

    # The probes come some time after the gate has closed, and see only what is said from then on.
    with held_drain(box, "stop", "--presume-busy", "1s", "--profile", "none") as stop:
        until(is_seen, lambda: f"the transaction in:\n{stop.stderr}")
    stop.is_held_by("1 transaction")
    run(ending)
    report = stop.exits(0).json
    assert (report["lost"], report["timed_out"], report["killed"]) == (0, False, [])


@pytest.mark.parametrize("program, client", DATABASES)
def test_busy_pool_is_let_go_between_transactions(box, program, client):
    workload, session = start(box, program, client)
    session.close()
    for _ in range(POOL_SIZE):
        workload.start(pieces=math.inf)
    workload.await_done(2 * POOL_SIZE)

    report = drain(box, "stop", settle=None).exits(0).json
    assert (report["timed_out"], report["cut"], report["killed"]) == (False, [], [])
    assert workload.count()["lost"] == 0, workload.errors

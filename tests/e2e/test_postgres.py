"""A real PostgreSQL and a real PgBouncer. tests/unit has the grammar."""
import io
import itertools
import re
import subprocess

import psycopg2
import pytest

from conformance.program import write
from conformance.programs import stores
from harness.agent import WITHOUT_CPU, Sampler, drain, held_drain
from harness.clients import LOCAL, PORT
from harness.patience import PATIENCE, until
from harness.services import UPSTREAM

pytestmark = pytest.mark.host_only

POOL_SIZE = 4

# pgbench numbers the commands from 0, and names the one at which a client was turned away.
TRANSACTION = r"""
    BEGIN;
    INSERT INTO work VALUES (nextval('begun'));
    \sleep 100 ms
    SELECT count(*) FROM work;
    END;"""


def connect(box, port=PORT):
    def attempt():
        try:
            return psycopg2.connect(host=LOCAL[0], port=port, user="nobody", dbname="postgres")
        except psycopg2.OperationalError:
            return None

    connection = until(attempt, "the server to start")
    box.callback(connection.close)
    return connection


def start(box, program):
    box.spawn(program(box), stderr=subprocess.DEVNULL)
    return connect(box)


def run(connection, query):
    cursor = connection.cursor()
    cursor.execute(query)
    return cursor.fetchone() if cursor.description else None


def test_transaction_and_copy_hold_through_pauses_that_outlast_every_guess(box):
    connection = start(box, stores.postgresql)
    run(connection, "INSERT INTO work VALUES ('before')")
    with held_drain(box, "stop", "--presume-busy", "1s", *WITHOUT_CPU) as stop:
        stop.await_parsers()
        run(connection, "INSERT INTO work VALUES ('during')")
    for _ in range(2):
        stop.is_held_by("1 transaction")

    class SlowRows(io.StringIO):
        def read(self, size):
            stop.is_held_by("1 request")
            return super().read(size)

    connection.cursor().copy_from(SlowRows("copied\n"), "work")
    assert run(connection, "SELECT count(*) FROM work") == (3,)
    connection.commit()
    # The connection stays open, and PostgreSQL would wait for it after a SIGTERM.
    report = stop.exits(0).json
    assert (report["certain"], report["lost"], report["timed_out"]) == (True, 0, False)


@pytest.mark.parametrize("program, mode", [(stores.postgresql, "prepared"), (stores.pgbouncer, "simple")])
def test_busy_pgbench_is_let_go_between_transactions(box, program, mode):
    connection = start(box, program)
    connection.autocommit = True
    run(connection, "CREATE SEQUENCE begun")
    pgbench = box.spawn([f"{stores.POSTGRES}/pgbench", "-n", "-h", LOCAL[0], "-p", str(PORT), "-U", "nobody",
                         "-M", mode, f"-c{POOL_SIZE}", "-T600", "-f", write(box, "script", TRANSACTION), "postgres"],
                        box.outside, text=True, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    until(lambda: run(connection, "SELECT count(*) FROM work")[0] >= 2 * POOL_SIZE, "the pool to be busy")
    connection.close()

    report = drain(box, "stop", settle=None).exits(0).json
    errors = pgbench.communicate(timeout=PATIENCE)[1]
    assert re.findall(r"aborted in command (\d+)", errors) == ["0"] * POOL_SIZE, errors
    assert (report["timed_out"], report["cut"]) == (False, [])
    if program is stores.pgbouncer:
        assert run(connect(box, UPSTREAM[1]), "SELECT last_value - (SELECT count(*) FROM work) FROM begun") == (0,)


def test_script_with_no_transaction_runs_to_its_end_as_after_a_plain_sigterm(box):
    connection = start(box, stores.postgresql)
    connection.autocommit = True
    with held_drain(box, "stop") as stop:
        for step in itertools.count():
            run(connection, f"CREATE TABLE step_{step} (a int)")
            run(connection, "SELECT pg_sleep(0.02)")
            if stop.stderr.count("still waiting") >= 2:
                break
    connection.close()
    assert stop.exits(0).json["lost"] == 0


def test_listener_is_idle_and_a_failed_transaction_is_not(box):
    connection = start(box, stores.postgresql)
    sampler = Sampler(box)
    run(connection, "LISTEN news")
    connection.commit()
    with pytest.raises(psycopg2.DataError):
        run(connection, "SELECT 1 / 0")
    until(lambda: "transaction" in sampler.kinds(), "the transaction")
    connection.rollback()
    sampler.sees(inflight=0, idle=1)


def test_sessions_that_cannot_be_read_are_left_to_postgresql_until_all_are_idle(box):
    start(box, stores.postgresql).close()
    idle, thinking = (psycopg2.connect(host=str(box.dir / "data"), port=PORT, user="nobody", dbname="postgres")
                      for _ in range(2))
    box.callback(idle.close)
    box.callback(thinking.close)
    run(thinking, "INSERT INTO work VALUES ('before')")
    stop = drain(box, "stop").says("sent SIGTERM")
    for _ in range(2):
        stop.is_held_by("to exit on SIGTERM")
    thinking.commit()
    report = stop.exits(0).json
    assert (report["profile"], report["second_signal"], report["killed"]) == ("postgresql", "SIGINT", [])

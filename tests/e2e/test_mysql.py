"""A real MariaDB, and PyMySQL as its client. tests/unit has the grammar."""
import itertools
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import pymysql
import pytest

from harness.agent import WITHOUT_CPU, Sampler, drain, held_drain, open_ended_drain, status
from harness.clients import LOCAL, PORT
from harness.patience import PATIENCE, until
from harness.services import await_listener

pytestmark = pytest.mark.host_only

POOL_SIZE = 4


def start_mariadb(box):
    (box.dir / "data").mkdir(exist_ok=True)
    server = box.spawn(["mariadbd", "--no-defaults", "--user=root", f"--datadir={box.dir}/data",
                        f"--socket={box.dir}/socket", f"--port={PORT}", "--skip-grant-tables"],
                       stderr=subprocess.DEVNULL)
    await_listener(server)
    with pymysql.connect(host=LOCAL[0], port=PORT, read_timeout=PATIENCE) as connection:
        run(connection, "CREATE DATABASE IF NOT EXISTS shop")
        run(connection, "CREATE TABLE IF NOT EXISTS shop.work (ticket int)")


def connect(box, **how):
    return box.enter_context(pymysql.connect(host=LOCAL[0], port=PORT, database="shop", read_timeout=PATIENCE, **how))


def run(connection, query):
    cursor = connection.cursor()
    cursor.execute(query)
    return [value for value, in cursor.fetchall()]


def test_transaction_holds_through_a_pause_that_outlasts_every_guess(box):
    start_mariadb(box)
    connection = connect(box)
    run(connection, "INSERT INTO work VALUES (1)")
    with held_drain(box, "stop", "--presume-busy", "1s", *WITHOUT_CPU) as stop:
        stop.await_parsers()
        assert run(connection, "SELECT ticket FROM work") == [1]
    for _ in range(2):
        stop.is_held_by("1 transaction")
    connection.commit()
    report = stop.exits(0).json
    assert (report["certain"], report["lost"], report["timed_out"]) == (True, 0, False)


def transact_until_let_go(connection, tickets, committed):
    """Only the statement that would begin a transaction may fail."""
    for ticket in tickets:
        try:
            run(connection, f"INSERT INTO work VALUES ({ticket})")
        except pymysql.OperationalError:
            return
        time.sleep(0.1)
        run(connection, "SELECT count(*) FROM work")
        connection.commit()
        committed.append(ticket)


def test_busy_pool_is_let_go_between_transactions(box):
    start_mariadb(box)
    tickets, committed = itertools.count(), []
    with ThreadPoolExecutor(POOL_SIZE) as pool:
        clients = [pool.submit(transact_until_let_go, connect(box), tickets, committed) for _ in range(POOL_SIZE)]
        until(lambda: len(committed) >= 2 * POOL_SIZE, "the pool to be busy")
        report = drain(box, "stop", settle=None).exits(0).json
    assert [client.exception() for client in clients] == [None] * POOL_SIZE
    assert (report["timed_out"], report["cut"]) == (False, [])
    start_mariadb(box)
    assert sorted(run(connect(box), "SELECT ticket FROM work")) == sorted(committed)


def test_session_is_work_only_inside_a_transaction(box):
    start_mariadb(box)
    sampler = Sampler(box)
    connection = connect(box)
    run(connection, "INSERT INTO work VALUES (1)")
    until(lambda: "transaction" in sampler.kinds(), "the transaction")
    connection.commit()
    sampler.sees(inflight=0, idle=1)


def test_upkeep_of_a_database_is_listed_and_holds_nothing(box):
    start_mariadb(box)
    # This stands for a purge, which would end too soon to be caught.
    box.spawn(["sh", "-c", "while :; do :; done"])
    until(lambda: "cpu" in [each["kind"] for each in status(box, "--profile", "mariadb")["not_awaited"]], "the doubt")
    drain(box, "wait", "--profile", "mariadb").exits(0)
    open_ended_drain(box, "--profile", "none").is_held_by("busy process").interrupt()

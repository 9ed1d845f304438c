"""A real Redis as the target. tests/unit has the grammar, and test_redis.py has its workers."""
import contextlib
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
import redis

from harness.agent import drain, held_drain
from harness.brokers import REDIS, redis_server
from harness.patience import PATIENCE, until
from harness.services import await_listener

pytestmark = pytest.mark.host_only

WINDOW = 16


def start_redis(box):
    """It saves its keys on SIGTERM, and reads them at the next start."""
    await_listener(box.spawn(redis_server(box)), REDIS)
    until(lambda: b"loading:0" in ask("INFO persistence"), "Redis to load its keys")


def ask(command, address=REDIS):
    """On a connection of its own, so that none stays open for the drain to judge."""
    connection = redis.Connection(*address, socket_timeout=PATIENCE)
    try:
        return call(connection, command)
    finally:
        connection.disconnect()


def connect(box):
    connection = redis.Connection(*REDIS, socket_timeout=PATIENCE)
    connection.connect()
    box.callback(connection.disconnect)
    return connection


def call(connection, command):
    connection.send_command(*command.split())
    return connection.read_response()


@contextlib.contextmanager
def followed(box, verb, *options):
    with held_drain(box, verb, "--timeout", "20s", *options) as agent:
        agent.await_parsers()
        yield agent


def test_transaction_holds_from_watch_to_exec_and_so_does_an_older_multi(box):
    start_redis(box)
    watching, queuing = connect(box), connect(box)
    call(queuing, "MULTI")
    with followed(box, "stop", "--presume-busy", "1s") as stop:
        call(watching, "WATCH stock")
        call(queuing, "INCR older")
    stop.is_held_by("2 transactions")
    assert call(queuing, "EXEC") == [1]
    stop.is_held_by("1 transaction")
    assert [call(watching, command) for command in ("MULTI", "INCR stock", "EXEC")][-1] == [1]
    report = stop.exits(0).json
    assert (report["lost"], report["timed_out"]) == (0, False)
    start_redis(box)
    assert ask("MGET older stock") == [b"1", b"1"]


def test_blocked_and_subscribed_clients_hold_nothing_and_are_served_until_the_end(box):
    start_redis(box)
    with followed(box, "wait") as wait:
        worker, waiting, subscriber, monitor = (connect(box) for _ in range(4))
        waiting.send_command("XREAD", "BLOCK", 0, "STREAMS", "events", "$")
        call(subscriber, "SUBSCRIBE news")
        call(monitor, "MONITOR")
        ask("PUBLISH news tea")
        assert subscriber.read_response() == [b"message", b"news", b"tea"]
    while wait.is_running():
        assert call(worker, "BLPOP jobs 0.05") is None
    assert wait.exits(0).json["timed_out"] is False


def test_parked_client_is_not_let_go_and_gets_its_message(box):
    start_redis(box)
    worker, busy, producer = connect(box), connect(box), connect(box)
    with followed(box, "stop") as stop:
        call(producer, "MULTI")
        worker.send_command("BLPOP", "jobs", 0)
        assert pipeline_until_let_go(busy)
        assert [call(producer, command) for command in ("RPUSH jobs tea", "EXEC")][-1] == [1]
        assert worker.read_response() == [b"jobs", b"tea"]
    assert stop.exits(0).json["timed_out"] is False


def pipeline_until_let_go(connection):
    """Sends a command for each reply, so some are always outstanding. Returns how many were answered."""
    answered = 0
    connection.send_packed_command(connection.pack_commands([("INCR", "ran")] * WINDOW))
    with connection._sock.makefile("rb") as replies, contextlib.suppress(ConnectionError):
        while replies.readline():
            answered += 1
            with contextlib.suppress(ConnectionError):
                connection._sock.sendall(b"*2\r\n$4\r\nINCR\r\n$3\r\nran\r\n")
    return answered


def test_client_that_always_has_commands_outstanding_is_let_go_and_each_that_ran_was_answered(box):
    start_redis(box)
    with ThreadPoolExecutor() as pool:
        answers = [pool.submit(pipeline_until_let_go, connect(box)) for _ in range(2)]
        until(lambda: int(ask("GET ran") or 0) > 10 * WINDOW, "the clients to be busy")
        report = drain(box, "stop", "--timeout", "20s", settle=None).exits(0).json
    assert (report["timed_out"], report["cut"]) == (False, [])
    start_redis(box)
    assert int(ask("GET ran")) == sum(each.result() for each in answers)


def test_replica_holds_nothing_and_gets_every_write(box):
    start_redis(box)
    ask("CONFIG SET repl-diskless-sync-delay 0")
    address = REDIS[0], REDIS[1] + 1
    await_listener(box.spawn(["redis-server", "--port", str(address[1]), "--dbfilename", "replica.rdb",
                              "--replicaof", *map(str, REDIS)], box.outside, stdout=subprocess.DEVNULL), address)
    until(lambda: b"master_link_status:up" in ask("INFO replication", address), "the replica to catch up")
    with ThreadPoolExecutor() as pool:
        answers = pool.submit(pipeline_until_let_go, connect(box))
        report = drain(box, "stop", "--timeout", "20s", settle=None).exits(0).json
    assert (report["timed_out"], report["cut"]) == (False, [])
    assert int(ask("GET ran", address)) == answers.result()

"""Clients of databases and caches. A piece of work is a transaction with a pause for thought in it.

If the command that would open it fails, the client has found an idle connection closed, and nothing is half done.
"""
import contextlib

import psycopg2
import redis

from conformance import tls
from conformance.workload import PATIENCE, Client, Declined
from harness.clients import LOCAL

HOST, PORT = LOCAL


@contextlib.contextmanager
def opening(*closed):
    try:
        yield
    except closed as error:
        raise Declined from error


class Sql(Client):
    def work(self, piece):
        cursor = self.connection.cursor()
        with opening(self.connection.OperationalError):
            cursor.execute("BEGIN")
        cursor.execute("INSERT INTO work VALUES (%s)", [piece.ticket])
        piece.pause()
        cursor.execute("SELECT count(*) FROM work WHERE ticket = %s", [piece.ticket])
        assert cursor.fetchone() == (1,)
        cursor.execute("COMMIT")


class Postgres(Sql):
    protocol = "PostgreSQL"

    def __init__(self, box):
        self.connection = psycopg2.connect(host=HOST, port=PORT, user="nobody", dbname="postgres",
                                           sslmode="require" if tls.is_on(box) else "prefer")
        self.connection.autocommit = True


class MariaDb(Sql):
    protocol = "MySQL"

    def __init__(self, box):
        import pymysql
        self.connection = pymysql.connect(host=HOST, port=PORT, user="root", database="shop", read_timeout=PATIENCE,
                                          ssl=tls.context(box))


class Redis(Client):
    protocol = "Redis"

    def __init__(self, box):
        if tls.is_on(box):
            self.connection = redis.SSLConnection(host=HOST, port=PORT, socket_timeout=PATIENCE,
                                                  ssl_ca_certs=tls.certificate(box))
        else:
            self.connection = redis.Connection(HOST, PORT, socket_timeout=PATIENCE)
        self.connection.connect()

    def call(self, *command):
        self.connection.send_command(*command)
        return self.connection.read_response()

    def work(self, piece):
        with opening(redis.ConnectionError):
            self.call("WATCH", piece.ticket)
        piece.pause()
        self.call("MULTI")
        self.call("INCR", piece.ticket)
        assert self.call("EXEC") == [1]

    def close(self):
        self.connection.disconnect()


class Memcached(Client):
    protocol = "memcached"

    def __init__(self, box):
        import pymemcache
        self.connection = pymemcache.Client(LOCAL, timeout=PATIENCE, default_noreply=False,
                                            tls_context=tls.context(box))
        self.connection.version()

    def work(self, piece):
        import pymemcache
        with opening(pymemcache.MemcacheUnexpectedCloseError, ConnectionError):
            self.connection.set(piece.ticket, "begun")
            _, token = self.connection.gets(piece.ticket)
        piece.pause()
        assert self.connection.cas(piece.ticket, "done", token)

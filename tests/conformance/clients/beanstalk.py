"""A client of beanstalkd, which is both the producer and the worker of its jobs."""
import socket

from conformance.clients.stores import opening
from conformance.workload import PATIENCE, Client
from harness.clients import LOCAL


class Beanstalk(Client):
    """Puts a job, reserves it, pauses, and deletes it. It has a tube of its own, so it gets no other client's job."""

    protocol = "beanstalk"

    def __init__(self, box):
        self.connection = socket.create_connection(LOCAL, PATIENCE)
        self.replies = self.connection.makefile("rb")
        tube = f"tube{self.connection.getsockname()[1]}"
        self.call(f"use {tube}", "USING")
        self.call(f"watch {tube}", "WATCHING")
        self.call("ignore default", "WATCHING")

    def line(self):
        line = self.replies.readline()
        if not line.endswith(b"\r\n"):
            raise EOFError
        return line.decode().split()

    def call(self, command, expected):
        self.connection.sendall(f"{command}\r\n".encode())
        status, *values = self.line()
        assert status == expected, status
        return values

    def work(self, piece):
        with opening(EOFError, ConnectionError):
            job, = self.call(f"put 0 0 {PATIENCE} {len(piece.ticket)}\r\n{piece.ticket}", "INSERTED")
        assert self.call("reserve", "RESERVED")[0] == job
        assert self.line() == [piece.ticket]
        piece.pause()
        self.call(f"delete {job}", "DELETED")

    def close(self):
        self.replies.close()
        super().close()

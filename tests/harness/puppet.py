"""A service whose every byte the test chooses: it accepts connections, and shares them with us."""
import contextlib
import fcntl
import socket
import struct
import termios

from harness.clients import LOCAL, connect, family_of
from harness.patience import PATIENCE, until
from harness.services import PYTHON

GET = b"GET / HTTP/1.1\r\nHost: test\r\n\r\n"


def response(body=b"ok", head=b"Connection: keep-alive\r\n"):
    return b"HTTP/1.1 200 OK\r\n%sContent-Length: %d\r\n\r\n%s" % (head, len(body), body)


OK = response()
OK_AND_CLOSE = response(head=b"Connection: close     \r\n")


def receive(sock, count):
    received = bytearray()
    while len(received) < count:
        received += (more := sock.recv(count - len(received)))
        assert more, f"closed after {bytes(received[:200])}"
    sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_QUICKACK, 1)
    return bytes(received)


def queued(sock, queue):
    return struct.unpack("i", fcntl.ioctl(sock, queue, bytes(4)))[0]


class Line:
    """Both ends of one connection. Each call returns once its bytes are read and acknowledged."""

    def __init__(self, client, service):
        self.client, self.service = client, service
        for end in (client, service):
            end.settimeout(PATIENCE)
            end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    def asks(self, *pieces):
        for piece in pieces:
            self.client.sendall(piece)
            assert receive(self.service, len(piece)) == piece
        return self

    def delivers(self, *pieces):
        """Returns what the client got."""
        received = b""
        for piece in pieces:
            self.service.sendall(piece)
            received += receive(self.client, len(piece))
        until(lambda: not queued(self.service, termios.TIOCOUTQ), "the acknowledgement")
        return received

    def says(self, *pieces):
        assert self.delivers(*pieces) == b"".join(pieces)
        return self

    def hang_up(self):
        for end in (self.client, self.service):
            with contextlib.suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)


class Puppet:
    def __init__(self, box, address=LOCAL, cgroup=None, defers_accept=False):
        self.box, self.address = box, address
        self.channel, theirs = socket.socketpair()
        self.process = box.spawn([PYTHON, "-S", "-c", f"""if True:
            import socket
            listener, held = socket.create_server({address!r}, family={int(family_of(address))}), []
            listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_DEFER_ACCEPT, {600 * defers_accept})
            channel = socket.socket(fileno=0)
            channel.send(b".")
            while True:
                held.append(listener.accept()[0])
                socket.send_fds(channel, [b"."], [held[-1].fileno()])"""], cgroup, stdin=theirs)
        theirs.close()
        self.channel.settimeout(PATIENCE)
        assert self.channel.recv(1)

    def connect(self, first_bytes=b"", **how):
        client = self.box.enter_context(connect(self.address, **how))
        client.sendall(first_bytes)
        return Line(client, self.accepted())

    def accepted(self):
        return self._take_socket(self.channel)

    def connect_from_inside(self, stays=False):
        """The client's socket is made in the target, by a process that then exits, unless it stays."""
        ours, theirs = socket.socketpair()
        with ours, theirs:
            maker = self.box.spawn([PYTHON, "-S", "-c", f"""if True:
                import signal, socket
                client = socket.create_connection({self.address!r})
                socket.send_fds(socket.socket(fileno=0), [b"."], [client.fileno()])
                {stays} and signal.pause()"""], stdin=theirs)
            assert stays or not maker.wait(PATIENCE)
            return Line(self._take_socket(ours), self._take_socket(self.channel))

    def _take_socket(self, channel):
        return self.box.enter_context(socket.socket(fileno=socket.recv_fds(channel, 1, 1)[1][0]))

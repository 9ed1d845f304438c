"""Clients in TLS: one for HTTP/1.1, one for HTTP/2, and a load of Go's net/http."""
import collections
import json
import socket
import ssl
import struct
import subprocess

from harness import http2
from harness.agent import BUILD
from harness.clients import LOCAL, Client, connect
from harness.patience import PATIENCE, until
from harness.services import endpoint, held_count

# As ALPN names them.
HTTP1, HTTP2 = "http/1.1", "h2"
TLS12, TLS13 = ssl.TLSVersion.TLSv1_2, ssl.TLSVersion.TLSv1_3


def connect_tls(protocol=HTTP1, address=LOCAL, version=TLS13, corked=False, **how):
    """A byte that is not part of a sound record makes the next read raise ssl.SSLError."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    context.minimum_version = context.maximum_version = version
    context.set_alpn_protocols([protocol])
    plain = connect(address, **how)
    if plain.family != socket.AF_UNIX:
        plain.setsockopt(socket.IPPROTO_TCP, socket.TCP_CORK, corked)
        plain.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
    secured = context.wrap_socket(plain)
    assert (secured.selected_alpn_protocol() or HTTP1) == protocol
    return secured


class Http1Client(Client):
    def __init__(self, address=LOCAL, **how):
        self.socket = connect_tls(HTTP1, address, **how)

    def begin_post(self, path, length):
        self.socket.sendall(f"POST {path} HTTP/1.1\r\nHost: test\r\nContent-Length: {length}\r\n\r\n".encode())
        return self

    def upload(self, data, is_last=False):
        self.socket.sendall(data)
        return self


class Stream:
    """A request of an Http2Client."""

    def __init__(self, client, number):
        self.client, self.socket, self.number = client, client.socket, number
        self.received, self.has_ended, self.was_reset = bytearray(), False, False

    def upload(self, data, is_last=False):
        """It does not heed flow control, so all uploads on a connection must fit in the first 64 KB."""
        self.socket.sendall(http2.frame(http2.DATA, http2.END_STREAM if is_last else 0, self.number, data))
        return self

    def body(self):
        """None if the request was cut."""
        while not self.has_ended and not self.was_reset and self.client.receive_frame():
            pass
        return bytes(self.received) if self.has_ended else None


class Http2Client:
    """One connection. It reads only while it is asked for a body, and does not decode response headers."""
    INITIAL_WINDOW_SIZE, WINDOW = 4, 2**30

    def __init__(self, address=LOCAL, at_once=(), **how):
        """Requests for the paths `at_once` leave in one packet with the end of the handshake."""
        self.socket = connect_tls(HTTP2, address, corked=bool(at_once), **how)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.streams, self.goaways, self._has_settings = {}, [], False
        settings = struct.pack("!HI", self.INITIAL_WINDOW_SIZE, self.WINDOW)
        self.socket.sendall(http2.PREFACE + http2.frame(http2.SETTINGS, payload=settings) +
                            http2.frame(http2.WINDOW_UPDATE, payload=struct.pack("!I", self.WINDOW)))
        for path in at_once:
            self.send(path)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_CORK, False)
        while not self._has_settings:
            assert self.receive_frame(), "the server sent no SETTINGS"

    def _open(self, method, path, flags):
        """Each field is a literal whose name is in HPACK's static table, and the scheme is https."""
        stream = Stream(self, 2 * len(self.streams) + 1)
        fields = b"".join(bytes([index, len(value)]) + value.encode()
                          for index, value in ((2, method), (4, path), (1, "test")))
        self.streams[stream.number] = stream
        self.socket.sendall(http2.frame(http2.HEADERS, http2.END_HEADERS | flags, stream.number, fields + b"\x87"))
        return stream

    def send(self, path):
        return self._open("GET", path, http2.END_STREAM)

    def begin_post(self, path, length):
        return self._open("POST", path, 0)

    def get(self, path="/"):
        assert self.send(path).body() == b"ok"
        return self

    def _receive(self, size):
        data = b""
        while len(data) < size:
            if not (more := self.socket.recv(size - len(data))):
                raise ConnectionResetError
            data += more
        return data

    def receive_frame(self):
        """False at the end of the connection."""
        try:
            size, kind, flags, number = struct.unpack("!IBBI", b"\0" + self._receive(9))
            payload = self._receive(size)
            if kind in (http2.SETTINGS, http2.PING) and not flags & http2.ACK:
                self._has_settings = True
                self.socket.sendall(http2.frame(kind, http2.ACK, payload=payload if kind == http2.PING else b""))
        except (ConnectionError, ssl.SSLEOFError):
            return False
        if kind == http2.GOAWAY:
            self.goaways.append(struct.unpack("!II", payload[:8]))
        elif kind == http2.RST_STREAM:
            self.streams[number].was_reset = True
        elif kind in (http2.DATA, http2.HEADERS):
            self.streams[number].received += payload if kind == http2.DATA else b""
            self.streams[number].has_ended |= bool(flags & http2.END_STREAM)
        return True


def client_for(protocol, address=LOCAL, **how):
    return (Http2Client if protocol == HTTP2 else Http1Client)(address, **how)


def lanes(box, protocol, count, **how):
    """Clients for that many requests at once: as many connections in HTTP/1.1, and only one in HTTP/2."""
    clients = [client_for(protocol, **how) for _ in range(1 if protocol == HTTP2 else count)]
    for client in clients:
        box.enter_context(client.socket)
    return clients * (count // len(clients))


def hold(box, clients, path="/hold"):
    """Sends a request with each, and returns the requests once they have all reached the handler."""
    before = held_count(box)
    requests = [client.send(path) for client in clients]
    until(lambda: held_count(box) == before + len(clients), "the requests to reach the handler")
    return requests


Outcome = collections.namedtuple("Outcome", "answered failed damaged refused errors")


class Load:
    """
    Keep-alive clients that post unique ids to /work and check the echo, which has up to `size` more bytes. Each has
    a connection of its own, and goes on until a new connection is refused or a request fails.
    Node 20's HTTPS server fails some uploads of over 16 KB all by itself, with HPE_PAUSED.
    """

    def __init__(self, box, protocol, count=32, work_ms=100, size=0, address=LOCAL, version=TLS13, seed=0):
        options = {"protocol": protocol, "clients": count, "work": work_ms, "size": size, "seed": seed,
                   "version": int(version), "patience": f"{PATIENCE}s"}
        self.process = box.spawn([BUILD / "tests/apps/tls_load", *(f"-{key}={value}" for key, value in options.items()),
                                  endpoint(address)], box.outside, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        assert self.process.stdout.readline() == b"warm\n", "a client had no reply"

    def ended(self):
        """`answered`, `failed` and `damaged` are sets of ids. `refused` counts the clients that ended that way."""
        seen = json.loads(self.process.stdout.readline())
        return Outcome(*(set(seen[key] or ()) for key in ("Answered", "Failed", "Damaged")), seen["Refused"],
                       seen["Errors"] or [])

    def stop(self):
        self.process.stdin.close()
        return self.ended()


def executed(box):
    """The ids of a Load that a handler has begun to work on."""
    return {line.partition(":")[0] for line in (box.dir / "executed").read_text().split()}

"""HTTP clients that show exactly what happened to a request."""
import http.client
import socket
import struct

from harness.patience import PATIENCE

PORT = 8080
LOCAL = ("127.0.0.1", PORT)


def family_of(address):
    if isinstance(address, str):
        return socket.AF_UNIX
    return socket.AF_INET6 if ":" in address[0] else socket.AF_INET


def connect(address=LOCAL, receive_buffer=None, source=None, patience=PATIENCE):
    client = socket.socket(family_of(address))
    try:
        if receive_buffer:
            client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, receive_buffer)
        if source:
            client.bind((source, 0))
        client.settimeout(patience)
        client.connect(address)
    except OSError:
        client.close()
        raise
    return client


def is_refused(address=LOCAL):
    try:
        connect(address).close()
    except (ConnectionRefusedError, FileNotFoundError):
        return True
    return False


class Client:
    """One keep-alive connection."""

    def __init__(self, address=LOCAL, **how):
        self.socket = connect(address, **how)

    def send(self, path):
        self.socket.sendall(f"GET {path} HTTP/1.1\r\nHost: test\r\n\r\n".encode())
        return self

    def head(self, method="GET"):
        response = http.client.HTTPResponse(self.socket, method=method)
        response.begin()
        return response

    def body(self, response=None):
        """None if the request was cut."""
        try:
            response = response or self.head()
            body = response.read()
        except (ConnectionError, http.client.HTTPException):
            return None
        return body if response.status == 200 else None

    def get(self, path="/"):
        assert self.send(path).body() == b"ok"
        return self


class Session:
    """A client of services.start_line_server()."""

    def __init__(self, box):
        self.socket = box.enter_context(connect())

    def step(self, line=b"a step that is too long to be an acknowledgement\n"):
        self.socket.sendall(line)
        assert self.socket.recv(2) == b"+\n"
        return self


def reset(client_socket):
    client_socket.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    client_socket.close()


def who(client_socket):
    """As a report names the connection."""
    return f"127.0.0.1:{client_socket.getsockname()[1]} -> :{client_socket.getpeername()[1]}"


def answers(clients):
    return [client.body() for client in clients]

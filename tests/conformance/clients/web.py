"""Clients of HTTP and of what is built on it."""
import base64
import http.client
import json
import time
from pathlib import Path

import grpc

from conformance import tls
from conformance.clients.helper import Helper
from conformance.workload import PATIENCE, QUICK_MS, Client, Declined, journal
from harness.clients import LOCAL
from harness.services import endpoint

GOING_AWAY = (1001).to_bytes(2, "big")


def request_for(piece):
    """The path, the body and the right reply, as the handlers of the test servers have them."""
    return ("/hold", "", "done") if piece.is_held else (f"/work?{QUICK_MS}", piece.ticket, piece.ticket)


class Http(Client):
    """Posts on a keep-alive connection, and opens another when it is told to close."""

    protocol = "HTTP/1"

    def __init__(self, box):
        if tls.is_on(box):
            self.connection = http.client.HTTPSConnection(*LOCAL, timeout=PATIENCE, context=tls.context(box))
        else:
            self.connection = http.client.HTTPConnection(*LOCAL, timeout=PATIENCE)
        self.connection.connect()

    def reply(self):
        response = self.connection.getresponse()
        body = response.read().decode()
        self.is_open = not response.will_close
        # A proxy in front of the service sets this, which tells a refused connection from a cut request.
        if response.status == 502 and response.getheader("Upstream-Bytes-Sent") == "0":
            raise Declined
        assert response.status == 200, response.status
        return body

    def work(self, piece):
        path, body, answer = request_for(piece)
        self.connection.request("POST", path, body.encode(), {"Content-Type": "text/plain"})
        assert self.reply() == answer

    def post_slowly(self, piece, path, content_type, body):
        """For servers with no handler of ours: the body pauses half way."""
        self.connection.request("POST", path, body[:len(body) // 2].encode(),
                                {"Content-Type": content_type, "Content-Length": str(len(body))})
        piece.pause()
        self.connection.send(body[len(body) // 2:].encode())
        return json.loads(self.reply())


class Prometheus(Http):
    def work(self, piece):
        reply = self.post_slowly(piece, "/api/v1/query", "application/x-www-form-urlencoded", "query=count(up)")
        assert reply["data"]["result"], "no target has been scraped"


class Etcd(Http):
    def work(self, piece):
        key = base64.b64encode(piece.ticket.encode()).decode()
        reply = self.post_slowly(piece, "/v3/kv/put", "application/json", json.dumps({"key": key, "value": key}))
        assert reply["header"]["revision"]


class Http2(Helper):
    """Go's client, in TLS."""

    protocol = "HTTP/2"
    program = "http2_client"

    def work(self, piece):
        path, body, answer = request_for(piece)
        assert self.ask(f"https://{endpoint(LOCAL)}{path} {body}") == answer


class Grpc(Client):
    protocol = "HTTP/2"

    def __init__(self, box):
        options = [("grpc.use_local_subchannel_pool", 1)]
        if tls.is_on(box):
            trust = grpc.ssl_channel_credentials(Path(tls.certificate(box)).read_bytes())
            self.connection = grpc.secure_channel(endpoint(LOCAL), trust, options)
        else:
            self.connection = grpc.insecure_channel(endpoint(LOCAL), options)

    def work(self, piece):
        method, answer = ("Hold", "done") if piece.is_held else ("Work", piece.ticket)
        try:
            reply = self.connection.unary_unary(f"/test/{method}")(piece.ticket.encode(), timeout=PATIENCE)
        except grpc.RpcError as error:
            if "failed to connect" in error.details():
                raise Declined from error
            raise RuntimeError(error.details()) from error
        assert reply.decode() == answer
        # This server's quick calls take only 10 ms.
        time.sleep(QUICK_MS / 1000)


class WebSocket(Client):
    protocol = "WebSocket"

    def __init__(self, box):
        import websocket
        self.connection = websocket.create_connection(f"{tls.scheme(box, 'ws')}://{endpoint(LOCAL)}/", timeout=PATIENCE,
                                                      sslopt={"ca_certs": tls.certificate(box)})

    def work(self, piece):
        path, body, answer = request_for(piece)
        self.connection.send(f"{path} {body}")
        while (frame := self.connection.recv_frame()).opcode == frame.OPCODE_PING:
            self.connection.pong(frame.data)
        # The journal has only the quick pieces, so a held one can never be shown not to have run.
        if (frame.opcode, frame.data[:2]) == (frame.OPCODE_CLOSE, GOING_AWAY) and not piece.is_held and \
                piece.ticket not in journal(piece.box, "executed"):
            raise Declined
        assert (frame.opcode, frame.data) == (frame.OPCODE_TEXT, answer.encode()), frame

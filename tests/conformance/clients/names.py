"""A DNS client, and the slow name server that its queries are forwarded to."""
import contextlib
import select
import socket
import socketserver
import threading

from conformance import tls
from conformance.workload import PATIENCE, Client, Declined, Piece
from harness.clients import LOCAL, connect
from harness.patience import until
from harness.services import UPSTREAM


def start_name_server(box):
    import dns.message

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            query = dns.message.from_wire(self.request[0])
            ticket, pace = query.question[0].name.labels[:2]
            Piece(box, ticket.decode(), pace == b"held").pause()
            # A query that was lost with the service is released only as the trial ends.
            with contextlib.suppress(OSError):
                self.request[1].sendto(dns.message.make_response(query).to_wire(), self.client_address)

    server = socketserver.ThreadingUDPServer(UPSTREAM, Handler)
    threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
    box.callback(server.server_close)
    box.callback(server.shutdown)


class Dns(Client):
    """A query that meets a closed port is declined. One that gets no answer at all is lost."""

    protocol = "DNS"

    def __init__(self, box):
        if tls.is_on(box):
            self.connection = tls.context(box).wrap_socket(connect(patience=PATIENCE), server_hostname=LOCAL[0])
        else:
            self.connection = socket.socket(type=socket.SOCK_DGRAM)
            self.connection.connect(LOCAL)

    def work(self, piece):
        import dns.message
        query = dns.message.make_query(f"{piece.ticket}.{'held' if piece.is_held else 'quick'}.example", "A")
        answer = self.ask_in_tls(query) if tls.is_on(piece.box) else self.ask(query, piece.box)
        assert query.is_response(answer) and answer.rcode() == 0

    def ask_in_tls(self, query):
        import dns.query
        dns.query.send_tcp(self.connection, query)
        return dns.query.receive_tcp(self.connection)[0]

    def ask(self, query, box):
        import dns.message
        self.connection.send(query.to_wire())
        until(lambda: select.select([self.connection], [], [], 0)[0] or box.target.is_empty(), "an answer", PATIENCE)
        try:
            return dns.message.from_wire(self.connection.recv(4096, socket.MSG_DONTWAIT))
        except ConnectionRefusedError as error:
            raise Declined from error

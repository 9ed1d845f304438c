"""Shows whether clients really speak TLS, by their packets in the sandbox's own network namespace."""
import contextlib
import socket
import struct

ETH_P_IP = 0x0800
SO_RCVBUFFORCE = 33
CHANGE_CIPHER, APPLICATION_DATA = 20, 23


def is_record(payload):
    return len(payload) >= 5 and CHANGE_CIPHER <= payload[0] <= APPLICATION_DATA and payload[1] == 3


def is_encrypted(last_payloads):
    """A connection may begin in clear text, as with STARTTLS, so each is judged by what its client sent last."""
    return all(map(is_record, last_payloads)) and any(payload[0] == APPLICATION_DATA for payload in last_payloads)


class Wiretap(socket.socket):
    def __init__(self):
        super().__init__(socket.AF_PACKET, socket.SOCK_DGRAM | socket.SOCK_NONBLOCK)
        self.setsockopt(socket.SOL_SOCKET, SO_RCVBUFFORCE, 16 << 20)
        self.bind(("lo", ETH_P_IP))

    def _packets(self):
        with contextlib.suppress(BlockingIOError):
            while True:
                yield self.recv(256)

    def last_payloads(self, port):
        """The start of the last TCP payload that each connection has carried to this port."""
        last = {}
        for packet in self._packets():
            if packet[9] == socket.IPPROTO_TCP:
                segment = packet[(packet[0] & 15) * 4:]
                source, destination = struct.unpack_from("!HH", segment)
                if destination == port and (payload := segment[(segment[12] >> 4) * 4:]):
                    last[source] = payload
        return list(last.values())

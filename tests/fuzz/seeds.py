"""seeds.py DIRECTORY: writes a conversation in each protocol, for the fuzzer to start from."""
import sys
from pathlib import Path

from harness.http2 import DATA, END_STREAM, HEADERS, PING, PREFACE, SETTINGS, frame

CLIENT, SERVICE, MISSED = 1, 0, 2
GET = b"GET /a?b HTTP/1.1\r\nUser-Agent: kube-probe/1\r\n\r\n"
DATED = b"HTTP/1.1 200 OK\r\nDate: Fri, 25 Dec 2026 12:00:00 GMT\r\n"


def record(kind, length):
    return bytes([kind, 3, 3, 0, length]) + bytes(length)


conversations = [
    [(CLIENT, GET * 2), (SERVICE, DATED + b"Content-Length: 2\r\n\r\nok"),
     (SERVICE, DATED + b"Connection: keep-alive\r\nTransfer-Encoding: chunked\r\n\r\n1;a\r\nb\r\n0\r\nA: b\r\n\r\n")],
    [(CLIENT, b"PUT / HTTP/1.1\r\nContent-Length: 9\r\n\r\n"), (SERVICE, b"HTTP/1.1 100 Continue\r\n\r\n"),
     (SERVICE, b"HTTP/1.1 204\r\n\r\n"), (CLIENT, b"HEAD / HTTP/1.0\r\n\r\n")],
    [(CLIENT, GET), (SERVICE, b"HTTP/1.1 101 \r\nUpgrade: h2c\r\n\r\n" + frame(SETTINGS)), (CLIENT, PREFACE)],
    [(CLIENT, b"CONNECT a HTTP/1.1\r\n\r\n"), (SERVICE, DATED + b"Content-Type: text/event-stream\r\n\r\n")],
    [(CLIENT | MISSED, GET), (SERVICE, b"9\r\ndata: 1\n\n\r\n"), (SERVICE, b"0\r\n\r\n"), (CLIENT, b"\x89\x80mask")],
    [(CLIENT, PREFACE + frame(HEADERS, 4, 1, b"a") + frame(PING, payload=bytes(8))),
     (SERVICE, frame(SETTINGS) + frame(HEADERS, 4, 1) + frame(DATA, END_STREAM, 1, b"ok"))],
    [(CLIENT | MISSED, PREFACE), (CLIENT, frame(HEADERS, 5, 9)), (SERVICE, frame(HEADERS, 5, 9))],
    [(CLIENT, record(22, 99)), (SERVICE, record(22, 9) + record(23, 53)),
     (CLIENT, record(20, 1) + record(23, 53) + record(23, 9)), (SERVICE, record(23, 60) * 2 + record(23, 9))],
]

directory = Path(sys.argv[1])
directory.mkdir(parents=True, exist_ok=True)
for index, segments in enumerate(conversations):
    (directory / f"seed-{index}").write_bytes(
        b"".join(bytes([flags, len(payload) - 1]) + payload for flags, payload in segments))

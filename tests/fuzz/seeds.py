"""seeds.py DIRECTORY: writes a directory of inputs for each fuzzer to start from."""
import sys
from pathlib import Path

from harness import recorder
from harness.http2 import DATA, END_STREAM, HEADERS, PING, PREFACE, SETTINGS, frame

CLIENT, SERVICE, MISSED, WHOLE = 1, 0, 2, 8
GET = b"GET /a?b HTTP/1.1\r\nUser-Agent: kube-probe/1\r\n\r\n"
DATED = b"HTTP/1.1 200 OK\r\nDate: Fri, 25 Dec 2026 12:00:00 GMT\r\n"


def record(kind, length):
    return bytes([kind, 3, 3, 0, length]) + bytes(length)


def segments_of(recording):
    """A parser joins by the look of a whole segment, so the first ones are not cut into bytes."""
    for index, (from_client, payload) in enumerate(recorder.read(recording)[:40]):
        for start in range(0, min(len(payload), 1024), 256):
            yield from_client | (WHOLE if index < 2 else 0), payload[start:start + 256]


conversations = [
    *(segments_of(path) for path in sorted(recorder.CORPUS.glob("*/*.txt"))),
    [(CLIENT, b"POST /" + b"p" * 90 + b";q HTTP/1.1\r\nUser-Agent: a Prometheus/2\r\nCookie: " + b"c" * 60 +
      b"\r\nConnection: close\r\nContent-Length: 1\r\n\r\n."),
     (SERVICE, DATED + b"Content-Type: text/html; a\r\nX:" + b"x" * 150 + b"\r\n"), (SERVICE, b"\r\n")],
    [(CLIENT, GET * 2), (SERVICE, DATED + b"Content-Length: 2\r\n\r\nok"),
     (SERVICE, DATED + b"Connection: keep-alive\r\nTransfer-Encoding: chunked\r\n\r\n1;a\r\nb\r\n0\r\nA: b\r\n\r\n")],
    [(CLIENT, b"PUT / HTTP/1.1\r\nContent-Length: 9\r\n\r\n"), (SERVICE, b"HTTP/1.1 100 Continue\r\n\r\n"),
     (SERVICE, b"HTTP/1.1 204\r\n\r\n"), (CLIENT, b"HEAD / HTTP/1.0\r\n\r\n")],
    [(CLIENT, GET), (SERVICE, b"HTTP/1.1 101 \r\nUpgrade: h2c\r\n\r\n" + frame(SETTINGS)), (CLIENT, PREFACE)],
    [(CLIENT, b"CONNECT a HTTP/1.1\r\n\r\n"), (SERVICE, DATED + b"Content-Type: text/event-stream\r\n\r\n")],
    [(CLIENT, b"GET /?a HTTP/1.1\r\n\r\n"),
     (SERVICE, DATED + b"Content-Type: application/json-seq\r\nContent-Type: application/x-ndjson\r\n\r\n")],
    [(SERVICE | MISSED, DATED), (SERVICE | WHOLE, b"3\r\n{}\n\r\n"), (SERVICE, b"0\r\n\r\n"), (CLIENT, GET)],
    [(CLIENT | MISSED, GET), (SERVICE, b"9\r\ndata: 1\n\n\r\n"), (SERVICE, b"0\r\n\r\n"), (CLIENT, b"\x89\x80mask")],
    [(CLIENT, PREFACE + frame(HEADERS, 4, 1, b"a") + frame(PING, payload=bytes(8))),
     (SERVICE, frame(SETTINGS) + frame(HEADERS, 4, 1) + frame(DATA, END_STREAM, 1, b"ok"))],
    [(CLIENT | MISSED, PREFACE), (CLIENT, frame(HEADERS, 5, 9)), (SERVICE, frame(HEADERS, 5, 9))],
    [(CLIENT, record(22, 99)), (SERVICE, record(22, 9) + record(23, 53)),
     (CLIENT, record(20, 1) + record(23, 53) + record(23, 9)), (SERVICE, record(23, 60) * 2 + record(23, 9))],
    [(CLIENT, b"\1\1\0\1\0\x08\0\0\0\1" + bytes(6) + b"\1\5\0\1" + bytes(4)),
     (SERVICE, b"\1\6\0\1\0\2\6\0ok" + bytes(6)), (SERVICE, b"\1\3\0\1\0\x08" + bytes(10))],
]

PLANS = Path(__file__).resolve().parents[2] / "deploy/plans"
POD = b"/kubepods.slice/kubepods-pod12345678_1111_2222_3333_444444444444.slice"

seeds = {
    "parsers": [b"".join(bytes([flags, len(payload) - 1]) + payload for flags, payload in segments)
                for segments in conversations],
    "brokers": [b"\1\0\2\0\0\0\x0d\0\x3c\0\x50" + bytes(9) + b"\xce",
                b"\1\0\2\0\0\0\x20\0\x3c\0\x3c\3tag" + bytes(8), b"*3\r\n$5\r\nBLPOP\r\n", record(23, 38)],
    # This fuzzer builds its own ELF files, of up to the length of its longest seed.
    "elf": [b"\x7fELF\2\1".ljust(4096, b"\0"), b"7f00-7f10 r-xp 00001000 fe:01 42   /lib/a b.so (deleted)\n"],
    "plan": [*(path.read_bytes() for path in sorted(PLANS.glob("*.yaml"))),
             b"x-a: &a {order: -1, deferred: no, prepare: [a], ignore-peer: [10.0.0.0/8]}\n"
             b"services: [{<<: *a, pid: 1, action: suspend}]\ntasks: {name: a, phase: terminate, signal: 1, pod: a}"],
    "profile": [*(path.read_bytes() for path in sorted(PLANS.with_name("profiles").glob("*.yaml"))),
                b"/usr/bin/python3.11 (deleted)\0python3\0-W\0a\0-mcelery\0", b"ruby\0sidekiq 6.4 [0 of 5 busy]\0\0",
                b"ruby\0ruby\0/bin/bundle\0exec\0sidekiq\0"],
    "text": [b"1m 30.5s", b"SIGRTMIN+3", b"[2001:db8::1]/64:80,10.0.0.0/8", b"80-90=request-reply", b"/a/b*,/c",
             b"localhost:6379=pull", b"25 %", POD + b"\0" + b"12345678", POD + b"/crio-" + b"4f2a" * 16 + b".scope",
             b"/system.slice/_a.service\0a", b"7 1 0:2 /a\\040b /sys rw - cgroup2 none rw",
             b"7 (a) b) S" + b" 1" * 30, "\x1b\u202e\u00e9".encode(), b"/var/log/a.log.1"],
}

for fuzzer, inputs in seeds.items():
    directory = Path(sys.argv[1], fuzzer)
    directory.mkdir(parents=True, exist_ok=True)
    for index, content in enumerate(inputs):
        (directory / f"seed-{index}").write_bytes(content)

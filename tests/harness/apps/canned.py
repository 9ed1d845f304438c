"""
canned.py PORT TRAIT...: an HTTPS server that is as awkward for an editor of plaintext as can be. Each connection has
a new thread, and all send from the same buffers, which are checked after each write. GET /N has N bytes of padding
before its Date. Each body repeats its own head.

Traits: read-only (the buffers), cramped (non-blocking, with a tiny send buffer), forking (another thread forks all
the time), deaf (every signal is blocked), exits-on=SIGNAL,... (it has handlers that exit), seccomp, and ciphers=LIST
for TLS 1.2.
"""
import contextlib
import ctypes
import functools
import itertools
import mmap
import os
import select
import signal
import socket
import ssl
import struct
import sys
import tempfile
import threading
import time

import hpack

DATE = b"Fri, 25 Dec 2026 12:00:01 GMT"
BODY_BYTES, FRAME_BYTES = 40_000, 16384
traits = dict(trait.partition("=")[::2] for trait in sys.argv[2:])


def frame(kind, flags, stream, payload=b""):
    return struct.pack("!IBBI", len(payload), kind, flags, stream)[1:] + payload


def http1_response(padding):
    head = b"HTTP/1.1 200 OK\r\nX-Padding: %s\r\nDate: %s\r\nContent-Length: %d\r\n\r\n" % (
        b"p" * padding, DATE, BODY_BYTES)
    return head + (head * (BODY_BYTES // len(head) + 1))[:BODY_BYTES]


def http2_response(padding, stream):
    """The padding is frames of an unknown setting, which a client ignores."""
    block = b"\x88\x61\x1d" + DATE + b"\x40\x01a\x01b\xbe"
    filler = frame(4, 0, 0, b"\xf0\xf0\0\0\0\0" * 500) * (padding // 3000)
    body = (frame(1, 4, 1, block) * BODY_BYTES)[:BODY_BYTES]
    return filler + frame(1, 4, stream, block) + b"".join(
        frame(0, at + FRAME_BYTES >= BODY_BYTES, stream, body[at:at + FRAME_BYTES])
        for at in range(0, BODY_BYTES, FRAME_BYTES))


@functools.lru_cache(maxsize=256)
def canned(make, *args):
    original = make(*args)
    if "read-only" not in traits:
        return bytearray(original), original
    with tempfile.TemporaryFile() as file:
        file.write(original)
        file.flush()
        return mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ), original


def send(link, buffer, original):
    rest = memoryview(buffer)
    link.setblocking("cramped" not in traits)
    while rest:
        try:
            rest = rest[link.send(rest):]
        except ssl.SSLWantWriteError:
            with open("stalled", "a") as stalled:
                stalled.write(".")
            select.select([], [link], [])
        if memoryview(buffer) != original:
            os.abort()
    link.setblocking(True)


def serve_http1(link, lines):
    for line in lines:
        if line.startswith(b"GET"):
            padding = int(line.split()[1][1:])
        elif line == b"\r\n":
            send(link, *canned(http1_response, padding))


def serve_http2(link, frames):
    decoder = hpack.Decoder()
    frames.read(24)
    link.sendall(frame(4, 0, 0))
    while head := frames.read(9):
        size, kind, _, stream = struct.unpack("!IBBI", b"\0" + head)
        payload = frames.read(size)
        if kind == 1:
            send(link, *canned(http2_response, int(dict(decoder.decode(payload))[":path"][1:]), stream))


def serve(context, plain):
    with contextlib.suppress(OSError), context.wrap_socket(plain, server_side=True) as link:
        with link.makefile("rb") as received:
            (serve_http2 if link.selected_alpn_protocol() == "h2" else serve_http1)(link, received)


def keep_forking():
    while True:
        began = time.monotonic()
        if not (child := os.fork()):
            os._exit(0)
        os.waitpid(child, 0)
        time.sleep(10 * (time.monotonic() - began))


def confine():
    """Kills the process for a signal handler's return, for a debugger's calls, and for any call that libc lacks."""
    fatal = {"x86_64": (15, 101, 311, 335, 336), "aarch64": (139, 117, 271)}[os.uname().machine]
    steps = [(0x20, 0, 0, 0), *itertools.chain(*([(0x15, 0, 1, call), (0x06, 0, 0, 0x80000000)] for call in fatal)),
             (0x06, 0, 0, 0x7fff0000)]
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
    assert not ctypes.CDLL(None).prctl(22, 2, struct.pack("HP", len(steps), ctypes.addressof(code)), 0, 0)


def main():
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain("certificate", "key")
    context.set_alpn_protocols(["h2", "http/1.1"])
    if "ciphers" in traits:
        context.set_ciphers(traits["ciphers"])
    if "seccomp" in traits:
        confine()
    if "exits-on" in traits:
        # Python would run a handler of its own only once the main thread wakes.
        libc = ctypes.CDLL(None)
        for name in traits["exits-on"].split(","):
            libc.signal(signal.Signals[name], libc._exit)
    if "deaf" in traits:
        signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
    if "forking" in traits:
        threading.Thread(target=keep_forking).start()
    listener = socket.create_server(("127.0.0.1", int(sys.argv[1])))
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    if "cramped" in traits:
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 4096)
    while True:
        threading.Thread(target=serve, args=(context, listener.accept()[0])).start()


main()

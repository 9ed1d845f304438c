"""Clients in TLS that check every byte and header of each response, and note when they are told to leave."""
import http.client
import struct
import threading
import time

import hpack

from harness import http2
from harness.patience import IS_EMULATED, until
from harness.tls_clients import HTTP2, Http1Client, Http2Client

# All that an edit may change.
SPARE = {"date", "server", "connection"}
# Any more load would leave an emulated guest no time to load the agent's programs.
PAUSE = 2 if IS_EMULATED else 0.01


class Checker:
    def fetch(self, path):
        """Returns the headers, the body, and whether the client was told to leave."""
        return self.finish(self.send(path))


class Http1Checker(Checker, Http1Client):
    def finish(self, request):
        response = request.head()
        assert response.status == 200 and not response.headers.defects
        assert response.getheader("connection", "close").strip().lower() in ("close", "keep-alive")
        return [(name.lower(), value) for name, value in response.getheaders()], response.read(), response.will_close


class Http2Checker(Checker, Http2Client):
    """It has python3-hpack decode each block, which fails or goes wrong if its table falls out of step."""

    def __init__(self, *args, **how):
        self._decoder = hpack.Decoder()
        super().__init__(*args, **how)

    def finish(self, stream):
        headers, body, block, is_in_block, has_ended = [], b"", b"", False, False
        while not has_ended or is_in_block:
            size, kind, flags, number = struct.unpack("!IBBI", b"\0" + self._receive(9))
            payload = self._receive(size)
            assert kind <= http2.CONTINUATION and is_in_block == (kind == http2.CONTINUATION)
            if kind == http2.GOAWAY:
                assert payload[:8] == http2.GOING_AWAY[9:] and not number and not self.goaways
                self.goaways.append(payload)
            elif kind in (http2.DATA, http2.HEADERS, http2.CONTINUATION):
                assert number == stream.number
                has_ended |= bool(flags & http2.END_STREAM)
                is_in_block = kind != http2.DATA and not flags & http2.END_HEADERS
                if kind == http2.DATA:
                    body += payload
                    continue
                block += payload
                if not is_in_block:
                    headers, block = headers + self._decoder.decode(block), b""
        return headers, body, bool(self.goaways)


def checker_for(protocol, **how):
    return (Http2Checker if protocol == HTTP2 else Http1Checker)(**how)


def essence(headers, body):
    return [(name, value) for name, value in headers if name not in SPARE], body


class Checkers:
    """
    Each fetches `path` over and over, and takes a new connection when it is told to leave. A refusal is the gate's.
    Anything else but the response that came before the drain is a fault.
    """

    def __init__(self, protocol, path, count=2, **how):
        self.faults, self.answered, self.told_at = [], 0, []
        self._protocol, self._path, self._how, self._is_over = protocol, path, how, False
        client = checker_for(protocol, **how)
        with client.socket:
            self.expected = essence(*client.fetch(path)[:2])
        self._threads = [threading.Thread(target=self._repeat) for _ in range(count)]

    def __enter__(self):
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *_):
        self._is_over = True
        for thread in self._threads:
            thread.join()
        assert not self.faults, (self._protocol, self._how, self.faults)

    def _repeat(self):
        while not self._is_over:
            try:
                self._use(checker_for(self._protocol, **self._how))
            except ConnectionRefusedError:
                time.sleep(PAUSE)
            except (OSError, AssertionError, http.client.HTTPException, hpack.HPACKError) as fault:
                self.faults.append(repr(fault))
                return

    def _use(self, client):
        with client.socket:
            # nginx ends a connection by itself after 1,000 requests.
            for _ in range(500):
                headers, body, is_told = client.fetch(self._path)
                assert essence(headers, body) == self.expected, f"{headers} and {len(body)} bytes"
                self.answered += 1
                if is_told:
                    self.told_at.append(time.monotonic())
                time.sleep(PAUSE)
                if is_told or self._is_over:
                    return

    def flow(self, count=4):
        goal = self.answered + count
        until(lambda: self.faults or self.answered >= goal, "responses")
        assert not self.faults, (self._protocol, self._how, self.faults)

    def are_told(self, count=1):
        goal = len(self.told_at) + count
        until(lambda: self.faults or len(self.told_at) >= goal, lambda: f"{goal - len(self.told_at)} more to be told")
        assert not self.faults, (self._protocol, self._how, self.faults)

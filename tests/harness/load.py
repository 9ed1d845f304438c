"""Keep-alive clients that post unique ids, and behave as real ones do about `Connection: close`."""
import http.client
import itertools
import random
import ssl
import threading
import time

from harness.clients import LOCAL
from harness.patience import PATIENCE, until


class Posters:
    """Each goes on until it is refused or a request fails, and for PATIENCE at most."""

    def __init__(self, count=32, work_ms=100, pause_ms=0, address=LOCAL, tls=False, seed=0):
        self.answered, self.failed, self.longest = set(), set(), 0
        self._address, self._work_ms, self._pause_ms = address, work_ms, pause_ms
        self._context = ssl._create_unverified_context() if tls else None
        self._deadline = time.monotonic() + PATIENCE
        self._warm = set()
        self._threads = [threading.Thread(target=self._run, args=(f"{seed}-{number}",), daemon=True)
                         for number in range(count)]
        for thread in self._threads:
            thread.start()
        until(lambda: len(self._warm) == count, "each client to have had a reply")

    def _connection(self):
        if self._context:
            return http.client.HTTPSConnection(*self._address, timeout=PATIENCE, context=self._context)
        return http.client.HTTPConnection(*self._address, timeout=PATIENCE)

    def _run(self, name):
        chance, connection = random.Random(name), self._connection()
        for serial in itertools.takewhile(lambda _: time.monotonic() < self._deadline, itertools.count()):
            ticket, began = f"{name}-{serial}", time.monotonic()
            try:
                connection.request("POST", f"/work?{chance.randint(0, self._work_ms)}", ticket)
                reply = connection.getresponse().read()
            except ConnectionRefusedError:
                break
            except (OSError, http.client.HTTPException):
                reply = None
            if reply != ticket.encode():
                self.failed.add(ticket)
                break
            self.answered.add(ticket)
            self.longest = max(self.longest, time.monotonic() - began)
            self.last_reply_at = time.monotonic()
            self._warm.add(name)
            time.sleep(chance.uniform(0, self._pause_ms / 1000))
        connection.close()

    def stop(self):
        self._deadline = 0
        return self.ended()

    def ended(self):
        for thread in self._threads:
            thread.join()
        return self


def executed(box):
    """The ids that a handler has begun to work on."""
    return set((box.dir / "executed").read_text().split())


def executed_bytes(box):
    path = box.dir / "executed"
    return path.stat().st_size if path.exists() else 0

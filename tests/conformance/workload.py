"""Drives a program's clients, and counts the work that was done, lost, and done twice."""
import collections
import contextlib
import itertools
import threading
import time

from conformance.wiretap import Wiretap
from harness import services
from harness.clients import PORT
from harness.patience import until

QUICK_MS = 200

# This only bounds a hang. It is longer than any stop, and than a start on a busy machine.
PATIENCE = 90


class Declined(Exception):
    """The service never took the work, and the client knows it. A balancer or a queue would pass it on."""


class Client:
    """The constructor connects. work() does one piece of work, and raises an exception if that fails."""

    is_open = True
    port = PORT
    protocol: str  # What it speaks, spelt as in include/abi/protocols.h if it is there.

    def work(self, piece):
        raise NotImplementedError

    def close(self):
        self.connection.close()


class Piece:
    """One piece of work. A quick one takes QUICK_MS, and a held one lasts until the trial releases it."""

    def __init__(self, box, ticket, is_held):
        self.box, self.ticket, self.is_held = box, ticket, is_held

    def ticks(self):
        """Yields every 50 ms for as long as the piece lasts, where it is the client that takes the time."""
        if self.is_held:
            self.note("held", ".")
        end = time.monotonic() + QUICK_MS / 1000
        while not (self.box.dir / "release").exists() if self.is_held else time.monotonic() < end:
            yield
            time.sleep(0.05)

    def pause(self):
        for _ in self.ticks():
            pass

    def note(self, name, text):
        with (self.box.dir / name).open("a") as journal:
            journal.write(text)


def journal(box, name):
    path = box.dir / name
    return path.read_text().split() if path.exists() else []


class Workload:
    def __init__(self, box, client):
        self._box, self._client = box, client
        self._serial, self._threads = itertools.count(), []
        self._is_holding, self._has_ended = False, False
        self.done, self.errors = [], []
        box.callback(self._abandon)

    def _piece(self):
        return Piece(self._box, f"t{next(self._serial)}", self._is_holding)

    def warm_up(self, process):
        """Returns a client that has done one piece of work, as soon as the service allows it, and what it sent."""
        failure = None

        def served():
            nonlocal failure
            assert process.poll() is None, f"the service has exited with {process.returncode}"
            client = None
            try:
                with Wiretap() as wiretap:
                    client = self._client(self._box)
                    client.work(self._piece())
                    return client, wiretap.last_payloads(client.port)
            except Exception as error:
                failure = error
                hang_up(client)
                time.sleep(0.2)

        client, payloads = until(served, lambda: f"the service to start: {failure!r}", PATIENCE)
        self._box.callback(hang_up, client)
        return client, payloads

    def start(self, pieces, client=None):
        """The client works back to back, until it has done `pieces`, is turned away, or loses one."""
        self._threads.append(threading.Thread(target=self._run, args=(pieces, client), daemon=True))
        self._threads[-1].start()

    def _run(self, pieces, client):
        count = 0
        while count < pieces and not self._has_ended:
            if not client or not client.is_open:
                hang_up(client)
                try:
                    client = self._client(self._box)
                except Exception:
                    return  # No work had been sent yet, so none is lost.
            piece = self._piece()
            try:
                client.work(piece)
            except Declined:
                break
            except Exception as error:
                self.errors.append(f"{piece.ticket}: {error!r}"[:200])
                break
            self.done.append(piece.ticket)
            count += 1
        hang_up(client)

    def _await_health(self, condition, what):
        def is_met():
            assert all(thread.is_alive() for thread in self._threads), f"a client ended early: {self.errors}"
            return condition()

        until(is_met, what, PATIENCE)

    def await_done(self, count):
        self._await_health(lambda: len(self.done) >= count, f"{count} pieces of work")

    def hold(self):
        self._is_holding = True

    def await_held(self):
        self._await_health(lambda: services.held_count(self._box) >= len(self._threads), "the slow work to begin")

    def release(self):
        self._is_holding = False
        services.release(self._box)

    def _abandon(self):
        self._has_ended = True
        self.release()

    def count(self):
        """Waits for the clients, which end by themselves once the service has gone."""
        until(lambda: not any(thread.is_alive() for thread in self._threads), "the clients to end", PATIENCE)
        runs = collections.Counter(journal(self._box, "executed"))
        return {"done": len(self.done), "lost": len(self.errors), "twice": sum(count > 1 for count in runs.values())}


def hang_up(client):
    """Saying goodbye to a service that has gone may fail, and that is not lost work."""
    if client:
        with contextlib.suppress(Exception):
            client.close()

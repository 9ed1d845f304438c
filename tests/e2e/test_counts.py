"""What is watched, against the counts that servers keep themselves."""
import contextlib
import itertools
import os
import random
import re
import signal
import socket
import subprocess

import pytest

from harness import services
from harness.clients import PORT, Client, answers, reset
from harness.patience import until
from harness.watchers import Top


def nginx_books(asker):
    open_now, _, _, begun, _, writing, _ = map(int, re.findall(rb"\d+", asker.send("/stub").body()))
    return open_now, writing, begun - writing


def go_books(asker):
    return tuple(map(int, asker.send("/books").body().split()))


def watch(box):
    return Top(box, "--cgroup", box.target.path)


@pytest.mark.every_kernel
@pytest.mark.parametrize("server, books", [(services.nginx, nginx_books), (services.go, go_books)], ids=["nginx", "go"])
def test_counts_at_rest_are_the_servers_own(box, server, books):
    services.start(box, server(box))
    idle, held, asker = [Client().get() for _ in range(7)], services.hold(box, 2), Client()
    top = watch(box)
    answered_before = books(asker)[2]

    def compare(expected):
        # Its count has the question among the requests in flight. By our sample that has been answered.
        until(lambda: books(asker)[:2] == expected, "the server to come to rest")
        open_now, active, answered = books(asker)
        top.sees(connections=open_now, requests=active - 1, idle=open_now - active + 1,
                 requests_total=answered + 1 - answered_before)

    compare((10, 3))
    idle += [Client().get().get() for _ in range(20)]
    held += services.hold(box, 5)
    for client in idle[::3]:
        client.socket.close()
    compare((26, 8))
    services.release(box)
    assert answers(held) == [b"done"] * 7
    compare((26, 1))


MISBEHAVIOURS = [
    lambda client: reset(client.send("/").socket),
    lambda client: reset(client.send("/large").socket),
    lambda client: (client.send("/large").socket.recv(9), reset(client.socket)),
    lambda client: (client.socket.sendall(b"GET /unfin"), reset(client.socket)),
    lambda client: (client.send("/").socket.shutdown(socket.SHUT_WR), client.body()),
    lambda client: (client.send("/large").socket.shutdown(socket.SHUT_WR), client.body()),
    lambda client: (client.socket.sendall(b"POST / HTTP/1.1\r\nContent-Length: 9\r\n"),
                    client.socket.shutdown(socket.SHUT_WR)),
    lambda client: client.send("/").send("/").send("/large"),
]


@pytest.mark.needs_speed("a million requests would take hours")
def test_counts_return_to_zero_after_a_million_requests_with_faults(box, nginx):
    services.write_large(box, 300_000)
    top, chance, answered, killed = watch(box), random.Random(6), 0, 0
    for round_number in itertools.takewhile(lambda _: answered < 1_000_000, range(500)):
        closing = ["-H", "Connection: close"] if round_number % 4 == 3 else []
        load = box.spawn(["wrk", "-t1", "-c64", "-d2s", *closing, f"http://127.0.0.1:{PORT}/"], box.outside,
                         stdout=subprocess.PIPE, text=True)
        for fault in range(200):
            with contextlib.suppress(OSError):
                client = Client()
                with client.socket:
                    chance.choice(MISBEHAVIOURS)(client)
            if fault == 100:
                os.kill(chance.choice([pid for pid in box.target.pids() if pid != nginx.pid]), signal.SIGKILL)
                killed += 1
        answered += int(re.search(r"(\d+) requests in", load.communicate()[0])[1])

    rest = top.sees(inflight=0, requests=0, connections=0, idle=0, unverified=0, incomplete=None, rate=0)
    assert killed and rest["requests_total"] >= answered >= 1_000_000
    assert max(line["connections"] for line in top.lines()) >= 64
    services.hold(box, 3)
    Client().get().socket.close()
    top.sees(requests=3, connections=3, requests_total=rest["requests_total"] + 1)

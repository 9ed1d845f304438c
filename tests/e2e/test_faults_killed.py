"""SIGKILL to the agent at random moments, under traffic that is checked byte for byte."""
import collections
import http.client
import random
import socket
import threading
import time

import pytest

from harness import bpf, http2, plans, services, wire
from harness.agent import Agent, drain, resume, status
from harness.clients import LOCAL, PORT, connect, is_refused
from harness.patience import IN_GUEST, PATIENCE, SEED, SOAKS, URGENTLY, soak_size, until

KILLS = soak_size(500) if SOAKS else 6 if IN_GUEST else 18
H2_ADDRESS = ("127.0.0.1", PORT + 1)
LARGE_BYTES, GET_LARGE = 30_000, b"\x82\x86\x04\x06/large\x01\x04test"
SLOWNESS = 10 if IN_GUEST else 1


class Downloaders:
    """A refusal is the gate's. Anything else but the right bytes is a fault."""

    def __init__(self, content):
        self.content, self.faults, self.done, self.is_over = content, [], collections.Counter(), False
        self.threads = [threading.Thread(target=self._repeat, args=(each,)) for each in (self._http1, self._http2) * 2]

    def __enter__(self):
        for thread in self.threads:
            thread.start()
        return self

    def __exit__(self, *_):
        self.is_over = True
        for thread in self.threads:
            thread.join()

    def _repeat(self, connection):
        while not self.is_over:
            try:
                connection()
            except ConnectionRefusedError:
                time.sleep(0.01 * SLOWNESS)
            except Exception as fault:
                self.faults.append(f"{connection.__name__}: {fault!r}")

    def _check(self, protocol, body):
        assert body == self.content, f"{len(body)} other bytes"
        self.done[protocol] += 1
        time.sleep(0.002 * SLOWNESS)

    def _http1(self):
        with connect() as link:
            while not self.is_over:
                link.sendall(b"GET /large HTTP/1.1\r\nHost: test\r\n\r\n")
                reply = http.client.HTTPResponse(link)
                reply.begin()
                self._check("HTTP/1", reply.read())
                if reply.will_close:
                    return

    def _http2(self):
        with connect(H2_ADDRESS) as link, link.makefile("rb") as frames:
            link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            link.sendall(http2.PREFACE + http2.frame(http2.SETTINGS) +
                         http2.frame(http2.WINDOW_UPDATE, payload=(1 << 30).to_bytes(4, "big")))
            for stream in range(1, 1000, 2):
                link.sendall(http2.frame(http2.HEADERS, http2.END_HEADERS | http2.END_STREAM, stream, GET_LARGE))
                body, must_leave, has_ended = b"", False, False
                while not has_ended:
                    head = frames.read(9)
                    kind, flags, payload = head[3], head[4], frames.read(int.from_bytes(head[:3], "big"))
                    if kind == http2.SETTINGS and not flags:
                        link.sendall(http2.frame(http2.SETTINGS, http2.ACK))
                    body += payload if kind == http2.DATA else b""
                    must_leave |= kind == http2.GOAWAY
                    has_ended = kind == http2.DATA and flags & http2.END_STREAM
                self._check("HTTP/2", body)
                if must_leave or self.is_over:
                    return

    def flow(self):
        before = self.done.copy()
        until(lambda: self.faults or len(self.done - before) == 2, "a download in each protocol")
        assert not self.faults


def ways_to_begin(box):
    """nginx ignores SIGURG, so a stop stays between its signal and its kill."""
    target = ["--cgroup", box.target.path, "--settle", "50ms"]
    harmless = ["--signal", "URG", "--kill-after", "infinity"]
    plans.write(box, services=[{"cgroup": box.target.path, "settle": "50ms", "signal": "URG", "kill-after": "infinity",
                                "prepare": ["sleep", "0.05"]}])
    stages = ["", "draining", "sent SIGURG"]
    return [*((["stop", *target, *harmless, *more], stage) for more in ([], ["--gate", "hold"]) for stage in stages),
            *((["plan", "run", "plan.yaml"], stage) for stage in stages),
            *(([verb, *target], stage) for verb in ("wait", "suspend") for stage in stages[:2])]


@pytest.mark.every_kernel
def test_service_is_never_left_gated_frozen_or_damaged(box):
    content = services.write_large(box, LARGE_BYTES)
    server = services.start(box, services.nginx(box, [PORT, f"{H2_ADDRESS[1]} http2"]))
    chance, ways = random.Random(SEED), ways_to_begin(box)
    with Downloaders(content) as traffic:
        for _ in range(KILLS):
            traffic.flow()
            command, stage = chance.choice(ways)
            agent = Agent(box, *command, through=URGENTLY).says(stage)
            time.sleep(chance.random() ** 2 * 0.25 * SLOWNESS)
            agent.process.kill()
            agent.process.wait(PATIENCE)
            until(agent.cgroup.is_empty, "what it had started to end")
            # A suspension that had been saved is meant to stay, and must be known.
            if command[0] == "suspend" and status(box)["state"] == "suspended":
                assert resume(box) == [box.target.name]
            assert not is_refused() and "frozen 0" in (box.target.path / "cgroup.events").read_text(), command
        traffic.flow()
        drain(box, "wait", "--gate", "refuse").exits(0)
    assert not traffic.faults and server.poll() is None

    plans.write(box, tasks=[])
    plans.plan(box, "run").exits(0)
    resume(box)
    left = [path.name for path in box.state_dir.rglob("*") if path.suffix not in (".plan", ".debug")]
    assert set(left) <= {"pins", "signalled"}
    until(lambda: not bpf.programs_on(box.target), "its programs to go")
    assert wire.sh(box, "tc filter show dev lo egress; tc qdisc show dev lo ingress") == ""


@pytest.mark.every_kernel
def test_agent_that_is_killed_as_it_kills_leaves_the_port_to_a_successor(box):
    chance = random.Random(SEED)
    for _ in range(KILLS // 6):
        server = services.start(box, services.go(box))
        stop = drain(box, "stop", "--now", "--signal", "URG", "--kill-after", "0").says("killing")
        time.sleep(chance.uniform(0, 0.02))
        stop.process.kill()
        stop.process.wait()
        assert server.wait(PATIENCE) == -9
    services.start(box, services.go(box), LOCAL)


@pytest.mark.every_kernel
def test_next_drain_of_any_target_clears_a_killed_agents_files(box):
    box.shell("echo; exec sleep 1d")
    killed = drain(box, "wait", "--min-wait", "1m")
    killed.process.kill()
    killed.process.wait()
    assert list(box.state_dir.iterdir())
    drain(box, "wait", target=box.outside).exits(0)
    assert not list(box.state_dir.iterdir())

"""WebSockets and server-sent events."""
import asyncio
import contextlib
import subprocess
import threading

import pytest
import websockets

from harness import services
from harness.agent import Agent, Sampler, drain
from harness.clients import PORT, Client
from harness.patience import PATIENCE
from harness.puppet import GET, Puppet

UPGRADED = b"HTTP/1.1 101 Switching Protocols\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n\r\n"
MESSAGE, PING, PONG = b"\x81\x04tick", b"\x89\x00", b"\x8a\x80mask"
# It counts from the launch, and must leave time for a slow start and then for a line of progress.
STREAMS_MS = 4000
STREAMS = f"{STREAMS_MS}ms"


@contextlib.contextmanager
def repeating(action):
    ended = threading.Event()

    def run():
        with contextlib.suppress(OSError):
            while not ended.wait(0.05):
                action()

    thread = threading.Thread(target=run)
    thread.start()
    try:
        yield
    finally:
        ended.set()
        thread.join()


def listed(report):
    return [(each["kind"], each["who"]) for each in report["cut"]]


def as_stream(client_socket):
    return "stream", f"127.0.0.1:{client_socket.getsockname()[1]} -> :{PORT}"


def test_websocket_holds_while_it_carries_data_and_heartbeats_are_none(box):
    puppet, sampler = Puppet(box), Sampler(box, "--streams", "infinity")
    line = puppet.connect().asks(GET).says(UPGRADED)
    with repeating(lambda: line.says(PING).asks(PONG)):
        sampler.sees(streams=1, inflight=0, unverified=0)
    line.says(MESSAGE)
    assert sampler.kinds() == ["stream"]


def test_websockets_from_before_hold_for_streams_and_are_then_cut_and_listed(box):
    puppet = Puppet(box)
    lively, quiet = (puppet.connect().asks(GET).says(UPGRADED) for _ in range(2))
    with repeating(lambda: (lively.says(MESSAGE), quiet.says(PING).asks(PONG))):
        report = drain(box, "stop", "--streams", STREAMS, settle="500ms").is_held_by(": 1 stream,").exits(0).json
    assert report["elapsed_ms"] >= STREAMS_MS and (report["outcome"], report["streams"]) == ("drained", 2)
    assert sorted(listed(report)) == sorted(as_stream(line.client) for line in (lively, quiet))


def test_real_websocket_is_served_until_it_is_cut(box):
    services.await_listener(box.spawn([services.PYTHON, "-c", f"""if True:
        import asyncio, websockets
        async def echo(socket):
            async for message in socket:
                await socket.send(message)
        async def main():
            async with websockets.serve(echo, "127.0.0.1", {PORT}, ping_interval=0.1):
                await asyncio.Future()
        asyncio.run(main())"""], stderr=subprocess.DEVNULL))

    async def chat():
        async with websockets.connect(f"ws://127.0.0.1:{PORT}") as socket:
            stop = await asyncio.to_thread(drain, box, "stop", "--streams", "1500ms", settle="500ms")
            with pytest.raises(websockets.ConnectionClosedError):
                for serial in map(str, range(PATIENCE * 20)):
                    await socket.send(serial)
                    assert await socket.recv() == serial
                    await asyncio.sleep(0.05)
            return stop.exits(0).json

    report = asyncio.run(chat())
    assert report["elapsed_ms"] >= 1500 and [each["kind"] for each in report["cut"]] == ["stream"]


def test_event_streams_from_before_and_after_are_listed_for_people_too(box):
    services.start(box, services.node(box))
    before, after = Client().send("/events"), Client()
    before.head().readline()
    stop = Agent(box, "stop", "--cgroup", box.target.path, "--streams", STREAMS, "--settle", "500ms").says("draining")
    after.send("/events").head().readline()
    stop.is_held_by("2 streams").exits(0)
    assert "cut:        2 streams" in stop.stdout
    assert all(as_stream(client.socket)[1] in stop.stdout for client in (before, after))


def test_stream_that_ends_in_time_is_not_listed(box):
    line = Puppet(box).connect().asks(GET)
    stop = drain(box, "stop", "--no-announce")
    line.says(b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nTransfer-Encoding: chunked\r\n\r\n")
    with repeating(lambda: line.says(b"9\r\ndata: 1\n\n\r\n")):
        stop.is_held_by("1 stream")
    line.says(b"0\r\n\r\n")
    assert stop.exits(0).json["cut"] == []


def test_protocol_stream_bounds_a_client_that_never_expects_a_reply(box):
    line = Puppet(box).connect().asks(b"<13>a log line\n")
    with repeating(lambda: line.asks(b"<13>another\n")):
        drain(box, "wait", "--streams", "0", "--timeout", "500ms").exits(4)
        stop = drain(box, "stop", "--protocol", f"{PORT}=stream", "--streams", STREAMS).is_held_by("1 stream")
        assert listed(stop.exits(0).json) == [as_stream(line.client)]

"""Real Mosquitto and NATS, as the service and as its broker. tests/unit has the grammars."""
import itertools
import select
import socket
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from paho.mqtt import client as paho

from harness import services
from harness.agent import drain, held_drain
from harness.clients import LOCAL, PORT
from harness.patience import PATIENCE, until

pytestmark = pytest.mark.host_only

MOSQUITTO, NATS = ["mosquitto", "--port", str(PORT)], ["nats-server", "--port", str(PORT)]
PUBLISHERS = 3

# With this, any guess at a request would hold the drain to its timeout.
NO_GUESS_LAPSES = "--presume-busy", "infinity", "--timeout", "15s"


def start(box, command, cgroup=None):
    services.await_listener(box.spawn(command, cgroup, stderr=subprocess.DEVNULL))


class Mqtt:
    def __init__(self, box, topic=None):
        self.client, self.received, self.acknowledged = paho.Client(), [], set()
        self.client.on_message = lambda _, __, message: self.received.append(message.payload.decode())
        self.client.on_publish = self.client.on_subscribe = lambda _, __, mid, *more: self.acknowledged.add(mid)
        self.client.connect(*LOCAL)
        box.callback(self.client.socket().close)
        if topic:
            _, mid = self.client.subscribe(topic, qos=1)
            assert self.runs_until(lambda: mid in self.acknowledged)

    def runs_until(self, condition):
        """False if the connection ends first."""
        while not condition() or self.client.want_write():
            if self.client.loop(0.1):
                return condition()
        return True

    def publish(self, text, qos=1):
        mid = self.client.publish("news", text, qos).mid
        return self.runs_until(lambda: mid in self.acknowledged)


class Nats:
    def __init__(self, box):
        self.socket = box.enter_context(socket.create_connection(LOCAL, PATIENCE))
        self.lines = box.enter_context(self.socket.makefile("rb"))
        self.lines.readline()
        self.socket.sendall(b'CONNECT {"verbose":false}\r\n')
        self.flush()

    def flush(self, operations=b""):
        self.socket.sendall(operations + b"PING\r\n")
        self.receive(b"PONG")

    def receive(self, verb):
        while not (line := self.lines.readline()).startswith(verb):
            assert line, "the connection has ended"
            if line == b"PING\r\n":
                self.socket.sendall(b"PONG\r\n")


def test_subscriber_whose_last_word_was_an_acknowledgement_before_the_attach_holds_nothing(box):
    start(box, MOSQUITTO)
    subscriber = Mqtt(box, "news")
    assert Mqtt(box).publish("hello")
    assert subscriber.runs_until(lambda: subscriber.received)
    report = drain(box, "stop", *NO_GUESS_LAPSES).exits(0).json
    assert (report["timed_out"], report["lost"]) == (False, 0)


def publish_until_let_go(publisher, qos, tickets, accepted):
    for ticket in map(str, tickets):
        if not publisher.publish(ticket, qos):
            return
        accepted.append(ticket)
        time.sleep(0.02)


def test_publishers_are_let_go_and_the_subscriber_gets_exactly_what_was_accepted(box):
    start(box, MOSQUITTO)
    subscriber, tickets, accepted = Mqtt(box, "news"), itertools.count(), []
    with ThreadPoolExecutor(PUBLISHERS + 1) as pool:
        try:
            clients = [pool.submit(subscriber.runs_until, lambda: False)]
            clients += [pool.submit(publish_until_let_go, Mqtt(box), 1 + serial % 2, tickets, accepted)
                        for serial in range(PUBLISHERS)]
            until(lambda: len(accepted) >= 5 * PUBLISHERS, "a steady load")
            report = drain(box, "stop", settle=None).exits(0).json
        finally:
            (box.target.path / "cgroup.kill").write_text("1")
    assert [client.exception() for client in clients] == [None] * len(clients)
    assert (report["timed_out"], report["cut"]) == (False, [])
    assert sorted(subscriber.received) == sorted(accepted)


def test_publisher_that_gets_no_acknowledgements_loses_nothing_that_it_sent_before_it_was_told(box):
    start(box, NATS)
    subscriber, publisher = Nats(box), Nats(box)
    subscriber.flush(b"SUB news 1\r\n")

    def publish_until_closed():
        for count in itertools.count():
            if select.select([publisher.socket], [], [], 0.005)[0] and not publisher.socket.recv(999):
                return count
            publisher.socket.sendall(b"PUB news 0\r\n\r\n")

    with ThreadPoolExecutor(1) as pool:
        sent = pool.submit(publish_until_closed)
        try:
            assert drain(box, "stop", settle="500ms").exits(0).json["timed_out"] is False
        finally:
            (box.target.path / "cgroup.kill").write_text("1")
    assert subscriber.lines.read().count(b"MSG news") == sent.result() > 0


def test_request_holds_the_server_until_its_response_and_pings_do_not(box):
    start(box, NATS)
    requester, responder = Nats(box), Nats(box)
    responder.flush(b"SUB help 1\r\n")
    requester.flush(b"SUB _INBOX.a.* 1\r\n")
    with held_drain(box, "stop", *NO_GUESS_LAPSES) as stop:
        stop.await_parsers()
        requester.socket.sendall(b"PUB help _INBOX.a.1 2\r\nhi\r\n")
        responder.receive(b"MSG")
    for _ in range(3):
        stop.is_held_by("2 unverified")
    responder.socket.sendall(b"PUB _INBOX.a.1 2\r\nok\r\n")
    requester.receive(b"MSG")
    assert stop.exits(0).json["timed_out"] is False


def test_service_that_subscribes_is_busy_until_it_has_acknowledged(box):
    start(box, MOSQUITTO, box.outside)
    services.start_python(box, f"""if True:
        import site; site.main()
        import os, threading
        from paho.mqtt.client import Client

        def work(*_):
            open("begun", "w").close()
            while not os.path.exists("release"):
                threading.Event().wait(0.05)

        client = Client()
        client.on_message, client.on_subscribe = work, lambda *_: print(flush=True)
        client.connect(*{LOCAL})
        client.subscribe("news", qos=1)
        client.loop_forever()
        """)
    with held_drain(box, "stop", *NO_GUESS_LAPSES) as stop:
        stop.await_parsers()
        assert Mqtt(box).publish("job")
        until((box.dir / "begun").exists, "the job to begin")
    for _ in range(2):
        stop.is_held_by("has a message open with")
    services.release(box)
    assert stop.exits(0).json["timed_out"] is False

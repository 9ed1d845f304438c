"""Clients of brokers."""
import pika

from conformance import tls
from conformance.clients.helper import Helper
from conformance.workload import Client, Declined
from harness.clients import LOCAL


class Nats(Helper):
    """A request is delivered, its subscriber works on it, and the reply is delivered."""

    protocol = "NATS"
    program = "nats_client"

    def work(self, piece):
        echo = self.ask(piece.ticket)
        if echo == "closed":
            raise Declined  # NATS acknowledges nothing, so the missing delivery is all that its client knows.
        assert echo == piece.ticket
        piece.pause()
        assert self.ask("reply") == "reply"


class Mqtt(Client):
    """Works as the NATS client does, with QoS 1. So the client's last word is an acknowledgement."""

    protocol = "MQTT"

    def __init__(self, box):
        from paho.mqtt import client
        self.connection, self.inbox, self.topic = client.Client(), [], f"client/{id(self)}"
        self.connection.on_message = lambda _, __, message: self.inbox.append(message.payload.decode())
        self.connection.on_subscribe = lambda *_: self.inbox.append("subscribed")
        self.acknowledged = set()
        self.connection.on_publish = lambda _, __, mid: self.acknowledged.add(mid)
        if tls.is_on(box):
            self.connection.tls_set_context(tls.context(box))
        self.connection.connect(*LOCAL)
        self.connection.subscribe(self.topic, qos=1)
        self.receive("subscribed")

    def receive(self, text):
        while not self.inbox or self.connection.want_write():
            if self.connection.loop():
                raise ConnectionError("the connection has ended")
        assert self.inbox.pop() == text

    def work(self, piece):
        opening = self.connection.publish(self.topic, piece.ticket, qos=1)
        try:
            self.receive(piece.ticket)
        except ConnectionError as error:
            if opening.mid in self.acknowledged or piece.ticket in self.inbox:
                raise
            raise Declined from error  # With no PUBACK, the message is still its publisher's.
        piece.pause()
        self.connection.publish(self.topic, "reply", qos=1)
        self.receive("reply")

    def close(self):
        self.connection.disconnect()


class Amqp(Client):
    """Publishes in a transaction. That has no reply until the commit, so tx.select opens each piece, as a BEGIN."""

    protocol = "AMQP"

    def __init__(self, box):
        ssl = pika.SSLOptions(tls.context(box), LOCAL[0]) if tls.is_on(box) else None
        self.connection = pika.BlockingConnection(pika.ConnectionParameters(*LOCAL, ssl_options=ssl))
        self.channel = self.connection.channel()
        self.channel.queue_declare("work", durable=True)

    def work(self, piece):
        try:
            self.channel.tx_select()
        except pika.exceptions.AMQPConnectionError as error:
            raise Declined from error
        self.channel.basic_publish("", "work", piece.ticket)
        piece.pause()
        self.channel.tx_commit()

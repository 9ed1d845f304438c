"""Clients of mail servers."""
import smtplib

from conformance import tls
from conformance.workload import PATIENCE, Client, Declined
from harness.clients import LOCAL


class Smtp(Client):
    """Pauses between the envelope and the message."""

    protocol = "SMTP"

    def __init__(self, box):
        self.connection = smtplib.SMTP(*LOCAL, local_hostname="client.test", timeout=PATIENCE)
        if tls.is_on(box):
            self.connection.starttls(context=tls.context(box))
        self.connection.ehlo()

    def work(self, piece):
        try:
            code, _ = self.connection.mail("from@client.test")
        except smtplib.SMTPServerDisconnected as error:
            raise Declined from error  # An idle connection was closed, and the mail stays in its sender's queue.
        assert code == 250
        assert self.connection.rcpt("to@server.test")[0] == 250
        piece.pause()
        assert self.connection.data(f"Subject: {piece.ticket}\r\n\r\nHello.\r\n")[0] == 250

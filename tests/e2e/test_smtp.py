"""A real mail server, and smtplib as its client. tests/unit has the grammar."""
import smtplib

import pytest

from harness.agent import held_drain
from harness.clients import LOCAL
from harness.patience import PATIENCE
from harness.services import PYTHON, await_listener, endpoint

pytestmark = pytest.mark.host_only


def test_mail_holds_through_a_pause_and_its_sender_is_let_go_before_the_next(box):
    await_listener(box.spawn([PYTHON, "-m", "aiosmtpd", "--nosetuid", "--listen", endpoint(LOCAL),
                              "--class", "aiosmtpd.handlers.Mailbox", "mail"]))
    client = smtplib.SMTP(*LOCAL, local_hostname="client.test", timeout=PATIENCE)
    box.callback(client.close)
    client.ehlo()
    client.mail("from@client.test")
    with held_drain(box, "stop", "--presume-busy", "1s") as stop:
        stop.await_parsers()
        client.rcpt("to@server.test")
    for _ in range(2):
        stop.is_held_by("1 transaction")
    assert client.data("Subject: the last\r\n\r\nHello.\r\n")[0] == 250
    with pytest.raises(smtplib.SMTPServerDisconnected):
        client.mail("from@client.test")
    report = stop.exits(0).json
    assert (report["timed_out"], report["cut"]) == (False, [])
    assert len(list((box.dir / "mail/new").iterdir())) == 1

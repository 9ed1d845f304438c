"""A real vsftpd, and ftplib as its client. tests/unit has the grammar."""
import ftplib
import shutil
import socket
import subprocess

import pytest

from harness.agent import held_drain
from harness.clients import LOCAL, PORT, is_refused
from harness.patience import PATIENCE, until

pytestmark = pytest.mark.host_only


def start_vsftpd(box):
    uploads = box.dir / "files/uploads"
    uploads.mkdir(parents=True)
    shutil.chown(uploads, "ftp")
    (box.dir / "empty").mkdir()
    settings = dict(listen="YES", listen_port=PORT, secure_chroot_dir=box.dir / "empty", anon_root=uploads.parent,
                    anonymous_enable="YES", write_enable="YES", anon_upload_enable="YES")
    (box.dir / "config").write_text("".join(f"{key}={value}\n" for key, value in settings.items()))
    box.spawn(["vsftpd", box.dir / "config"])
    # A connection that only probes the port would leave an orphan, whose exit looks like the service's.
    until(lambda: subprocess.check_output(["ss", "-Hltn"]), "vsftpd to listen")
    return uploads


@pytest.mark.parametrize("is_older_than_the_drain", [False, True])
def test_transfer_gets_its_data_connection_through_the_gate_and_is_waited_for(box, is_older_than_the_drain):
    uploads = start_vsftpd(box)
    client = ftplib.FTP(timeout=PATIENCE)
    box.callback(client.close)
    client.connect(*LOCAL)
    client.login()
    port = client.makepasv() if is_older_than_the_drain else None
    with held_drain(box, "stop", "--presume-busy", "1s") as stop:
        stop.await_parsers()
        port = port or client.makepasv()
        stop.is_held_by("busy")
        assert is_refused(LOCAL)
        data = socket.create_connection(port, PATIENCE)
        assert client.sendcmd("STOR uploads/fruit").startswith("150")
    with data:
        stop.is_held_by("1 transaction")
        data.sendall(b"apple")
    client.voidresp()
    report = stop.exits(0).json
    assert (report["timed_out"], report["certain"], report["lost"]) == (False, True, 0)
    assert (uploads / "fruit").read_bytes() == b"apple"

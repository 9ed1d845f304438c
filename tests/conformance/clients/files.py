"""Clients that upload a file, which must then be whole in the directory `uploads`."""
import ftplib
import socket
import subprocess

from conformance import tls
from conformance.workload import PATIENCE, Client, Declined
from harness.clients import LOCAL
from harness.services import endpoint

BLOCK = bytes(range(256)) * 32


def send_steadily(piece, send):
    """The last block goes out after the piece's time, so a file that was cut short is never whole."""
    blocks = 1
    for _ in piece.ticks():
        send(BLOCK)
        blocks += 1
    send(BLOCK)
    return BLOCK * blocks


def upload_of(piece):
    return piece.box.dir / "files/uploads" / piece.ticket


class Sftp(Client):
    protocol = "SSH"

    def __init__(self, box):
        import paramiko
        self.connection = paramiko.Transport(LOCAL)
        self.connection.connect(username="root", pkey=paramiko.Ed25519Key(filename=box.dir / "client_key"))
        self.sftp = self.connection.open_sftp_client()

    def work(self, piece):
        with self.sftp.open(str(upload_of(piece)), "wb", bufsize=0) as file:
            content = send_steadily(piece, file.write)
        assert upload_of(piece).read_bytes() == content


class Ftp(Client):
    protocol = "FTP"

    def __init__(self, box):
        self.context = tls.context(box)
        self.connection = (ftplib.FTP_TLS(context=self.context, timeout=PATIENCE) if self.context else
                           ftplib.FTP(timeout=PATIENCE))
        self.connection.connect(*LOCAL)
        self.connection.login()
        if self.context:
            self.connection.prot_p()
        self.connection.voidcmd("TYPE I")

    def send(self, piece, data):
        if not self.context:
            return send_steadily(piece, data.sendall)
        # vsftpd insists that the data connection resumes the control connection's session.
        with self.context.wrap_socket(data, server_hostname=LOCAL[0], session=self.connection.sock.session) as secured:
            content = send_steadily(piece, secured.sendall)
            secured.unwrap().close()
        return content

    def work(self, piece):
        try:
            port = self.connection.makepasv()
        except (EOFError, ConnectionError) as error:
            raise Declined from error  # An idle connection was closed, and the server has taken nothing.
        with socket.create_connection(port, PATIENCE) as data:
            assert self.connection.sendcmd(f"STOR uploads/{piece.ticket}").startswith("1")
            content = self.send(piece, data)
        self.connection.voidresp()
        assert upload_of(piece).read_bytes() == content


class Rsync(Client):
    """One run of rsync for each file. It connects, and then waits to be told which file to send."""

    protocol = "rsync"

    def __init__(self, box):
        command = ["rsync", "--outbuf=line", "--files-from=-", ".", f"rsync://{endpoint(LOCAL)}/uploads"]
        self.process = box.spawn(command, box.outside, text=True,
                                 stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        greeting = self.process.stdout.readline()
        assert greeting == "welcome\n", greeting

    def work(self, piece):
        self.is_open = False
        (piece.box.dir / piece.ticket).write_bytes(BLOCK)
        piece.pause()
        output, _ = self.process.communicate(piece.ticket + "\n", PATIENCE)
        assert self.process.returncode == 0, output
        assert upload_of(piece).read_bytes() == BLOCK

    def close(self):
        self.process.kill()

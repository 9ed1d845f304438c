"""Programs that ebbtide was not designed for. They show whether its rules hold beyond the software that shaped them."""
import subprocess

from conformance import tls
from conformance.clients import beanstalk, django_jobs, mail, names, stores
from conformance.program import APPS, as_nobody, directory_for_nobody, program, write
from conformance.programs.messages import start_redis
from conformance.programs.stores import POSTGRES, postgresql
from harness.clients import LOCAL, PORT
from harness.patience import until
from harness.services import PYTHON, UPSTREAM


@program("pgpool", stores.Postgres)
def pgpool(box):
    box.spawn(postgresql(box, UPSTREAM[1]), box.outside, stderr=subprocess.DEVNULL)
    # Pgpool gives up for good on a server that turns it away.
    probe = [f"{POSTGRES}/pg_isready", "-q", "-h", UPSTREAM[0], "-p", str(UPSTREAM[1]), "-U", "nobody"]
    until(lambda: subprocess.run(probe).returncode == 0, "PostgreSQL to take logins")
    home = directory_for_nobody(box, "pgpool")
    ssl = tls.config(box, """
        ssl = on
        ssl_cert = '{certificate}'
        ssl_key = '{key}'""")
    config = write(box, "pgpool/pgpool.conf", f"""
        listen_addresses = '{LOCAL[0]}'
        port = {PORT}
        backend_hostname0 = '{UPSTREAM[0]}'
        backend_port0 = {UPSTREAM[1]}
        socket_dir = '{home}'
        pcp_socket_dir = '{home}'
        logdir = '{home}'
        pid_file_name = '{home}/pid'
        {ssl}""")
    # If it is killed, its shared memory goes with the namespace.
    return ["unshare", "--ipc", *as_nobody("pgpool", "-n", "-f", config, "-F", write(box, "pgpool/pcp.conf", ""))]


@program("django-q", django_jobs.DjangoQ)
def django_q(box):
    django = [*start_redis(box), f"PYTHONPATH={APPS}", "DJANGO_SETTINGS_MODULE=django_q_jobs", PYTHON, "-m", "django"]
    assert box.spawn([*django, "migrate", "--verbosity", "0"], box.outside).wait() == 0
    return [*django, "qcluster"]


class LimitedSmtp(mail.Smtp):
    """OpenSMTPD takes 100 mails on a connection, so the next one needs another."""

    sent = 0

    def work(self, piece):
        super().work(piece)
        self.sent += 1
        self.is_open = self.sent < 100


@program("opensmtpd", LimitedSmtp, no_tls="Debian 12 builds version 6.8 with OpenSSL 3, where every handshake fails.")
def opensmtpd(box):
    config = write(box, "smtpd.conf", f"""
        listen on {LOCAL[0]} port {PORT}
        table everyone {{ "@" = "nobody" }}
        action "keep" maildir "{directory_for_nobody(box, "mail")}" virtual <everyone>
        match for domain "server.test" action "keep" """)
    # The paths of its socket and its queue are compiled in, so it gets a /run and a /var/spool of its own.
    return ["unshare", "--mount", "sh", "-c",
            "mount -t tmpfs -o mode=755 tmpfs /run && mount -t tmpfs -o mode=755 tmpfs /var/spool && "
            f"exec /usr/sbin/smtpd -d -f {config}"]


@program("unbound", names.Dns)
def unbound(box):
    """By default it drops an answer that took over 1.9 s, so slow work would be lost with no stop at all."""
    names.start_name_server(box)
    ssl = tls.config(box, f"""
        tls-port: {PORT}
        tls-service-pem: "{{certificate}}"
        tls-service-key: "{{key}}" """)
    return ["unbound", "-d", "-d", "-p", "-c", write(box, "unbound.conf", f"""
        server:
        interface: {LOCAL[0]}@{PORT}
        directory: "{box.dir}"
        do-not-query-localhost: no
        discard-timeout: 0
        {ssl}
        forward-zone:
        name: "."
        forward-addr: {UPSTREAM[0]}@{UPSTREAM[1]}""")]


@program("beanstalkd", beanstalk.Beanstalk, no_tls="It has no TLS.")
def beanstalkd(box):
    return ["beanstalkd", "-l", LOCAL[0], "-p", str(PORT)]

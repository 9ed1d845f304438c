"""Real schedulers, and servers that only have to be idle."""
import os
import shutil
import subprocess

from harness import brokers, services
from harness.agent import BUILD
from harness.patience import until
from harness.services import await_listener

POSTGRES = "/usr/lib/postgresql/15/bin"


def start_java_scheduler(box, delay_seconds):
    process = box.spawn(["java", "-cp", BUILD / "tests/apps", "Scheduler", str(delay_seconds)], stdout=subprocess.PIPE)
    assert process.stdout.readline(), "the scheduler ended early"


def start_cron(box, line):
    """In a mount namespace where that is the only job, and the machine's own are out of sight."""
    (box.dir / "crontab").write_text(f"{line}\n")
    process = box.spawn(["unshare", "--mount", "sh", "-ec", """
        for directory in /run /etc/cron.d /var/spool/cron; do mount -t tmpfs -o mode=755 tmpfs $directory; done
        mkdir -m 1730 /var/spool/cron/crontabs
        mount --bind crontab /etc/crontab
        exec cron -f"""])
    until(lambda: os.path.exists(f"/proc/{process.pid}/root/run/crond.reboot"), "cron to start")


def start_postgresql(box):
    as_postgres = ["setpriv", "--reuid", "postgres", "--regid", "postgres", "--clear-groups"]
    box.dir.chmod(0o711)
    data = box.dir / "data"
    data.mkdir()
    shutil.chown(data, "postgres")
    assert box.spawn([*as_postgres, f"{POSTGRES}/initdb", "--no-sync", "-A", "trust", data],
                     stdout=subprocess.DEVNULL).wait() == 0
    await_listener(box.spawn([*as_postgres, f"{POSTGRES}/postgres", "-D", data, "-k", data, "-h", "127.0.0.1"],
                             stderr=subprocess.DEVNULL), ("127.0.0.1", 5432))


def serving(server):
    return lambda box: services.start(box, server(box))


IDLERS = {
    "nginx": serving(services.nginx),
    "gunicorn": serving(services.gunicorn),
    "Node": serving(services.node),
    "Go": serving(services.go),
    "Java": serving(services.java),
    "Redis": lambda box: await_listener(box.spawn(brokers.redis_server(box)), brokers.REDIS),
    "PostgreSQL": start_postgresql,
    "Java scheduler": lambda box: start_java_scheduler(box, 3600),
    "cron": lambda box: start_cron(box, "0 0 31 2 * root true"),
}

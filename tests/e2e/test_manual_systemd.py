"""docs/systemd.md as printed, from the installed package, under a real systemd."""
import shutil
import subprocess
from pathlib import Path

import pytest

from harness import services
from harness.clients import PORT, is_refused
from harness.load import Posters
from harness.manual import Reader
from harness.patience import until

pytestmark = pytest.mark.systemd_only

DRAINED = ": drained after"
UNIT = "shop.service"
UNITS = Path("/run/systemd/system")
JOURNAL = ("systemd-journald.socket", "systemd-journald.service")


def run(*command):
    return subprocess.run(command, check=True, text=True, stdout=subprocess.PIPE).stdout.strip()


def show(name):
    return run("systemctl", "show", "--value", f"--property={name}", UNIT)


@pytest.fixture
def unit(box):
    """The guest's systemd has no journal and does not search /etc, so this gives it both."""
    box.dir.chmod(0o777)
    run("mount", "--mkdir", "--bind", UNITS, "/etc/systemd/system")
    box.callback(run, "umount", "/etc/systemd/system")
    Path("/etc/machine-id").write_text(run("systemd-id128", "new") + "\n")
    for name in JOURNAL:
        shutil.copy(f"/lib/systemd/system/{name}", UNITS)
    server = shutil.copy(services.go(box)[0], box.dir)
    (UNITS / UNIT).write_text("\n".join([
        "[Service]", f"ExecStart={server} 127.0.0.1:{PORT}", f"WorkingDirectory={box.dir}", "User=nobody",
        "Restart=always", f"NetworkNamespacePath={box.netns.path}", "StandardOutput=journal"]))
    run("systemctl", "daemon-reload")
    run("systemctl", "start", *JOURNAL)
    run("systemctl", "start", UNIT)
    yield
    run("systemctl", "stop", UNIT, *JOURNAL)
    for path in UNITS.iterdir():
        shutil.rmtree(path) if path.is_dir() else path.unlink()


def test_guide_restarts_and_stops_a_unit_with_no_failed_request(unit):
    with Reader(env={"UNIT": UNIT}) as reader:
        for command in reader.commands("docs/systemd.md"):
            if "systemctl restart" in command.text or "ebbtide stop" in command.text:
                until(lambda: not is_refused(), "the unit to listen")
                old, posters = show("MainPID"), Posters(4, work_ms=1000)
                reader.run(command)
                assert not posters.stop().failed and show("MainPID") != old and show("Result") == "success"
            else:
                reader.run(command)

    transcript = reader.transcript
    assert "ebbtide stop --self" in transcript.of("systemctl cat").output.splitlines()[-1]
    assert DRAINED in transcript.of("journalctl").output and DRAINED in transcript.of("ebbtide stop").output
    assert (show("ActiveState"), show("NRestarts"), show("ExecStop")) == ("active", "0", "")

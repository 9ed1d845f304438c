"""A lockdown lasts until the next boot, so this file is named to run last."""
import subprocess
from pathlib import Path

import pytest

from harness import tls_servers
from harness.agent import Agent, open_ended_drain
from harness.clients import Client
from harness.tls_checkers import Checkers
from harness.tls_clients import HTTP1, HTTP2


def lock_down(level):
    """In a mount namespace of its own: ebbtide has to find out with no securityfs, as in a container."""
    subprocess.run(["unshare", "--mount", "sh", "-c", "mount -t securityfs none /sys/kernel/security && "
                    f"echo {level} >/sys/kernel/security/lockdown"], check=True)


@pytest.mark.guest_only
def test_under_lockdown_a_tracer_edits_inside_tls_unless_yama_forbids_that(box):
    scope = Path("/proc/sys/kernel/yama/ptrace_scope")
    scope.write_text("2")
    lock_down("integrity")
    tls_servers.start_canned(box, "seccomp")
    with Checkers(HTTP1, "/0") as first, Checkers(HTTP2, "/0") as second:
        drain = open_ended_drain(box, "--tls", "announce")
        first.are_told()
        second.are_told()
        drain.interrupt()
    scope.write_text("3")
    with Checkers(HTTP1, "/0") as clients:
        drain = open_ended_drain(box, "--tls", "announce").says("Yama forbids ptrace")
        clients.flow()
        drain.interrupt()
    assert not clients.told_at


@pytest.mark.guest_only
def test_lockdown_is_named_as_the_cause(box, nginx):
    lock_down("confidentiality")
    problems = {check["name"]: check["problem"] for check in Agent(box, "doctor", "--json").exits(1).json["checks"]}
    stop = Agent(box, "stop", "--cgroup", box.target.path).exits(1)
    for text in (stop.stderr, problems["programs"], problems["tcp-gate"], problems["unix-gate"]):
        assert "lockdown=confidentiality" in text and "6.1" not in text
    Client().get()

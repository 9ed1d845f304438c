"""--tls announce against real servers: their clients are told to leave, and none has a request fail."""
import subprocess

import pytest

from harness import bpf, services, tls_clients, tls_servers
from harness.agent import BUILD, open_ended_drain
from harness.patience import IS_EMULATED, PATIENCE, URGENTLY, until
from harness.tls_checkers import Checkers
from harness.tls_clients import HTTP1, HTTP2, TLS12, TLS13, Load
from harness.tls_probes import DEBUG

GRPC = ("127.0.0.1", 8440)
WORK_MS = 8000 if IS_EMULATED else 40


@pytest.mark.every_kernel
@pytest.mark.never_sampled
def test_keep_alive_clients_of_each_server_leave_by_themselves(box):
    """The gate stays closed and no signal is sent, so a client ends well only if it is told and then refused."""
    _, addresses = tls_servers.start_five(box)
    services.await_listener(box.spawn([BUILD / "tests/apps/grpc/server", services.endpoint(GRPC), "tls"]), GRPC)
    caller = box.spawn([services.PYTHON, services.APPS / "grpc_caller.py", services.endpoint(GRPC),
                        str(WORK_MS / 2000)], box.outside, text=True, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    answered = {caller.stdout.readline().strip()}
    cases = [*((*server, TLS13) for server in addresses), ("nginx", HTTP1, TLS12)]
    # The tracer makes no copy of a record, which Go's TLS 1.2 would need.
    if bpf.may_write_to_processes():
        cases.append(("go_stripped", HTTP2, TLS12))
    loads = {(name, protocol, version): Load(box, protocol, 2, WORK_MS, 3000, addresses[name, protocol], version, seed)
             for seed, (name, protocol, version) in enumerate(cases)}

    open_ended_drain(box, "--tls", "announce", "--gate", "refuse", through=URGENTLY)
    for case, load in loads.items():
        until(lambda: load.process.poll() is not None, f"the clients of {case} to leave")
        outcome = load.ended()
        assert (outcome.errors, outcome.failed, outcome.refused) == ([], set(), 2), case
        answered |= outcome.answered
    assert not caller.wait(PATIENCE) and "Connection refused" in caller.stderr.read()
    assert tls_clients.executed(box) == answered | set(caller.stdout.read().split())


def test_nothing_is_edited_unless_that_is_asked_for(box):
    tls_servers.start_canned(box)
    with Checkers(HTTP1, "/0", count=4) as clients:
        wait = open_ended_drain(box, env=DEBUG).says("that read TLS").is_held_by("").is_held_by("").interrupt()
    assert "--tls announce is not in force" in wait.json["unannounced"]
    assert "that edit TLS" not in wait.stderr and not clients.told_at

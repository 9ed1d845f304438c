"""A drain inside `serve` waits for no loading and for no other service, and does those no harm."""
import re
import signal
import time

from harness import bpf, services
from harness.agent import drain, open_ended_drain, resume, status
from harness.clients import PORT, Client, is_refused
from harness.patience import halt, until
from harness.pods import Node
from harness.puppet import Puppet
from harness.watchers import Exporter, series

NEIGHBOUR = ("127.0.0.1", PORT + 1)


def serve_both(box):
    services.start(box, services.go(box))
    services.start(box, services.go(box, NEIGHBOUR), NEIGHBOUR, box.outside)
    return Exporter(box, "--cgroup", box.target.path, "--cgroup", box.outside.path).agent


def lookup_programs(agent):
    """The ids of the sk_lookup programs that it has loaded, attached or not."""
    return {int(re.search(r"prog_id:\s*(\d+)", info)[1]) for info in bpf.descriptions(agent.process.pid)
            if re.search(rf"prog_type:\s*{bpf.SK_LOOKUP}$", info, re.M)}


def pinned_program(box, cgroup):
    pin, = (box.state_dir / "pins" / str(cgroup.path.stat().st_ino)).glob("tcp-*")
    return bpf.bpftool("link", "show", "pinned", pin)["prog_id"]


def test_each_gate_was_loaded_before_it_was_asked_for_and_is_its_targets_alone(box):
    agent = serve_both(box)
    for cgroup in (box.target, box.outside):
        loaded, = until(lambda: lookup_programs(agent), "a gate to be loaded")
        assert not is_refused(NEIGHBOUR)
        drain(box, "suspend", target=cgroup).exits(0)
        assert pinned_program(box, cgroup) == loaded
    assert is_refused() and is_refused(NEIGHBOUR)
    assert resume(box) and not is_refused() and is_refused(NEIGHBOUR)


def test_neighbour_is_still_followed_while_only_the_drained_service_is_sampled(box):
    serve_both(box)
    old = Client(NEIGHBOUR).get()
    answered = Exporter.samples()[series("requests_total", box.outside)]
    open_ended_drain(box).says("still waiting")
    old.get()
    Client(NEIGHBOUR).get()
    Exporter.sees({series("requests_total", box.outside): answered + 2})


def test_queued_request_goes_with_a_listener_that_has_changed_hands(box):
    box.shell("echo; exec sleep 1d")
    giver = Puppet(box, cgroup=box.outside).process
    box.shell("echo; exec sleep 1d", box.outside)
    Exporter(box, "--cgroup", box.target.path, "--cgroup", box.outside.path).text()
    halt(giver)
    with Client().send("/").socket:
        box.target.adopt(giver.pid)
        assert status(box)["requests"] == 1


def test_time_of_a_hook_runs_from_when_it_came_to_a_busy_agent(box):
    node = Node(box).give_addresses()
    pod = node.pod()
    agent = node.serve()
    pod.served()
    agent.process.send_signal(signal.SIGSTOP)
    began = time.monotonic()
    hook = pod.hook()
    time.sleep(1)
    agent.process.send_signal(signal.SIGCONT)
    assert 950 <= hook.report()["elapsed_ms"] <= (time.monotonic() - began) * 1e3

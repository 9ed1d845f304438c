"""--no-follow: nothing on the packet path, and what samples alone can tell."""
import re

import pytest

from harness import bpf, services
from harness.agent import Agent, drain, status
from harness.clients import Client, answers
from harness.patience import until
from harness.puppet import Puppet
from harness.watchers import Exporter, Top, series

# The kernel's numbers for the types of the iterators, and of the tracepoint for writes, which top never attaches.
SCAN_PROGRAM_TYPES = {"26", "17"}


def attachments(agent):
    """The kinds of its BPF links, but for iterators, which run only when they are read."""
    return {kind for info in bpf.descriptions(agent.process.pid)
            for kind in re.findall(r"^link_type:\s*(\S+)", info, re.M)} - {"iter"}


def packet_programs(cgroup):
    return [each for each in bpf.programs_on(cgroup) if each["attach_type"].endswith("gress")]


def test_top_counts_slow_requests_and_loads_no_packet_program(box, server_command):
    services.start(box, server_command)
    top = Top(box, "--no-follow", "--cgroup", box.target.path)
    kept = Client().get()
    top.sees(requests=0, connections=1, idle=1, unverified=1, rate=None, requests_total=None)
    held = [*services.hold(box, 2), kept.send("/hold")]
    top.sees(requests=3)
    services.release(box)
    assert answers(held) == [b"done"] * 3
    top.sees(requests=0)

    pid = top.agent.process.pid
    assert {kind for info in bpf.descriptions(pid)
            for kind in re.findall(r"^prog_type:\s*(\d+)", info, re.M)} == SCAN_PROGRAM_TYPES
    assert not attachments(top.agent) and not bpf.programs_on(box.target)


@pytest.mark.parametrize("options", [[], ["--no-follow"]], ids=["control", "no-follow"])
def test_new_connection_inherits_no_state(box, options):
    puppet = Puppet(box)
    exporter = Exporter(box, *options, "--cgroup", box.target.path)
    exporter.text()
    assert bpf.has_storage(exporter.agent.process.pid, "conns", puppet.connect().service) == (not options)


def test_table_shows_the_rate_as_unknown(box, nginx):
    titles, cells = Agent(box, "top", "--no-follow", "--count", "1", "--cgroup", box.target.path) \
        .exits(0).stdout.splitlines()
    assert dict(zip(titles.split(), cells.split()))["REQ/S"] == "?"


def test_serve_leaves_out_the_counter_and_detaches_after_a_drain(box, nginx):
    agent = Exporter(box, "--no-follow", "--cgroup", box.target.path).agent
    held, = services.hold(box)
    seen = Exporter.sees({series("inflight_requests", box.target): 1})
    assert series("requests_total", box.target) not in seen
    assert not attachments(agent) and not bpf.programs_on(box.target)

    waiting = drain(box, "wait")
    until(lambda: "cgroup" in attachments(agent), "serve to follow for the drain")
    services.hold(box)
    Exporter.sees({series("inflight_requests", box.target): 2})
    waiting.interrupt()
    until(lambda: not attachments(agent) and not bpf.programs_on(box.target), "the drain's programs to go")
    services.release(box)
    assert held.body() == b"done"
    Exporter.sees({series("inflight_requests", box.target): 0})


def test_hook_takes_its_programs_with_it(box, node):
    pod = node.pod()
    pod.start_server()
    agent = node.serve("--no-follow")
    before = bpf.objects_of(agent.process.pid)
    held, = services.hold(box, address=pod.address)
    assert not packet_programs(pod.cgroup)
    hook = pod.hook()
    until(lambda: packet_programs(pod.cgroup), "the hook to follow the pod")
    services.release(box)
    assert held.body() == b"done" and hook.report()["outcome"] == "drained"
    until(lambda: {each for each in bpf.objects_of(agent.process.pid) - before if "link" in each} == set(),
          "the hook's links to go")
    assert not packet_programs(pod.cgroup)


@pytest.mark.host_only
@pytest.mark.parametrize("verb", ["top", "serve"])
def test_tls_cannot_be_read_without_following(box, verb):
    Agent(box, verb, "--no-follow", "--tls", "read", "--cgroup", box.target.path).says("--no-follow forbids").exits(2)


def test_closed_sockets_are_forgotten_though_only_status_ever_samples(box, nginx):
    pid = Exporter(box, "--no-follow", "--cgroup", box.target.path).agent.process.pid
    clients = [Client().get() for _ in range(20)]
    status(box)
    with_clients = len(bpf.entries(pid, "socket_owners"))
    for client in clients:
        client.socket.close()
    until(lambda: status(box) and len(bpf.entries(pid, "socket_owners")) <= with_clients - 20, "them to expire")

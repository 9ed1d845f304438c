"""`serve` follows a service from its birth. No test here scrapes before it has made the requests that it counts."""
import os
import re
import signal
import subprocess
import time
from pathlib import Path

import pytest

from harness import bpf, services
from harness.agent import Agent
from harness.clients import LOCAL, PORT, Client
from harness.patience import until
from harness.puppet import GET, OK, Puppet
from harness.watchers import Exporter, series

# A scrape that comes too soon after another is given the same sample.
SCRAPE_REST_SECONDS = 0.05
SECOND_PORT = ("127.0.0.1", PORT + 1)


def await_following(cgroup):
    until(lambda: any(each["attach_type"].endswith("egress") for each in bpf.programs_on(cgroup)),
          f"the packet programs on {cgroup.name}")


def idle(box, cgroup):
    return box.shell("echo; exec sleep 1d", cgroup)


def answered(cgroup):
    return Exporter.samples()[series("requests_total", cgroup)]


def ask_once(puppet):
    puppet.connect().asks(GET).says(OK).hang_up()


def test_new_cgroup_and_each_listener_that_it_opens_later(box):
    Exporter(box, "--under", box.tree.path)
    cgroup = box.tree.child("new.slice/shop.service")
    idle(box, cgroup)
    await_following(cgroup)
    ask_once(Puppet(box, SECOND_PORT, cgroup))
    for _ in range(2):
        server = services.start(box, services.nginx(box, (f"{PORT} reuseport",), "return 204;"), cgroup=cgroup)
        for _ in range(8):
            Client().get().socket.close()
        server.terminate()
        server.wait()
    with box.new_netns().entered():
        ask_once(Puppet(box, LOCAL, cgroup))
    assert answered(cgroup) == 1 + 2 * (1 + 8) + 1


@pytest.mark.parametrize("option", ["--under", "--cgroup"])
def test_emptied_service_is_released_and_followed_again_when_it_returns(box, option):
    parent = box.tree.child("parent")
    cgroup, netns = parent.child("shop"), box.new_netns()
    agent = Exporter(box, option, (cgroup if option == "--cgroup" else box.tree).path).agent
    with netns.entered():
        puppet = Puppet(box, cgroup=cgroup)
        await_following(cgroup)
        ask_once(puppet)
    until(lambda: os.readlink(netns.path) in agent.open_files(), "a sample to find the namespace")
    puppet.process.kill()
    until(lambda: os.readlink(netns.path) not in agent.open_files(), "the agent to let go of it")
    assert not bpf.programs_on(cgroup)

    parent.remove()
    idle(box, cgroup := box.tree.child("parent/shop"))
    await_following(cgroup)


def test_it_polls_if_the_kernel_refuses_to_watch(box):
    refusal = ["strace", "-qq", "-o", "/dev/null", "-e", "trace=inotify_add_watch", "-e",
               "inject=inotify_add_watch:error=ENOSPC"]
    Agent(box, "serve", "--under", box.tree.path, through=refusal).says("max_user_watches").says("serving /metrics")
    idle(box, box.target)
    await_following(box.target)


def test_listener_that_was_made_in_another_cgroup(box):
    Exporter(box, "--cgroup", box.target.path)
    puppet = Puppet(box, cgroup=box.outside)
    box.target.adopt(puppet.process.pid)
    await_following(box.outside)
    ask_once(puppet)
    assert answered(box.target) == 1


def test_late_listener_of_an_ignored_program(box):
    idle(box, box.target)
    agent = Exporter(box, "--cgroup", box.target.path, "--ignore-comm", "python3").agent
    netns = box.new_netns()
    with netns.entered():
        puppet = Puppet(box)
        puppet.connect()
        until(lambda: os.readlink(netns.path) in agent.open_files(), "a sample to find who holds the listener")
    until(lambda: "poll" in Path(f"/proc/{agent.process.pid}/wchan").read_text(), "the sample to end")
    with netns.entered():
        ask_once(puppet)
    assert answered(box.target) == 0


def test_hook_knows_of_a_reply_that_paused_before_it(box, node):
    node.serve()
    pod = node.pod()
    await_following(pod.cgroup)
    with pod.entered():
        puppet = Puppet(box, pod.address, pod.container())
    line = puppet.connect().asks(GET).says(OK[:-1])
    assert pod.served().hook("min-wait=0&settle=0&timeout=300ms").report()["outcome"] == "aborted"
    line.says(OK[-1:])
    assert pod.hook("min-wait=0&settle=0").report()["certain"]


def test_scrape_of_a_quiet_service_misses_no_change(box):
    """Each change follows scrapes that found the service as it was before, and so did not walk its sockets."""
    idle(box, box.target)
    Exporter(box, "--cgroup", box.target.path)
    puppet = Puppet(box)

    def stays(**expected):
        expected = {series(name, box.target): value for name, value in expected.items()}
        Exporter.sees(expected)
        for _ in range(3):
            time.sleep(SCRAPE_REST_SECONDS)
            assert expected.items() <= Exporter.samples().items()

    line = puppet.connect().asks(GET).says(OK)
    stays(inflight_work=0, connections=1, idle_connections=1)
    line.asks(GET)
    stays(inflight_requests=1)
    line.says(OK)
    stays(inflight_work=0, connections=1, idle_connections=1)

    puppet.process.send_signal(signal.SIGSTOP)
    until(lambda: "(stopped)" in Path(f"/proc/{puppet.process.pid}/status").read_text(), "the service to stop")
    with Client().send("/").socket:
        stays(inflight_requests=1, connections=2)


def test_scrape_of_a_quiet_service_finds_a_reply_on_a_closed_socket(box):
    size = len(services.write_large(box, 12_000))
    services.start(box, services.nginx(box, (f"{PORT} sndbuf=1m",), "return 204;", workers=1))
    Exporter(box, "--cgroup", box.target.path)
    Exporter.sees({series("connections", box.target): 0})
    client = Client(receive_buffer=1024)
    client.socket.sendall(b"GET /large HTTP/1.0\r\n\r\n")
    until(lambda: subprocess.check_output(["ss", "-Ht", "state", "fin-wait-1"]), "nginx to close")
    Exporter.sees({series("inflight_requests", box.target): 1})
    assert len(client.body()) == size


def test_connections_and_services_that_come_and_go_leave_nothing(box):
    services.start(box, services.nginx(box, backend="return 204;", workers=1))
    agent = Exporter(box, "--under", box.tree.path).agent
    pid = agent.process.pid

    def churn(rounds):
        for number in range(rounds):
            visitor, netns = box.tree.child(f"visitor-{number}"), box.new_netns()
            with netns.entered():
                puppet = Puppet(box, cgroup=visitor)
                ask_once(puppet)
            Exporter.text()
            subprocess.run(["hey", "-n", "500", "-c", "2", "-disable-keepalive", f"http://{services.endpoint(LOCAL)}"],
                           check=True, capture_output=True)
            visitor.remove()

    def holdings():
        Exporter.text()
        return [len(agent.open_files()), bpf.inotify_watches(pid), bpf.objects_of(pid)]

    def heap_kb():
        return int(re.search(r"RssAnon:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1])

    before = holdings()
    churn(2)
    heap_before_kb = heap_kb()
    churn(5)
    until(lambda: holdings() == before, lambda: f"{holdings()} to be {before}")
    assert heap_kb() - heap_before_kb <= 128 and answered(box.target) == 7 * 500
    for name, count in dict(config_map=2, counters_map=2, rules_map=2, losses=0, outbound_sessio=0).items():
        assert len(bpf.entries(pid, name)) == count, name
    until(lambda: Exporter.text() and len(bpf.entries(pid, "socket_owners")) <= 4, "closed sockets to be forgotten")

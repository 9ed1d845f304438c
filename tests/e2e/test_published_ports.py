"""Ports that a stand-in for docker-proxy publishes. tests/containers has the real one."""
import select
import shutil
import signal
import socket
import subprocess

import pytest

from harness import services
from harness.agent import Agent, drain
from harness.clients import PORT, Client, is_refused
from harness.patience import PATIENCE, halt, until
from harness.services import APPS, hold, release

PUBLISHED = ("127.0.0.1", 80)


def publish(box, pod, address=PUBLISHED, program=(APPS / "docker-proxy",), port=PORT):
    proxy = box.spawn([*program, "-proto", "tcp", "-host-ip", address[0], "-host-port", str(address[1]),
                       "-container-ip", pod.host, "-container-port", str(port)], box.outside, stdout=subprocess.PIPE)
    assert proxy.stdout.readline()
    return proxy


@pytest.fixture
def web(box, node):
    """A network namespace with a server, whose container is the sandbox's target."""
    pod = node.pod()
    box.target = pod.container()
    with pod.entered():
        services.start(box, services.go(box, ("", PORT)), pod.address)
    return pod


def connecting(box, address=PUBLISHED):
    client = box.enter_context(socket.socket())
    client.setblocking(False)
    client.connect_ex(address)
    return client


def is_held(client):
    return not select.select([], [client], [], 0.3)[1]


@pytest.mark.every_kernel
def test_suspension_refuses_at_the_proxy_until_resume(box, node, web):
    neighbour = node.pod()
    neighbour.start_server()
    gated, others = [PUBLISHED, ("::1", 80)], ("127.0.0.1", 81)
    for address in gated:
        publish(box, web, address)
    publish(box, neighbour, others)
    drain(box, "suspend").exits(0)
    assert all(map(is_refused, [*gated, web.address]))
    Client(others).get()
    Agent(box, "resume", "--cgroup", box.target.path).exits(0)
    for address in gated:
        Client(address).get()


def test_suspended_port_opens_when_the_container_has_gone(box, web):
    publish(box, web)
    drain(box, "suspend").exits(0)
    (box.target.path / "cgroup.kill").write_text("1")
    until(lambda: not is_refused(PUBLISHED), "the port to be free for the next container")


@pytest.mark.parametrize("verb", ["stop", "suspend"])
def test_client_that_the_proxy_took_before_the_gate_is_waited_for_and_served(box, web, verb):
    proxy = publish(box, web)
    halt(proxy)
    early = Client(PUBLISHED).send("/")
    agent = drain(box, verb).is_held_by(f"-> :{PORT}")
    assert is_refused(PUBLISHED) and is_refused(web.address)
    proxy.send_signal(signal.SIGCONT)
    assert early.body() == b"ok"
    proxy.kill()
    assert agent.exits(0).json["lost"] == 0


def test_silent_client_of_the_proxy_still_gets_through_a_suspension(box, web):
    proxy = publish(box, web)
    halt(proxy)
    early = Client(PUBLISHED)
    drain(box, "suspend", "--timeout", "1s").exits(4)
    proxy.send_signal(signal.SIGCONT)
    early.get()


def test_response_that_is_still_in_the_proxy_holds_the_drain(box, web):
    """Docker kills the proxy with the container."""
    publish(box, web)
    body = b"x" * 200000
    slow = Client(PUBLISHED, receive_buffer=4096)
    slow.socket.sendall(b"POST /work HTTP/1.1\r\nHost: test\r\nContent-Length: %d\r\n\r\n%s" % (len(body), body))
    response = slow.head()
    agent = drain(box, "suspend").is_held_by(f"127.0.0.1:{slow.socket.getsockname()[1]}")
    assert slow.body(response) == body
    agent.exits(0)


def test_stop_refuses_until_the_proxy_has_gone(box, web):
    proxy = publish(box, web)
    agent = drain(box, "stop").is_held_by("docker-proxy")
    assert box.target.is_empty() and is_refused(PUBLISHED)
    proxy.kill()
    agent.exits(0)


def test_held_client_waits_for_the_next_container_and_not_only_for_its_proxy(box, node, web):
    proxy = publish(box, web)
    slow = hold(box, address=PUBLISHED)
    agent = drain(box, "stop", "--gate", "hold")
    held = connecting(box)
    release(box)
    assert slow[0].body() == b"done"
    until(box.target.is_empty, "the container to exit")
    proxy.kill()
    assert agent.exits(0).json["holder"] and is_held(held)

    successor = node.pod()
    publish(box, successor)
    assert is_held(connecting(box))
    successor.start_server()
    held.settimeout(PATIENCE)
    held.sendall(b"GET / HTTP/1.0\r\n\r\n")
    assert held.makefile("rb").read().endswith(b"ok")


def test_port_that_is_not_the_targets_stays_open(box, web):
    web.start(services.go(box, ("", 9000)), (web.host, 9000))
    publish(box, web, port=9000)
    drain(box, "suspend").exits(0)
    Client(PUBLISHED).get()


def test_another_users_process_of_that_name_is_not_believed(box, web):
    box.dir.chmod(0o755)
    address = ("127.0.0.1", 8000)
    publish(box, web, address, ("setpriv", "--reuid=65534", shutil.copy(APPS / "docker-proxy", box.dir)))
    drain(box, "suspend").exits(0)
    assert not is_refused(address)

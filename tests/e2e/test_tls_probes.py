"""TLS probes go into the target's processes and no others, follow them as they change, and leave with the agent."""
import re
import subprocess
from pathlib import Path

import pytest

from harness import services, tls_clients, tls_servers
from harness.agent import Sampler, drain, held_drain, open_ended_drain
from harness.clients import LOCAL, Client
from harness.patience import until
from harness.services import APPS, PYTHON

pytestmark = pytest.mark.every_kernel

DEBUG = {"EBBTIDE_DEBUG": "1"}


class Changeling:
    def __init__(self, box, *commands, cgroup=None, through=()):
        if not (box.dir / "key").exists():
            tls_servers.write_certificate(box)
        self.box = box
        self.process = box.spawn([*through, PYTHON, "-uS", APPS / "changeling.py"], cgroup, text=True,
                                 stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.pid = int(self.process.stdout.readline())
        self.do(*commands)

    def do(self, *commands):
        for command in commands:
            print(command, file=self.process.stdin, flush=True)
            self.pid = int(self.process.stdout.readline())
        return self

    def connect(self):
        self.do("accept")
        client = tls_clients.Http1Client()
        self.box.enter_context(client.socket)
        return client.get()


def libssl_mapping(pid):
    mapping = re.search(r"^(\w+)-(\w+) r-xp (\w+) .* (/\S*libssl\S*)$", Path(f"/proc/{pid}/maps").read_text(), re.M)
    return *(int(number, 16) for number in mapping.groups()[:3]), mapping[4]


def has_breakpoints(pid):
    """Whether its copy of OpenSSL's code differs from the file."""
    start, end, offset, path = libssl_mapping(pid)
    with open(f"/proc/{pid}/mem", "rb", 0) as memory, open(f"/proc/{pid}/root{path}", "rb") as library:
        memory.seek(start)
        library.seek(offset)
        return memory.read(end - start) != library.read(end - start)


def is_read(box, sampler, client):
    """Whether a request is seen for what it is. It is answered afterwards."""
    tls_clients.hold(box, [client.get().get()])
    blockers = sampler.sample()["blockers"]
    services.release(box)
    assert client.body() == b"ok"
    (box.dir / "release").unlink()
    return any(blocker.get("in_tls") and blocker.get("path") == "/hold" for blocker in blockers)


def await_reading(box, sampler, client):
    until(lambda: is_read(box, sampler, client), "a request to be read inside TLS")


@pytest.mark.parametrize("end", ["terminate", "kill"])
def test_only_the_target_is_probed_and_only_while_the_agent_lives(box, end):
    with box.new_netns().entered():
        bystander = Changeling(box, "load", cgroup=box.outside)
        bystander.connect()
    server = Changeling(box, "load")
    client = server.connect()
    agent = open_ended_drain(box, env=DEBUG).says(f"probes that read TLS to process {server.pid}")
    assert has_breakpoints(server.pid) and not has_breakpoints(bystander.pid)

    # The server is now inside SSL_read, with its return address replaced.
    client.get()
    getattr(agent.process, end)()
    agent.process.wait()
    assert agent.cgroup.is_empty()
    until(lambda: not has_breakpoints(server.pid), "the probes to go")
    assert client.send("/").body() == b"ok"


def test_probes_follow_a_late_library_a_fork_and_an_exec(box):
    server = Changeling(box)
    with Sampler(box, "--tls", "read") as sampler:
        for change in (["load"], ["fork"], ["execute", "load"], ["execute_in_thread", "load"]):
            await_reading(box, sampler, server.do(*change).connect())


def test_process_whose_main_thread_has_exited_is_read_or_says_why_not(box):
    server = Changeling(box, "load", "leave")
    client = server.connect()
    with Sampler(box, "--tls", "read") as sampler:
        until(lambda: is_read(box, sampler, client) or sampler.sample()["tls_reason"] == "its main thread has exited",
              "probes, or the reason that there are none")


def test_private_copy_of_the_library_in_other_namespaces_is_probed(box):
    with box.new_netns().entered():
        bystander = Changeling(box, "load", cgroup=box.outside)
    library = libssl_mapping(bystander.pid)[3]
    (box.dir / "private").mkdir()
    script = f'mount -t tmpfs none private && cp {library} private && LD_LIBRARY_PATH=$PWD/private exec "$@"'
    server = Changeling(box, "load", through=["unshare", "--mount", "--pid", "--fork", "sh", "-c", script, "sh"])
    assert server.pid == 1
    with Sampler(box, "--tls", "read") as sampler:
        await_reading(box, sampler, server.connect())
        assert libssl_mapping(box.target.pids()[-1])[3] == str(box.dir / "private" / Path(library).name)
        assert not has_breakpoints(bystander.pid)


@pytest.mark.always_sampled
def test_seccomp_filter_that_kills_on_unknown_calls_does_not_kill(box):
    client = Changeling(box, "load", "confine").connect()
    with Sampler(box, "--tls", "read") as sampler:
        until(lambda: is_read(box, sampler, client) or "seccomp" in sampler.sample()["tls_reason"],
              "probes, or the reason that there are none")
        assert client.get().send("/").body() == b"ok"


def test_client_is_probed_once_its_connection_is_seen_to_be_encrypted(box):
    server = Changeling(box, "load", "accept", cgroup=box.outside)
    client = services.start_python(box, f"""if True:
        import socket, ssl, sys
        connection = ssl._create_unverified_context().wrap_socket(socket.create_connection({LOCAL}))
        print()
        for line in sys.stdin.buffer:
            connection.sendall(line)
            connection.recv(100)""")
    agent = open_ended_drain(box, env=DEBUG).is_held_by("")
    assert "TLS programs" not in agent.stderr
    client.stdin.write(b"a query\n")
    client.stdin.flush()
    agent.says(f"probes that read TLS to process {client.pid}")
    assert not has_breakpoints(server.pid)


def test_joiner_turns_the_probes_on_and_they_go_when_it_leaves(box):
    server = Changeling(box, "load")
    server.connect()
    first = open_ended_drain(box, "--tls", "off", env=DEBUG).is_held_by("")
    assert "TLS programs" not in first.stderr
    joiner = drain(box, "suspend", "--min-wait", "1h", "--timeout", "2h")
    until(lambda: has_breakpoints(server.pid), "the probes")
    joiner.interrupt()
    until(lambda: not has_breakpoints(server.pid), "the probes to go")
    assert first.is_running()


def test_nothing_is_loaded_for_a_server_in_clear_text(box):
    services.start(box, services.nginx(box))
    client = Client().get()
    with held_drain(box, "stop", env=DEBUG) as agent:
        client.get()
        agent.is_held_by("busy file")
    assert "TLS programs" not in agent.exits(0).stderr
    assert agent.json["tls_library"].startswith("OpenSSL")


def test_serve_probes_a_pod_only_for_as_long_as_its_hook_runs(box, node):
    pod = node.pod()
    with pod.entered():
        server = Changeling(box, "load", cgroup=pod.container())
        server.connect()
    node.serve(env=DEBUG)
    pod.served()
    for _ in range(2):
        assert not has_breakpoints(server.pid)
        with pod.entered():
            client, = tls_clients.hold(box, [server.connect()])
        hook = pod.hook()
        until(lambda: has_breakpoints(server.pid), "the probes")
        services.release(box)
        assert client.body() == b"ok" and hook.report()["outcome"] == "drained"
        (box.dir / "release").unlink()
        until(lambda: not has_breakpoints(server.pid), "the probes to go")
    assert node.agent.stderr.count("loaded the TLS programs") == 1

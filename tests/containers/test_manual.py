"""docs/containers.md as printed, from the installed package, while clients post to the container."""
import json

import pytest

from containers.runtimes import IMAGE, UPLINK, Container, Load
from harness.clients import PORT
from harness.load import Posters
from harness.manual import Reader

DRAINED = ": drained after"
VARIABLES = {"CONTAINER": "web", "IMAGE": IMAGE, "COMMAND": json.dumps(["server", f":{PORT}"]), "APP_USER": "app",
             "PORT": str(PORT)}


@pytest.fixture
def reader(runtime):
    with Reader(env=VARIABLES) as reader:
        if runtime.name == "podman":
            reader.run('docker() { podman "$@"; }')
        yield reader


def test_guide_stops_a_container_in_both_ways_with_no_failed_request(runtime, reader, other_host):
    commands = iter(reader.commands("docs/containers.md"))

    def follow_through(words):
        """Returns the output of the next command that has these words."""
        for command in commands:
            output = reader.run(command).output
            if words in command.text:
                return output
        pytest.fail(f"the page has no more commands with {words!r}")

    web = runtime.serve("web", "--restart", "always")
    load = Load(other_host)
    assert "SIGTERM" in follow_through("--dry-run") and web.is_running()
    assert DRAINED in follow_through("ebbtide stop") and load.failed() == 0
    assert follow_through("inspect") == "exited\n"
    follow_through("docker start")
    assert web.answering().is_running()
    runtime.remove_all()

    follow_through("docker run")
    Container(runtime, "with-ebbtide").answering()
    # The page warns of docker-proxy, which test_entrypoint.py covers.
    with other_host.entered():
        posters = Posters(4, work_ms=1000, address=UPLINK)
    follow_through("docker stop")
    assert DRAINED in follow_through("docker logs") and not posters.ended().failed

    follow_through("rm -r")
    assert "with-ebbtide" not in runtime("ps", "--all") + runtime("images")
    assert not list(reader.home.glob("*ebbtide*")) and not list(commands)

"""A watcher's shortcut reads ordinary HTTP/1 itself, and hands all else to the packet program without a seam."""
import pytest

from harness import bpf
from harness.agent import drain
from harness.puppet import Puppet, response
from harness.watchers import Top

GET = b"GET /a HTTP/1.1\r\nHost: a\r\nUser-Agent: curl/8\r\n\r\n"
CHUNKED = b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nok\r\n"


def shortcut_replies(agent):
    return sum(slot["formatted"]["value"]["replies"] for slot in bpf.entries(agent.process.pid, "shortcut_slots"))


@pytest.mark.every_kernel
def test_each_reply_is_counted_once_whichever_program_reads_it(box):
    puppet = Puppet(box)
    top = Top(box, "--cgroup", box.target.path)
    line = puppet.connect().asks(GET)
    assert top.sees(requests=1)["blockers"][0]["path"] == "/a"
    line.says(response()).asks(GET).says(CHUNKED, b"0\r\n\r\n")
    top.sees(requests=0, requests_total=2)
    assert shortcut_replies(top.agent) == 2

    # The shortcut reads this head, and stops at the trailer.
    line.asks(GET).says(CHUNKED + b"0\r\nSum: 1\r\n\r\n")
    line.asks(GET + GET).says(response() + response())
    line.asks(GET.replace(b"curl/8", b"kube-probe/1.34")).says(response())
    line.asks(GET).says(response())
    top.sees(requests=0, requests_total=6)
    assert shortcut_replies(top.agent) == 3


def test_cold_drain_does_not_load_it(box):
    Puppet(box).connect().asks(GET)
    drain(box, "wait").says("draining")
    assert {program["name"] for program in bpf.programs_on(box.target)} == {"follow"}

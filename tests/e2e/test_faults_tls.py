"""SIGKILL to an agent that is editing inside TLS, under traffic that is checked byte for byte."""
import contextlib
import random
import time

import pytest

from harness import services, tls_servers
from harness.agent import Agent
from harness.patience import IN_GUEST, PATIENCE, SEED, SOAKS, URGENTLY, soak_size, until
from harness.tls_checkers import PAUSE, Checkers

KILLS = soak_size(1000) if SOAKS else 3 if IN_GUEST else 6
LARGE_BYTES = 30_000


def kill_one(box, chance, traffic, is_early):
    """Returns whether some client was told to leave about then. A stop sends SIGURG, which harms none of these."""
    verb = chance.choice([["wait"], ["wait"], ["stop", "--signal", "URG"]])
    began = time.monotonic()
    agent = Agent(box, *verb, "--cgroup", box.target.path, "--tls", "announce", "--min-wait", "1h", "--timeout", "2h",
                  through=URGENTLY)
    if is_early:
        agent.says(chance.choice(["", "draining"]))
        time.sleep(chance.uniform(0, 20 * PAUSE))
    else:
        # A closed gate keeps a client that has been told from coming back, so the edits soon end.
        awaited = [chance.choice(traffic)] if verb == ["wait"] else traffic
        until(lambda: any(each.faults or each.told_at[-1:] > [began] for each in awaited),
              lambda: f"a client to be told, after:\n{agent.stderr}")
        time.sleep(chance.uniform(0, 2 * PAUSE))
    assert agent.is_running(), agent.stderr
    killed = time.monotonic()
    # Half of the kills take the tracer too, if there is one.
    if chance.random() < 0.5:
        (agent.cgroup.path / "cgroup.kill").write_text("1")
    else:
        agent.process.kill()
    agent.process.wait(PATIENCE)
    for each in traffic:
        each.flow(1)
    return any(each.told_at[-1:] > [killed - 3 * PAUSE] for each in traffic)


@pytest.mark.every_kernel
@pytest.mark.never_sampled
def test_no_service_is_harmed_and_no_byte_damaged(box):
    """Each kill hits nginx, HAProxy, Node, Python and Go at once, each in HTTP/1.1 and in HTTP/2."""
    content = services.write_large(box, LARGE_BYTES)
    _, addresses = tls_servers.start_five(box)
    chance, pids = random.Random(SEED), box.target.pids()
    with contextlib.ExitStack() as stack:
        traffic = [stack.enter_context(Checkers(protocol, "/large", count=1, address=address))
                   for (_, protocol), address in addresses.items()]
        assert all(each.expected[1] == content for each in traffic)
        amid_edits = sum(kill_one(box, chance, traffic, is_early=kill % 3 == 2) for kill in range(KILLS))
    print(f"{KILLS} kills, {amid_edits} amid edits; {sum(each.answered for each in traffic)} responses, "
          f"{sum(len(each.told_at) for each in traffic)} edited")
    assert amid_edits >= KILLS // 3 and box.target.pids() == pids
    assert not SOAKS or all(each.told_at for each in traffic)

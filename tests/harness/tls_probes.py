"""Starts an agent, and waits until it says that its probes are in the target's TLS library."""
import os
import re
from pathlib import Path

from harness.agent import drain
from harness.patience import until
from harness.watchers import Top

DEBUG = {"EBBTIDE_DEBUG": "1"}
ESTABLISHED, LISTEN = "01", "0A"


def workers(cgroup):
    """Those of its processes that are not the parent of another."""
    pids = set(cgroup.pids())
    return pids - {int(re.search(r"PPid:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) for pid in pids}


def holders(cgroup):
    """Those of its processes that have accepted a TCP connection in the sandbox, and still have it."""
    rows = [line.split() for line in Path("/proc/thread-self/net/tcp").read_text().splitlines()[1:]]
    ports = {row[1][-4:] for row in rows if row[3] == LISTEN}
    accepted = {f"socket:[{row[9]}]" for row in rows if row[3] == ESTABLISHED and row[1][-4:] in ports}
    return {pid for pid in cgroup.pids()
            if any(os.path.basename(os.path.realpath(fd)) in accepted for fd in Path(f"/proc/{pid}/fd").iterdir())}


def await_probes(box, agent, pids=None):
    """The agent must have DEBUG in its environment. By default it waits for all workers."""
    wanted = set(pids or workers(box.target))

    def are_probed():
        is_running, said = agent.is_running(), agent.stderr
        probed = set(map(int, re.findall(r"that read TLS to process (\d+)", said)))
        assert is_running or wanted <= probed, f"it ended with no probes in {wanted - probed}:\n{said}"
        return wanted <= probed

    until(are_probed, lambda: f"probes in {wanted}, after:\n{agent.stderr}")
    return agent


def probing_drain(box, verb, *options, **how):
    """Behind a closed gate, only a process that has a connection is probed."""
    pids = None if verb == "wait" else holders(box.target)
    return await_probes(box, drain(box, verb, *options, env=DEBUG, **how), pids)


def probing_top(box, *options, **how):
    top = Top(box, "--cgroup", box.target.path, "--tls", "read", *options, env=DEBUG, **how)
    await_probes(box, top.agent)
    return top

"""The two ways to stop a sandbox's target. Each begins in its constructor, and is polled until it is over."""
import contextlib
import os
import signal
import time
from pathlib import Path

from harness.agent import EBBTIDE, Agent

# Both sides get as long. It is well above the 15 s for which a guess may hold a drain.
TIMEOUT = 25

BINARY = Path(os.environ.get("EBBTIDE_BINARY") or EBBTIDE).resolve()
SHELLS = {"sh", "dash", "bash"}


def main_processes(cgroup):
    """The topmost processes that are not shells, which are those that ebbtide signals."""
    parents, shells = {}, set()
    for pid in cgroup.pids():
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            is_shell = Path(os.readlink(f"/proc/{pid}/exe")).name in SHELLS
            parents[pid] = int(Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[1])
            if is_shell:
                shells.add(pid)

    def is_topmost(pid):
        return parents[pid] not in parents or (parents[pid] in shells and is_topmost(parents[pid]))

    return {pid for pid in parents if pid not in shells and is_topmost(pid)} or set(parents)


class Sigterm:
    """SIGTERM to the main processes, then to those that outlive them, and SIGKILL at the timeout."""

    waits = False
    report = None

    def __init__(self, box):
        self._target, self._signalled = box.target, set()
        self._deadline = time.monotonic() + TIMEOUT
        self.killed = False
        self._signal()

    def _signal(self):
        if self._signalled.isdisjoint(self._target.pids()):
            for pid in main_processes(self._target):
                self._signalled.add(pid)
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGTERM)

    def is_over(self):
        if self._target.is_empty():
            return True
        if time.monotonic() < self._deadline:
            self._signal()
        elif not self.killed:
            (self._target.path / "cgroup.kill").write_text("1")
            self.killed = True
        return False


class Ebbtide:
    waits = True

    def __init__(self, box):
        self._target = box.target
        # The scheduler shares the CPU by session. In that of the suite, the other cases would slow the start.
        self._agent = Agent(box, "stop", "--cgroup", box.target.path, "--json", "--timeout", f"{TIMEOUT}s",
                            through=["setsid"], program=BINARY).says("draining")

    def is_over(self):
        if self._agent.is_running():
            return False
        assert self._agent.process.returncode in (0, 3) and self._target.is_empty(), \
            f"ebbtide did not stop it:\n{self._agent.stderr}{self._agent.stdout}"
        return True

    @property
    def report(self):
        return self._agent.json | {"stderr": self._agent.stderr}

    @property
    def killed(self):
        return bool(self.report["killed"])

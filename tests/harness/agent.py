"""Runs build/ebbtide."""
import itertools
import json
from pathlib import Path

from harness.patience import PATIENCE, until

BUILD = Path(__file__).resolve().parents[2] / "build"
EBBTIDE = BUILD / "ebbtide"

serial = itertools.count()


class Agent:
    """One run, in the background, in a cgroup of its own unless it is given one."""

    def __init__(self, box, *args, cgroup=None, through=(), env=None, program=EBBTIDE):
        name = f"agent-{next(serial)}"
        self.cgroup = cgroup or box.tree.child(name)
        self._out, self._err = box.dir / f"{name}.out", box.dir / f"{name}.err"
        with self._out.open("w") as out, self._err.open("w") as err:
            self.process = box.spawn([*through, program, *args], self.cgroup, env,
                                     stdout=out, stderr=err)

    @property
    def stdout(self):
        return self._out.read_text()

    @property
    def stderr(self):
        return self._err.read_text()

    @property
    def json(self):
        return json.loads(self.stdout)

    def is_running(self):
        return self.process.poll() is None

    def says(self, text):
        until(lambda: not self.is_running() or text in self.stderr,
              lambda: f"{text!r} in:\n{self.stderr}")
        assert text in self.stderr, f"it ended without saying {text!r}:\n{self.stderr}{self.stdout}"
        return self

    def is_held_by(self, text):
        """Returns after a progress line, printed from now on, names that."""
        start = len(self.stderr)

        def named():
            assert self.is_running(), f"{text!r} did not hold it:\n{self.stderr}{self.stdout}"
            return any("still waiting" in line and text in line
                       for line in self.stderr[start:].splitlines())

        until(named, lambda: f"progress about {text!r} in:\n{self.stderr}")
        return self

    def exits(self, code):
        assert self.process.wait(PATIENCE) == code, f"{self.process.returncode}\n{self.stderr}{self.stdout}"
        return self


def drain(box, verb, *args, settle="100ms", **how):
    """Starts a drain of the sandbox's target, and returns once its gate is in place."""
    return Agent(box, verb, "--cgroup", box.target.path, "--json", "--settle", settle, *args,
                 **how).says("draining")


def status(box, *args):
    return Agent(box, "status", "--cgroup", box.target.path, "--json", *args).exits(0).json


def status_settles(box, **expected):
    """For counts that depend on a delayed ACK, or on a thread getting to its next call."""
    seen = {}

    def matches():
        seen.update(status(box))
        return expected.items() <= seen.items()

    until(matches, lambda: f"{expected} in {seen}")
    return seen


def resume(box):
    return Agent(box, "resume", "--cgroup", box.target.path, "--json").exits(0).json["resumed"]


def gates_unix_sockets(box):
    doctor = Agent(box, "doctor", "--json").exits(0)
    return next(check["ok"] for check in doctor.json["checks"] if check["name"] == "unix-gate")

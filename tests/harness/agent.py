"""Runs build/ebbtide."""
import contextlib
import itertools
import json
import subprocess
from pathlib import Path

from harness.patience import PATIENCE, until

BUILD = Path(__file__).resolve().parents[2] / "build"
EBBTIDE = BUILD / "ebbtide"

# A database's use of the CPU holds no drain, but is a doubt. With a short --settle, a few milliseconds count as such.
WITHOUT_CPU = ("--cpu-threshold", "infinity")

serial = itertools.count()


class Agent:
    """One run, in the background, in a cgroup of its own unless it is given one."""

    def __init__(self, box, *args, cgroup=None, through=(), env=None, program=None):
        name = f"agent-{next(serial)}"
        self.cgroup = cgroup or box.tree.child(name)
        self._out, self._err = box.dir / f"{name}.out", box.dir / f"{name}.err"
        with self._out.open("w") as out, self._err.open("w") as err:
            self.process = box.spawn([*through, program or box.program, *args], self.cgroup, env,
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

    def open_files(self):
        """What its descriptors point to."""
        return subprocess.run(["find", f"/proc/{self.process.pid}/fd", "-type", "l", "-printf", "%l\n"], text=True,
                              capture_output=True).stdout.splitlines()

    def await_parsers(self):
        """The thread that loads them has ended once only the loop's and the TLS prober's are left."""
        def have_loaded():
            with contextlib.suppress(FileNotFoundError, ProcessLookupError):
                threads = Path(f"/proc/{self.process.pid}/task").iterdir()
                return sum((thread / "comm").read_text() != "tls-prober\n" for thread in threads) == 1

        until(have_loaded, "the last parser to be loaded")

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

    def interrupt(self):
        self.process.terminate()
        return self.exits(4)


class Sampler:
    """Keeps the programs attached to the target, with no drain, and takes a sample when it is asked to."""

    def __init__(self, box, *options):
        self.process = box.spawn([BUILD / "tests/e2e/programs/sample", "--cgroup", box.target.path, *options],
                                 box.tree.child(f"agent-{next(serial)}"), text=True,
                                 stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.sample()

    def sample(self):
        print(file=self.process.stdin, flush=True)
        return json.loads(self.process.stdout.readline())

    def kinds(self):
        return [blocker["kind"] for blocker in self.sample()["blockers"]]

    def sees(self, **expected):
        return settles(self.sample, expected)

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.process.stdin.close()
        self.process.wait(PATIENCE)


def drain(box, verb, *args, settle="100ms", target=None, **how):
    """Starts a drain of the sandbox's target, and returns once its gate is in place. `settle` may be None."""
    settling = ("--settle", settle) if settle else ()
    return Agent(box, verb, "--cgroup", (target or box.target).path, "--json", *settling, *args,
                 **how).says("draining")


@contextlib.contextmanager
def held_drain(box, verb, *args, **how):
    """It cannot end within the block. A --min-wait counts from the launch, which a slow guest uses up."""
    busy = box.dir / "busy"
    busy.touch()
    yield drain(box, verb, "--busy-file", busy, *args, **how)
    busy.unlink()


def open_ended_drain(box, *args, **how):
    """With the gate open, until it is interrupted."""
    return drain(box, "wait", "--min-wait", "1h", "--timeout", "2h", *args, **how)


def status(box, *args):
    return Agent(box, "status", "--cgroup", box.target.path, "--json", *args).exits(0).json


def settles(sample, expected):
    """For counts that depend on a delayed ACK, or on a thread getting to its next call."""
    seen = {}

    def matches():
        seen.update(sample())
        return expected.items() <= seen.items()

    until(matches, lambda: f"{expected} in {seen}")
    return seen


def status_settles(box, **expected):
    return settles(lambda: status(box), expected)


def resume(box):
    return Agent(box, "resume", "--cgroup", box.target.path, "--json").exits(0).json["resumed"]


def gates_unix_sockets(box):
    doctor = Agent(box, "doctor", "--json").exits(0)
    return next(check["ok"] for check in doctor.json["checks"] if check["name"] == "unix-gate")

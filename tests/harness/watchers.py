"""`top` in a terminal or as JSON, and `serve` as Prometheus sees it."""
import contextlib
import json
import re
import signal
import subprocess

from harness.agent import EBBTIDE, Agent, serial, settles
from harness.patience import halt, until
from harness.pods import AGENT, Hook
from harness.services import script

# It would retitle a terminal, end a label, and reorder a line.
HOSTILE = '\x1b]0;owned\x07"\\\u202e'


class Top:
    """`top --json`, running."""

    def __init__(self, box, *options, **how):
        self.agent = Agent(box, "top", "--json", "--interval", "50ms", *options, **how)
        self.fresh()

    def lines(self):
        return [json.loads(line) for line in self.agent.stdout.split("\n")[:-1]]

    def fresh(self):
        """A line from a sample that began after this call."""
        before = self.agent.stdout.count("\n")
        until(lambda: self.agent.stdout.count("\n") > before + 1, lambda: f"a sample, after {self.agent.stderr}")
        return json.loads(self.agent.stdout.split("\n")[-2])

    def sees(self, **expected):
        return settles(self.fresh, expected)


class Terminal:
    """A tmux of the test's own, with a shell in it."""

    def __init__(self, box, columns=80, lines=24):
        self._box, self._socket = box, box.dir / f"tmux-{next(serial)}"
        self.cgroup = box.tree.child(self._socket.name)
        self._tmux("-f", "/dev/null", "new-session", "-d", "-x", str(columns), "-y", str(lines), "env PS1='$ ' sh")
        self.shows("$")

    def _tmux(self, *args):
        client = self._box.spawn(["tmux", "-u", "-S", self._socket, *args], self.cgroup, {"LANG": "C.UTF-8"},
                                 stdout=subprocess.PIPE, text=True)
        output = client.communicate()[0]
        assert client.returncode == 0
        return output

    def press(self, *keys):
        self._tmux("send-keys", *keys)
        return self

    def enter(self, line):
        return self.press("-l", line).press("Enter")

    def top(self, *options, env=""):
        return self.enter(f"clear; {env} {script([EBBTIDE, 'top', *options])}; echo exit=$?")

    def resize(self, columns, lines):
        self._tmux("resize-window", "-x", str(columns), "-y", str(lines))
        return self

    def close(self):
        self._tmux("kill-server")

    def screen(self, *how):
        return self._tmux("capture-pane", "-p", *how)

    def ask(self, variable):
        return self._tmux("display-message", "-p", f"#{{{variable}}}").strip()

    def shows(self, text):
        until(lambda: text in self.screen(), lambda: f"{text!r} in:\n{self.screen()}")
        return self

    def matches(self, pattern):
        return until(lambda: re.search(pattern, self.screen(), re.M), lambda: f"{pattern!r} in:\n{self.screen()}")


class Exporter:
    def __init__(self, box, *options):
        self.agent = Agent(box, "serve", *options).says("serving /metrics")

    @staticmethod
    def text():
        status, body = until(lambda: (reply := Hook(AGENT, "/metrics").reply())[0] != 429 and reply, "a scrape")
        assert status == 200, body
        return body

    @classmethod
    def samples(cls):
        lines = (line.rsplit(" ", 1) for line in cls.text().split("\n") if line.startswith("ebbtide_"))
        return {name.removeprefix("ebbtide_"): float(value) for name, value in lines}

    @classmethod
    def sees(cls, expected):
        return settles(cls.samples, expected)


class Audit(Exporter):
    """`serve --audit`."""

    def __init__(self, box, *options):
        super().__init__(box, "--audit", *(options or ("--cgroup", box.target.path)))

    @contextlib.contextmanager
    def paused(self):
        halt(self.agent.process)
        yield
        self.agent.process.send_signal(signal.SIGCONT)

    def exits(self, count):
        until(lambda: len(exit_lines(self.agent)) >= count, lambda: f"{count} exits in {self.agent.stdout}")
        return exit_lines(self.agent)

    def exit(self):
        line, = self.exits(1)
        return line


def exit_lines(agent):
    return [line for line in map(json.loads, agent.stdout.split("\n")[:-1]) if line.get("event") == "exit"]


def series(name, cgroup, **labels):
    return name + "{" + ",".join(f'{key}="{value}"' for key, value in {"cgroup": cgroup.name, **labels}.items()) + "}"

"""A client that runs as a process of its own, as its library is not Python's."""
import subprocess

from conformance import tls
from conformance.program import BUILT
from conformance.workload import Client, Declined
from harness.clients import LOCAL
from harness.services import endpoint


class Helper(Client):
    """The process answers each line with `ok REPLY`, `refused`, or an error."""

    def __init__(self, box):
        command = [BUILT / self.program, endpoint(LOCAL), *tls.options(box, "{certificate}")]
        self.process = box.spawn(command, box.outside, text=True, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self._reply()

    def _reply(self):
        line = self.process.stdout.readline().strip()
        if line == "refused":
            raise Declined
        assert line.startswith("ok"), line
        return line[3:]

    def ask(self, line):
        print(line, file=self.process.stdin, flush=True)
        return self._reply()

    def close(self):
        self.process.communicate()

"""The resident mode: `serve --audit` follows the service from before its first client."""
import json
import re
from fnmatch import fnmatch
from pathlib import Path

from conformance.stops import BINARY
from harness.agent import Agent
from harness.patience import until
from harness.watchers import Exporter, series

PROTOCOLS = Path(__file__).resolve().parents[2] / "include/abi/protocols.h"
PARSED = set(re.findall(r'X\(\w+, \w+, "(.+?)"', PROTOCOLS.read_text()))

HELD_BACK = "held back"

# Each of these falls short of `certain`, and is reported as an expected failure. Any other doubt fails its case.
KNOWN_DOUBTS = [
    ("*/load", [HELD_BACK], "The client's next request is held back, since its protocol cannot tell it to leave."),
    ("sidekiq/load", ["consumer"], "Its shutdown awaits its fetches, so they are let out, and bring messages."),
    ("celery/*", ["consumer", "sleep"], "An event loop fetches for its children, whose jobs may show no sign."),
    ("django-q/*", ["consumer", "sleep"], "One process fetches for others, whose jobs may hide. Their parent naps."),
    ("pgpool/*", ["sleep"], "Its checkers sleep for 10 s and more, as a job might. No period has been seen."),
    ("vsftpd/load", ["write", "cpu"], "A data port may close just as an upload ends, like a part that has exited."),
]


def qualifies(program):
    return not program.is_tls and program.client.protocol in PARSED


def speaks_http(program):
    return program.client.protocol.startswith("HTTP/")


def explain_doubts(name, case, program, report):
    """Returns the known reasons for all of the report's doubts, or None if one has none."""
    def reason(doubt):
        # A request that had reached the service would have made the outcome `forced`.
        is_held_back = doubt["kind"] == "request" and report["outcome"] == "drained" and not speaks_http(program)
        kind = HELD_BACK if is_held_back else doubt["kind"]
        return next((why for cases, kinds, why in KNOWN_DOUBTS if fnmatch(f"{name}/{case}", cases) and kind in kinds),
                    None)

    reasons = set(map(reason, report["doubts"]))
    return None if None in reasons else " ".join(sorted(reasons))


class Resident:
    def __init__(self, box):
        self._target = box.target
        self._agent = Agent(box, "serve", "--audit", "--cgroup", box.target.path, program=BINARY)
        self._agent.says("serving /metrics").await_parsers()
        box.callback(lambda: print(f"-- serve:\n{self._agent.stderr[-1500:]}{self._agent.stdout[-1500:]}"))

    def await_attached(self):
        until(lambda: series("connections", self._target) in Exporter.samples(), "serve to follow the service")

    def _exits(self):
        lines = map(json.loads, self._agent.stdout.split("\n")[:-1])
        return [line for line in lines if line.get("event") == "exit" and line["cgroup"] == self._target.name]

    def count_lost(self):
        return sum(line["lost"] for line in until(self._exits, "the audit's line"))

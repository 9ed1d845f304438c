"""Judges what came of the two stops of a case."""
from dataclasses import dataclass, field


@dataclass
class Outcome:
    done: int = 0
    lost: int = 0
    twice: int = 0
    seconds: float = 0
    timed_out: bool = False
    killed: bool = False
    errors: list = field(default_factory=list)
    report: dict = None
    audited: int = None

    @property
    def certain(self):
        return bool(self.report and self.report.get("certain"))


def violations(sigterm, ebbtide):
    """What must never happen. No expectation excuses these."""
    return [text for text, is_broken in {
        "loses more than SIGTERM": ebbtide.lost > sigterm.lost,
        "repeats more than SIGTERM": ebbtide.twice > sigterm.twice,
        "needs SIGKILL where SIGTERM does not": ebbtide.killed and not sigterm.killed,
        "is certain though work was lost": ebbtide.certain and ebbtide.lost > 0,
    }.items() if is_broken]


def resident_violations(sigterm, cold, resident, is_http):
    """Knowing more must never do harm, and the audit must agree with the clients."""
    return violations(sigterm, resident) + [text for text, is_broken in {
        "loses more than a cold stop": resident.lost > cold.lost,
        f"audits {sigterm.audited} where the clients lost {sigterm.lost}": is_http and sigterm.audited != sigterm.lost,
    }.items() if is_broken]


def grade(ebbtide):
    """The words of expected.txt. They are coarse, so that a busy machine does not change them."""
    return ",".join(word for word, applies in {
        "loses": ebbtide.lost, "repeats": ebbtide.twice, "timeout": ebbtide.timed_out, "killed": ebbtide.killed,
        "unsure": not ebbtide.certain,
    }.items() if applies) or "ok"

"""The invariants hold on a sound ebbtide, so these tests show that each of them can fail."""
import pytest

from conformance.expectations import allows
from conformance.programs import PROGRAMS
from conformance.resident import explain_doubts, qualifies
from conformance.verdict import Outcome, grade, resident_violations, violations
from conformance.wiretap import is_encrypted

CERTAIN = {"certain": True}


@pytest.mark.parametrize("sigterm, ebbtide, broken", [
    (Outcome(lost=1), Outcome(lost=2), ["loses more than SIGTERM"]),
    (Outcome(), Outcome(twice=1), ["repeats more than SIGTERM"]),
    (Outcome(), Outcome(killed=True), ["needs SIGKILL where SIGTERM does not"]),
    (Outcome(lost=4), Outcome(lost=1, report=CERTAIN), ["is certain though work was lost"]),
    (Outcome(lost=1, killed=True), Outcome(lost=1, killed=True, report={"certain": False}), []),
    (Outcome(lost=1), Outcome(report=CERTAIN), []),
])
def test_invariants(sigterm, ebbtide, broken):
    assert violations(sigterm, ebbtide) == broken


def test_resident_mode_may_lose_no_more_than_a_cold_stop_and_must_audit_http_exactly():
    sigterm = Outcome(lost=4, audited=3)
    assert resident_violations(sigterm, Outcome(), Outcome(), is_http=False) == []
    assert resident_violations(sigterm, Outcome(), Outcome(lost=1), is_http=True) == [
        "loses more than a cold stop", "audits 3 where the clients lost 4"]


def test_resident_mode_takes_each_protocol_with_a_parser_in_clear_text():
    left_out = {name for name, program in PROGRAMS.items() if not program.is_tls and not qualifies(program)}
    assert left_out == {"openssh-sftp", "rsync", "dnsmasq", "unbound"} and not qualifies(PROGRAMS["nginx-tls"])


@pytest.mark.parametrize("name, kind, outcome, is_known", [
    ("redis", "request", "drained", True), ("redis", "request", "forced", False),
    ("redis", "unverified", "drained", False), ("nginx", "request", "drained", False),
])
def test_only_a_known_doubt_is_an_expected_failure(name, kind, outcome, is_known):
    report = {"outcome": outcome, "doubts": [{"kind": kind}]}
    assert bool(explain_doubts(name, "load", PROGRAMS[name], report)) == is_known


def test_only_a_certain_and_prompt_stop_that_loses_nothing_is_ok():
    assert grade(Outcome(report=CERTAIN)) == "ok"
    assert grade(Outcome(report={})) == "unsure"
    assert grade(Outcome(lost=1, timed_out=True, killed=True, report={})) == "loses,timeout,killed,unsure"


def test_a_case_with_two_results_allows_those_and_no_other():
    assert allows("ok|loses,unsure", "ok") and allows("ok|loses,unsure", "loses,unsure")
    assert not allows("ok|loses,unsure", "unsure") and not allows("loses,unsure", "unsure")


def test_a_tls_case_has_data_in_records_and_no_client_in_clear_text():
    hello, data = b"\x16\3\1\0\1.", b"\x17\3\3\0\1."
    assert is_encrypted([data]) and is_encrypted([data, hello])
    assert not any(map(is_encrypted, ([], [hello], [data, b"PING\r\n"])))

import json

import pytest

from conformance import expectations, resident, table, trial
from conformance.programs import PROGRAMS
from conformance.selection import runs_resident
from conformance.stops import Ebbtide, Sigterm
from conformance.verdict import grade, resident_violations, violations
from harness.sandbox import missing_rights


def evidence(sigterm, ebbtide):
    report = dict(ebbtide.report)
    return "\n".join([f"SIGTERM: {sigterm.done} done, {table.describe(sigterm)} {sigterm.errors}",
                      f"ebbtide: {ebbtide.done} done, {table.describe(ebbtide)} {ebbtide.errors}",
                      *report.pop("stderr").splitlines()[-6:], json.dumps(report)])


def check_cold(name, case, sigterm, cold, request):
    if broken := violations(sigterm, cold):
        pytest.fail(f"ebbtide {' and '.join(broken)}\n{evidence(sigterm, cold)}", pytrace=False)
    expected = expectations.read().get((name, case), expectations.UNKNOWN)
    if not expectations.allows(expected, grade(cold)) and not request.config.getoption("record"):
        pytest.fail(f"expected.txt has {expected}, and this run was {grade(cold)}\n{evidence(sigterm, cold)}",
                    pytrace=False)


def check_resident(name, case, sigterm, informed, broken):
    reasons = resident.explain_doubts(name, case, PROGRAMS[name], informed.report)
    if broken or reasons is None:
        pytest.fail(f"with serve, ebbtide {' and '.join(broken) or 'is not certain'}\n{evidence(sigterm, informed)}",
                    pytrace=False)
    if not informed.certain:
        pytest.xfail(f"not certain with serve: {reasons}")


def test_stop(name, case, request):
    if reason := missing_rights():
        pytest.skip(reason)
    program, results = PROGRAMS[name], request.node.user_properties
    is_resident = runs_resident(name, case, request.config.getoption("short"))
    # The audit only looks on, so one plain SIGTERM serves both modes.
    sigterm, cold = trial.run(program, case, Sigterm, is_resident), trial.run(program, case, Ebbtide)
    results += [("row", table.row(name, case, sigterm, cold)),
                ("grade", expectations.UNKNOWN if violations(sigterm, cold) else grade(cold))]
    if is_resident:
        informed = trial.run(program, case, Ebbtide, is_resident)
        broken = resident_violations(sigterm, cold, informed, resident.speaks_http(program))
        results.append(("resident_row", table.resident_row(name, case, sigterm, informed, broken)))

    check_cold(name, case, sigterm, cold, request)
    if is_resident:
        check_resident(name, case, sigterm, informed, broken)

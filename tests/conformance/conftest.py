"""Makes a test of each selected case, and ends the run with the table."""
from conformance import expectations, table
from conformance.programs import PROGRAMS
from conformance.selection import ALL, selected


def pytest_addoption(parser):
    parser.addoption("--short", action="store_true", help="run only the cases of `make test`")
    parser.addoption("--record", action="store_true", help="write the results to expected.txt and to the manual")


def pytest_generate_tests(metafunc):
    if "case" in metafunc.fixturenames:
        cases = selected(metafunc.config.getoption("short"))
        metafunc.parametrize("name, case", cases, ids=["/".join(key) for key in cases])


def in_order(rows):
    by_case = {tuple(cells[:2]): cells for cells in rows}
    return [by_case[key] for key in ALL if key in by_case]


def pytest_terminal_summary(terminalreporter, config):
    results = [dict(report.user_properties) for status in ("passed", "failed", "xfailed")
               for report in terminalreporter.stats.get(status, []) if getattr(report, "user_properties", None)]
    rows = in_order(result["row"] for result in results)
    # Each worker of xdist gets here too, with only its own share of the results.
    if not rows or hasattr(config, "workerinput"):
        return
    terminalreporter.write_line("\n".join(["", *table.as_text(table.HEADINGS, rows), "", table.headline(rows)]))
    resident_rows = in_order(result["resident_row"] for result in results if "resident_row" in result)
    if resident_rows:
        terminalreporter.write_line("\n".join(["", *table.as_text(table.RESIDENT_HEADINGS, resident_rows), "",
                                               table.resident_headline(resident_rows)]))
    if config.getoption("record"):
        grades = expectations.read()
        for result in results:
            key = tuple(result["row"][:2])
            if not expectations.allows(grades.get(key, expectations.UNKNOWN), result["grade"]):
                grades[key] = result["grade"]
        expectations.write(PROGRAMS, grades)
        table.write_manual(in_order(table.rows_in_manual("results") + rows),
                           in_order(table.rows_in_manual("resident-results") + resident_rows), expectations.read())

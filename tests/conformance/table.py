"""The table of results, for the terminal and for the manual."""
import re
from pathlib import Path

from conformance.program import WITHOUT_TLS
from conformance.resident import KNOWN_DOUBTS
from conformance.verdict import violations

MANUAL = Path(__file__).resolve().parents[2] / "docs/conformance.md"
HEADINGS = ("Program", "Case", "SIGTERM", "ebbtide")
RESIDENT_HEADINGS = ("Program", "Case", "SIGTERM", "ebbtide with serve")


def describe(outcome):
    return ", ".join(text for text, applies in {
        f"{outcome.lost} lost": True, f"{outcome.twice} twice": outcome.twice, f"{outcome.seconds:.1f} s": True,
        "SIGKILL": outcome.killed, "certain": outcome.certain,
    }.items() if applies)


def faults(broken):
    return "".join(f"; **{violation}**" for violation in broken)


def row(name, case, sigterm, ebbtide):
    return name, case, describe(sigterm), describe(ebbtide) + faults(violations(sigterm, ebbtide))


def resident_row(name, case, sigterm, ebbtide, broken):
    return name, case, f"{sigterm.lost} lost, {sigterm.audited} audited", describe(ebbtide) + faults(broken)


def as_text(headings, rows):
    widths = [max(map(len, column)) for column in zip(headings, *rows)]
    return ["  ".join(map(str.ljust, cells, widths)).rstrip() for cells in (headings, *rows)]


def as_markdown(headings, rows):
    lines = [f"| {' | '.join(cells)} |\n" for cells in (headings, *rows)]
    return "".join([lines[0], "|---" * len(headings) + "|\n", *lines[1:]])


def count(rows, column, pattern):
    return sum(bool(re.search(pattern, cells[column])) for cells in rows)


def headline(rows):
    return (f"In {len(rows)} cases of {len({cells[0] for cells in rows})} programs, SIGTERM loses work in "
            f"{count(rows, 2, '^[1-9]')} and ebbtide in {count(rows, 3, '^[1-9]')}. "
            f"ebbtide breaks an invariant in {count(rows, 3, '[*]')}.")


def resident_headline(rows):
    return (f"With `serve` running, {count(rows, 3, ', certain')} of {len(rows)} cases end certain. ebbtide loses work "
            f"in {count(rows, 3, '^[1-9]')}, and breaks an invariant in {count(rows, 3, '[*]')}.")


def shortfalls(grades):
    """Lists the cases under each word of expected.txt that costs work or time."""
    meanings = {"loses": "Loses work, and does not claim to be certain", "repeats": "Does work twice",
                "timeout": "Takes the whole timeout", "killed": "Ends in SIGKILL, as after SIGTERM"}
    rows = []
    for word, meaning in meanings.items():
        cases = {}
        for (name, case), grade in grades.items():
            if word in grade.replace("|", ",").split(","):
                cases.setdefault(name, []).append(case)
        if cases:
            rows.append((meaning, ", ".join(f"{name} ({', '.join(which)})" for name, which in cases.items())))
    return as_markdown(("Shortfall", "Cases"), rows)


def doubts_table():
    return as_markdown(("Cases", "Doubt", "Why"), [(f"`{cases}`", ", ".join(kinds), why)
                                                   for cases, kinds, why in KNOWN_DOUBTS])


def section(name):
    return re.compile(rf"(?<=<!-- {name} -->\n).*?(?=<!-- end -->)", re.S)


def replace(name, content, page):
    match = section(name).search(page)
    return f"{page[:match.start()]}{content}\n{page[match.end():]}"


def rows_in_manual(name):
    lines = section(name).search(MANUAL.read_text())[0].splitlines()
    return [tuple(line[2:-2].split(" | ")) for line in lines if line.startswith("| ")][1:]


def write_manual(rows, resident_rows, grades):
    page = replace("results", f"{headline(rows)}\n\n{as_markdown(HEADINGS, rows)}", MANUAL.read_text())
    page = replace("resident-results",
                   f"{resident_headline(resident_rows)}\n\n{as_markdown(RESIDENT_HEADINGS, resident_rows)}", page)
    page = replace("resident-doubts", doubts_table(), page)
    page = replace("without-tls", as_markdown(("Program", "Why it has no TLS case"), WITHOUT_TLS.items()), page)
    MANUAL.write_text(replace("shortfalls", shortfalls(grades), page))

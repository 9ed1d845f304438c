"""Reads and rewrites expected.txt."""
from pathlib import Path

from conformance.trial import CASES

PATH = Path(__file__).with_name("expected.txt")
UNKNOWN = "?"


def read():
    rows = (line.split() for line in PATH.read_text().splitlines() if line.strip() and not line.startswith("#"))
    return {(name, case): grade for name, *grades in rows for case, grade in zip(CASES, grades, strict=True)}


def allows(expected, grade):
    return grade in expected.split("|")


def write(names, grades):
    comments = [line for line in PATH.read_text().splitlines() if line.startswith("#")]
    rows = [f"{name:<20}" + "".join(f"{grades.get((name, case), UNKNOWN):<29}" for case in CASES) for name in names]
    PATH.write_text("".join(line.rstrip() + "\n" for line in comments + rows))

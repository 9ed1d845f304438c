"""The help, and what a mistyped word gets. test_install.py has the man page and the completions."""
import re
import shlex
import subprocess

import pytest

from harness.agent import BUILD, EBBTIDE

pytestmark = pytest.mark.host_only

VERBS = "stop wait run suspend resume status top serve plan profiles doctor".split()
# No command here names a service that exists, so none can do harm if it is wrongly accepted.
NOWHERE = "--cgroup /ebbtide-no/such"


def ebbtide(*args):
    return subprocess.run([EBBTIDE, *args], capture_output=True, text=True)


def page(*args):
    done = ebbtide(*args)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def options_in(text):
    return re.findall(r"^  (?:-\w, )?--([a-z-]+)", text, re.M)


def assert_parses(command):
    """The arguments are read in order, so an unknown one at the end is the first mistake only if the rest is right."""
    words = shlex.split(command.split(" -- ")[0], comments=True)
    assert words[0] == "ebbtide"
    assert "unknown option --the-end:" in ebbtide(*words[1:], "--the-end").stderr, command


@pytest.mark.parametrize("verb", [[], *([verb] for verb in VERBS)], ids=str)
def test_help_fits_a_screen_and_begins_with_examples_that_parse(verb):
    text = page(*verb, "--help")
    lines = text.splitlines()
    assert len(lines) < 24 and max(map(len, lines)) <= 80
    assert "Common options" in text and "--help-all" in lines[-1]
    examples = lines[2:lines.index("")]
    assert lines[1] == "Examples:" and len(examples) in (2, 3)
    for example in examples:
        assert_parses(example)
    assert page("help", *verb) == page(*verb, "-h") == page("-h", *verb) == text


def test_examples_of_the_man_page_parse():
    source = (BUILD.parent / "docs/ebbtide.8.in").read_text().replace("\\-", "-")
    examples = re.findall(r"^\.(?:IP|br)\n\.B (ebbtide [a-z]+ .*)", source, re.M)
    assert len(examples) > 5
    for example in examples:
        assert_parses(example)


def test_help_all_has_each_row_of_the_table_once():
    rows = re.findall(r'\[OPTION_\w+\] = \{ "([a-z-]+)"', (BUILD.parent / "agent/options/table.c").read_text())
    text = page("--help-all")
    assert len(rows) > 50 and sorted(options_in(text)) == sorted(rows)
    assert max(map(len, text.splitlines())) <= 80
    # A text that overflowed its buffer would stop short of its full stop.
    assert all(entry.endswith(".") for entry in re.findall(r"^  -.*(?:\n      .*)+", text, re.M))


@pytest.mark.parametrize("verb", VERBS)
def test_help_all_of_a_verb_has_the_options_that_it_takes(verb):
    text = page(verb, "--help-all")
    assert page("help", "--all", verb) == page("--help-all", verb) == text
    assert set(options_in(page(verb, "--help"))) < set(options_in(text))
    for name in options_in(page("--help-all")):
        refusal = ebbtide(verb, f"--{name}=", "--the-end").stderr
        assert (name in options_in(text)) == ("is not an option of" not in refusal), name


def test_help_gives_the_verbs_own_defaults():
    assert re.search(r"--timeout D .*\(default 300s\)\n  --on-timeout .*\(default force\)", page("stop", "--help"))
    assert re.search(r"--gate .*\(default open\)\n  --settle D .*\(default 2s\)", page("wait", "--help"))


@pytest.mark.parametrize("command, advice", [
    ("stauts", "did you mean status?"),
    ("STOP", "did you mean stop?"),
    ("st", "did you mean stop or status?"),
    ("help stpo", "did you mean stop?"),
    ("--hlep", "did you mean --help?"),
    ("version", "did you mean --version?"),
    ("--json status", "the verb comes first"),
    ("-v", "not --version"),
    ("plan rnu none.yaml", "did you mean run?"),
    ("plan chekc", "did you mean check?"),
    ("plan none.yaml", "needs an action and a file"),
    ("serve --kubernetes --ready --pod-rule shop:setle=1s", "did you mean settle?"),
    ("profiles cad", "did you mean caddy?"),
    ("run \u2013timeout 5s -- true", "typographic dash, not two hyphens: did you mean --timeout?"),
    (f"wait {NOWHERE} --signal TERM", "--signal is not an option of wait, only of stop and run"),
    (f"wait {NOWHERE} --dryrun", "--dry-run is not an option of wait, only of stop"),
    *((f"stop {NOWHERE} {words}", advice) for words, advice in [
        ("--dryrun", "did you mean --dry-run?"),
        ("dry-run", "did you mean --dry-run?"),
        ("\u2014dry\u2013run", "did you mean --dry-run?"),
        ("--Timeout=5s", "did you mean --timeout?"),
        ("--timeout5s", "did you mean --timeout=5s?"),
        ("'--timeout 5s'", "did you mean --timeout=5s?"),
        ("--timeout-seconds 5", "did you mean --timeout?"),
        ("--kill 5", "did you mean --kill-after?"),
        ("--d", "did you mean --detach or --dry-run?"),
        ("--sig TERM", "did you mean --signal or --signal-to?"),
        ("-q", "did you mean --quiet?"),
        ("--gate refus", "did you mean refuse?"),
        ("--signal SIGQIUT", "did you mean SIGQUIT?"),
        ("--signal usr", "did you mean USR1 or USR2?"),
        ("--protocol 443=htp2", "did you mean http2?"),
        ("--profile ndoe", "`ebbtide profiles` lists them"),
        ("--profile atuo", "did you mean auto?"),
    ]),
])
def test_mistake_gets_the_nearest_right_word(command, advice):
    done = ebbtide(*shlex.split(command))
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert advice in done.stderr


@pytest.mark.parametrize("command", [
    "show", "frobnicate", "''", "plan destroy none.yaml",
    *(f"stop {NOWHERE} {words}" for words in ["-n", "--force", "--podman", "--", "-", "--gate shut", "--signal 99"])])
def test_word_that_is_near_nothing_gets_no_guess(command):
    done = ebbtide(*shlex.split(command))
    assert done.returncode == 2 and "did you mean" not in done.stderr
    assert done.stderr.endswith(" Nothing was changed.\n")


@pytest.mark.parametrize("key", ["dry-run", "verbose", "help-all"])
def test_option_of_the_command_line_is_no_plan_key_or_pod_rule(tmp_path, key):
    (tmp_path / "plan.yaml").write_text(f"services:\n  - {{unit: web, {key}: true}}\n")
    assert f"unknown key '{key}'" in ebbtide("plan", "show", tmp_path / "plan.yaml").stderr
    assert "is not an option" in ebbtide("serve", "--kubernetes", "--ready", f"--pod-rule=shop:{key}").stderr

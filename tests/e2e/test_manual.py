"""The commands of the pages that need no guest do what those pages promise, and no link is broken."""
import re
import signal

import pytest

from harness.manual import CHECKOUT, Command, Reader, commands_in

# These load BPF programs, but what they check is the pages. Other scenarios check the same drains in the guests.
pytestmark = pytest.mark.host_only

PAGES = sorted(CHECKOUT.glob("docs/*.md"))
NOTHING_LOST = "No request was lost, and nothing is in doubt."
PGBENCH_ABORTED = 2


@pytest.fixture
def reader(box):
    with Reader(box) as reader:
        yield reader


@pytest.fixture
def reader_in_source_tree(reader):
    reader.run(f"cd {reader.source}")
    return reader


def assert_left_no_cgroup(reader):
    assert [path for path in reader.cgroup.path.iterdir() if path.is_dir()] == []


def test_commands_are_split_as_a_shell_would():
    page = ("# One\n```sh\n# a comment\ncat <<END\n# text\n\nEND\nls \\\n  -l\n```\n```text\nno command\n```\n"
            "## Two\n  ```console\n  $ if true; then\n  echo yes; fi\n  yes\n  ```\n")
    assert commands_in(page) == [Command("cat <<END\n# text\n\nEND", "One"), Command("ls \\\n  -l", "One"),
                                 Command("if true; then\necho yes; fi", "Two", printed="yes\n")]


def test_first_error_ends_a_page(reader):
    with pytest.raises(AssertionError, match="ended with status 1"):
        reader.run("false | cat; true")


def test_readme_demo_loses_requests_only_to_sigterm(reader_in_source_tree):
    transcript = reader_in_source_tree.follow("README.md", tested_by={"make test": "tests/run.sh"})
    assert re.search(r"^SIGTERM cut [1-9]\d* requests\. ebbtide cut 0\.$", transcript.of("make demo").output, re.M)
    titles = reader_in_source_tree.run("cd /usr/local/share/doc/ebbtide; head -qn 1 README.md docs/README.md")
    assert titles.output == "# ebbtide\n# The ebbtide manual\n"


def test_installing_leaves_the_package_and_an_image(reader_in_source_tree):
    reader = reader_in_source_tree
    commands = reader.commands("docs/installing.md")
    reader.run("dpkg --no-triggers -r ebbtide; rm -f build/ebbtide_*.deb build/ebbtide-image.tar")
    # Otherwise dpkg spends many seconds on the index of all man pages, and on compression.
    reader.run("rm -f /var/lib/man-db/auto-update; export DPKG_DEB_COMPRESSOR_LEVEL=0")
    for command in commands:
        reader.run(command)
    reader.run("test -x /usr/bin/ebbtide; test ! -e /usr/local/bin/ebbtide")
    version = reader.transcript.of("ebbtide --version").output.split()[1]
    for image in "build/ebbtide-image.tar", "~/ebbtide-image.tar":
        assert f"ebbtide:{version}" in reader.run(f"tar -xOf {image} manifest.json").output
    assert f"`ebbtide:{version}`" in (CHECKOUT / "docs/installing.md").read_text()


def test_tutorial_loses_requests_only_to_sigterm(reader_in_source_tree):
    transcript = reader_in_source_tree.follow("docs/tutorial.md")
    plain, drained = ({word: int(count) for count, word in map(str.split, result.output.splitlines())}
                      for result in transcript.all_of("uniq -c"))
    assert plain["FAILED"] > 0 and set(drained) == {"answered"}
    for looking in "ebbtide status", "--dry-run":
        assert re.search(r"\b[1-9]\d* requests?\b", transcript.of(looking).output)
    report = transcript.of("ebbtide stop --cgroup").output
    assert "/tutorial: drained after" in report and NOTHING_LOST in report
    assert_left_no_cgroup(reader_in_source_tree)


def test_workers_guide_loses_a_job_only_to_sigterm(reader):
    transcript = reader.follow("docs/workers.md", statuses={"kill -TERM": 128 + signal.SIGTERM})
    cut, last_done = (result.output.split() for result in transcript.all_of("tail -n 1 worker.log"))
    next_after_sigterm, next_after_drain = (int(result.output) for result in transcript.all_of("lindex"))
    assert cut == ["began", str(next_after_sigterm - 1)]
    assert last_done == ["finished", str(next_after_drain - 1)]

    journal = transcript.of("grep -E").output
    began, finished = (sorted(re.findall(rf"{word} (\d+)", journal)) for word in ("began", "finished"))
    assert began and began == finished
    assert len(finished) + int(transcript.of("llen").output) == 1000
    assert_left_no_cgroup(reader)


def test_databases_guide_cuts_no_transaction(reader):
    transcript = reader.follow("docs/databases.md", statuses={"wait $!": PGBENCH_ABORTED})
    report = transcript.of("ebbtide stop").output
    assert "/db: drained after" in report and "postgresql" in report
    assert re.findall(r"aborted in command (\d+)", transcript.of("aborted in").output) == ["0"] * 4
    assert "database system is shut down" in transcript.of("tail -n 1 server.log").output
    assert_left_no_cgroup(reader)


def prose_of(page):
    return re.sub(r"^ *```.*?^ *```$", "", page.read_text(), flags=re.M | re.S)


def anchors_of(page):
    """As GitHub makes them from the headings. It numbers those that repeat."""
    slugs = [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
             for heading in re.findall(r"^#+ (.*)", prose_of(page), re.M)]
    return {f"{slug}-{repeat}" if repeat else slug for slug in slugs for repeat in range(slugs.count(slug))}


def relative_links_of(page):
    """Each as the file and the anchor that it leads to."""
    targets = (target.partition("#") for target in re.findall(r"\]\(([^):\s]+)\)", prose_of(page)))
    return [((page.parent / path).resolve() if path else page, anchor) for path, _, anchor in targets]


def test_every_link_leads_to_a_page_and_a_heading():
    links = [(page, *link) for page in (CHECKOUT / "README.md", *PAGES) for link in relative_links_of(page)]
    broken = [f"{page.name}: {path.name}#{anchor}" for page, path, anchor in links
              if not path.exists() or anchor and anchor not in anchors_of(path)]
    assert links and not broken, "\n".join(broken)


def test_index_lists_every_page():
    index = CHECKOUT / "docs/README.md"
    assert {path for path, _ in relative_links_of(index)} == set(PAGES) - {index}

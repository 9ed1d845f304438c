"""make install, the Debian package, the man page and the completions."""
import contextlib
import gzip
import os
import pty
import re
import select
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

from harness.agent import BUILD, EBBTIDE, drain
from harness.clients import answers, is_refused
from harness.patience import PATIENCE
from harness.services import hold, release

CHECKOUT = BUILD.parent


def run(*command, **how):
    done = subprocess.run(command, capture_output=True, text=True, timeout=4 * PATIENCE, **how)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def make_command(*args):
    """Never rebuilds the binary under the tests that run beside these."""
    return "env", "-u", "MAKEFLAGS", "make", "-s", "-C", CHECKOUT, "-o", "build/ebbtide", *args


def make(*args, **how):
    return run(*make_command(*args), **how)


def verbs():
    return set(re.findall(r"^  ebbtide ([a-z]+)", run(EBBTIDE, "--help"), re.M))


def options_of(verb):
    """Each with its value and its help."""
    return {text.split()[0]: " ".join(text.split())
            for text in re.findall(r"^  (?:-\w, )?(--.*(?:\n      .*)+)", run(EBBTIDE, verb, "--help-all"), re.M)}


def drains_nginx(box, nginx, program):
    slow = hold(box)
    stop = drain(box, "stop", program=program).is_held_by("1 request")
    assert Path(f"/proc/{stop.process.pid}/exe").samefile(program) and is_refused()
    release(box)
    assert answers(slow) == [b"done"]
    assert stop.exits(0).json["outcome"] == "drained"
    assert nginx.wait(PATIENCE) == 0


@pytest.fixture(scope="module")
def deb():
    return max(BUILD.glob("ebbtide_*.deb"), key=os.path.getmtime)


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    path = tmp_path_factory.mktemp("install") / "my prefix"
    make("install", f"PREFIX={path}")
    return path


def test_unpacked_package_drains_a_service(box, nginx, deb):
    run("dpkg", "-x", deb, box.dir / "root")
    program = box.dir / "root/usr/bin/ebbtide"
    version, architecture = (run("dpkg-deb", "-f", deb, name).strip() for name in ("Version", "Architecture"))
    assert run(program, "--version") == f"ebbtide {version}\n"
    assert deb.name == f"ebbtide_{version}_{architecture}.deb"
    drains_nginx(box, nginx, program)


@pytest.mark.host_only
def test_package_is_owned_by_root_and_starts_nothing(deb, tmp_path):
    run("dpkg-deb", "-R", deb, tmp_path)
    assert sorted(os.listdir(tmp_path / "DEBIAN")) == ["control", "md5sums"]
    listing = [line.split() for line in run("dpkg-deb", "-c", deb).splitlines()]
    assert {(mode, owner) for mode, owner, *_ in listing} == \
        {(mode, "root/root") for mode in ("drwxr-xr-x", "-rwxr-xr-x", "-rw-r--r--")}
    assert b"/usr/share/ebbtide/drain.conf" in gzip.decompress(
        (tmp_path / "usr/share/man/man8/ebbtide.8.gz").read_bytes())


@pytest.mark.host_only
def test_package_is_reproducible(tmp_path):
    maintainer = "Packager's \"name\" <root@localhost>"
    for name, umask, zone in ("first", 0o022, "UTC0"), ("second", 0o077, "EAST-14"):
        make("deb", f"DEB={tmp_path / name}", f"DEB_MAINTAINER={maintainer}", umask=umask,
             env=os.environ | {"SOURCE_DATE_EPOCH": "1000036800", "TZ": zone})
    assert (tmp_path / "first").read_bytes() == (tmp_path / "second").read_bytes()
    assert run("dpkg-deb", "-f", tmp_path / "first", "Maintainer") == maintainer + "\n"
    listing = run("dpkg-deb", "-c", tmp_path / "first", env=os.environ | {"TZ": "UTC0"})
    assert all("2001-09-09 12:00" in line for line in listing.splitlines())


@pytest.mark.guest_only
def test_dpkg_installs_and_removes_it(box, nginx, deb):
    run("dpkg", "--no-triggers", "-i", deb)
    files = [path for path in map(Path, run("dpkg", "-L", "ebbtide").splitlines()) if path.is_file()]
    assert Path("/usr/lib/systemd/system/ebbtide.service") in files
    assert not list(Path("/etc/systemd/system").glob("*/ebbtide.service"))
    drains_nginx(box, nginx, Path("/usr/bin/ebbtide"))
    run("dpkg", "--no-triggers", "-r", "ebbtide")
    assert [path for path in files if path.exists()] == []


def test_staged_install_drains_a_service_and_uninstall_leaves_nothing(box, nginx):
    stage = box.dir / "it's a stage"
    where = f"DESTDIR={stage}", "PREFIX=/opt/my tools"
    root = stage / "opt/my tools"
    (root / "bin").mkdir(parents=True)
    (root / "bin/neighbour").touch()
    make("install", *where)

    assert r"ExecStart=/opt/my\x20tools/bin/ebbtide serve" in (root / "lib/systemd/system/ebbtide.service").read_text()
    assert r"ExecStop=+/opt/my\x20tools/bin/ebbtide stop" in (root / "share/ebbtide/drain.conf").read_text()
    assert r"ExecStop=+/opt/my\x20tools/bin/ebbtide stop" in (root / "share/doc/ebbtide/docs/systemd.md").read_text()
    assert (root / "share/doc/ebbtide/docs/reference.md").exists()
    assert [path for path in stage.rglob("*") if path.is_file() and bytes(stage) in path.read_bytes()] == []
    drains_nginx(box, nginx, root / "bin/ebbtide")

    make("uninstall", *where)
    assert [path for path in stage.rglob("*") if not path.is_dir() or "ebbtide" in path.name] == \
        [root / "bin/neighbour"]


@pytest.mark.host_only
def test_libraries_that_a_static_library_needs_are_linked(tmp_path):
    (tmp_path / "libelf.pc").write_text(
        "Name: libelf\nDescription:\nVersion: 0.192\nLibs: -lelf\nLibs.private: -lzstd\n")
    commands = run("env", "-u", "MAKEFLAGS", f"PKG_CONFIG_PATH={tmp_path}", "make", "-n", "-C", CHECKOUT,
                   "-W", "build/agent/main.o", "build/ebbtide")
    assert re.search(r"-static -o build/ebbtide .* -lelf .*-lzstd", commands)


@pytest.mark.host_only
@pytest.mark.parametrize("bad", ["relative", "/100%", "/it's"])
def test_prefix_that_a_unit_could_not_hold_is_refused(tmp_path, bad):
    done = subprocess.run(make_command("install", f"DESTDIR={tmp_path}/", f"PREFIX={bad}"), capture_output=True)
    assert done.returncode and b"give an absolute path" in done.stderr
    assert os.listdir(tmp_path) == []


@pytest.mark.host_only
@pytest.mark.parametrize("lack, message", [("CLANG=no-clang", "no-clang is missing"),
                                           ("LIBS=-lno-library", "a static library is missing")])
def test_build_says_what_to_install(tmp_path, lack, message):
    shutil.copy(CHECKOUT / "Makefile", tmp_path)
    for directory in "agent", "bpf", "deploy", "include", "tests", "vmtest":
        (tmp_path / directory).symlink_to(CHECKOUT / directory)
    done = subprocess.run(["make", "-C", tmp_path, lack], capture_output=True, text=True)
    assert done.returncode and message in done.stderr
    assert "deploy/install-deps.sh build" in done.stderr and "libbpf-dev" in done.stderr


@pytest.mark.host_only
def test_man_page_renders_cleanly_with_every_option_of_every_verb(prefix):
    page = subprocess.run(["groff", "-man", "-ww", "-Tascii", "-P-cbou", prefix / "share/man/man8/ebbtide.8"],
                          capture_output=True, text=True, check=True)
    assert page.stderr == "" and not re.search("@[A-Z]+@", page.stdout)
    text = " ".join(page.stdout.split())
    assert "stop" in verbs() and "--timeout" in options_of("stop")
    for verb in verbs():
        assert f"ebbtide {verb} [OPTION...]" in text
        for entry in options_of(verb).values():
            assert re.search(rf"{re.escape(entry)} For [a-z, ]*\b{verb}\b", text), f"{verb} {entry}"


def candidates(directory, *words):
    kind, *lines = run(directory / "candidates", *words).splitlines()
    return kind, {line.split("\t")[0] for line in lines}


@pytest.mark.host_only
def test_every_verb_and_option_is_a_candidate(prefix):
    assert candidates(prefix / "share/ebbtide", "") == ("words", verbs())
    for verb in verbs():
        assert candidates(prefix / "share/ebbtide", verb, "--") == ("words", {*options_of(verb), "--help"})


@pytest.mark.host_only
def test_operands_are_completed_from_the_help_alone(tmp_path):
    program = tmp_path / "program"
    program.write_text(r"""#!/bin/sh
        printf 'Verbs:\n  ebbtide sail [OPTION...] in|out FILE\n      A summary.\n\nOptions:\n'
        printf '  %s\n      A summary.\n      Verbs: sail.\n' '--crew N' '-h, --help'""")
    program.chmod(0o755)
    (tmp_path / "help.tsv").write_text(run(CHECKOUT / "deploy/install/help-table.sh", program))
    shutil.copy(CHECKOUT / "deploy/completion/candidates.sh", tmp_path / "candidates")
    assert candidates(tmp_path, "sail", "--crew", "2", "") == ("words", {"in", "out"})
    assert candidates(tmp_path, "sail", "out", "") == ("files", set())
    assert candidates(tmp_path, "sail", "out", "file", "") == ("words", {"--crew", "--help"})


# Each finds the completion by its own rules, and has an `ebbtide` that prints its arguments.
PRINTER = """ebbtide() { printf '<%s>' "$@"; echo ' E'ND; }"""
SHELLS = {
    "bash": (["bash", "--norc", "-i"], f". /usr/share/bash-completion/bash_completion; {PRINTER}"),
    "zsh": (["zsh", "-f", "-i"],
            f"fpath+=($XDG_DATA_DIRS/zsh/site-functions); autoload compinit; compinit -uD; {PRINTER}"),
    "fish": (["fish", "--private", "-i"], "function ebbtide; printf '<%s>' $argv; echo ' E'ND; end"),
}


@contextlib.contextmanager
def terminal(box, prefix, shell):
    """Yields a function that types a line, and returns the arguments that `ebbtide` then got."""
    command, setup = SHELLS[shell]
    ours, theirs = pty.openpty()
    # Without this directory, fish starts to parse every man page.
    (box.dir / ".local/share/fish/generated_completions").mkdir(parents=True)
    box.spawn(["setsid", "--ctty", "--wait", *command], stdin=theirs, stdout=theirs, stderr=theirs,
              env={"HOME": str(box.dir), "TERM": "dumb", "XDG_DATA_DIRS": str(prefix / "share"),
                   "PATH": f"{prefix}/bin:/usr/bin:/bin"})

    def enter(line):
        os.write(ours, line.encode() + b"\n")
        shown = ""
        while not (printed := re.search(r"<([^\r\n]*)> END", shown)):
            assert select.select([ours], [], [], PATIENCE)[0], shown
            shown += os.read(ours, 4096).decode(errors="replace")
        return printed[1].split("><")

    try:
        enter(f"{setup}; ebbtide ready")
        yield lambda line: enter(f"ebbtide {line}")
    finally:
        os.close(ours)
        os.close(theirs)


@pytest.mark.host_only
@pytest.mark.parametrize("shell", SHELLS)
def test_tab_completes(box, prefix, shell):
    box.tree.child(r"shop/web\x2dfront.service")
    (box.dir / "busy file").touch()
    tree, path = box.tree.name, box.tree.path
    expected = {
        "susp\t": "suspend",
        "stop --on-t\tab\t": "stop --on-timeout abort",
        "stop --now --gate=h\t": "stop --now --gate=hold",
        "status --protocol 443=req\t": "status --protocol 443=request-reply",
        "stop --consumer 127.0.0.1:5672=pus\t": "stop --consumer 127.0.0.1:5672=push",
        "stop --signal QU\t--signal SIGWI\t": "stop --signal QUIT --signal SIGWINCH",
        f"stop --cgroup {tree}/sh\tw\t": rf"stop --cgroup '{tree}/shop/web\x2dfront.service'",
        f"stop --cgroup {path}/outs\t": f"stop --cgroup {path}/outside",
        f"stop --under {tree} --unit w\t": rf"stop --under {tree} --unit 'web\x2dfront.service'",
        "wait --busy-file bu\t": "wait --busy-file 'busy file'",
        "wait --busy-file=bu\t": "wait '--busy-file=busy file'",
        "run --gate=open -- sha256s\t": "run --gate=open -- sha256sum",
        "run --settle 1s sha256s\t": "run --settle 1s sha256sum",
        "run -- cat bu\t": "run -- cat 'busy file'",
        "stop --profile cad\t--profile=no\t": "stop --profile caddy --profile=none",
        "status --profile ./bu\t": "status --profile './busy file'",
        "profiles varn\t": "profiles varnish",
        "help susp\t": "help suspend",
        "-v run -- sha256s\t": "-v run -- sha256sum",
        "stop --dry\t--verb\t--help-a\t": "stop --dry-run --verbose --help-all",
        "doctor --on-t\t": "doctor --on-t",
    }
    with terminal(box, prefix, shell) as enter:
        got = {line: [word.removesuffix("/") for word in enter(line)] for line in expected}
    assert got == {line: shlex.split(words) for line, words in expected.items()}

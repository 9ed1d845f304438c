"""Runs the commands of the manual as they are printed, with the Debian package that `make deb` has built.

    with Reader(box) as reader:
        transcript = reader.follow("docs/tutorial.md")
    assert "drained" in transcript.of("ebbtide stop --cgroup").output

A test that must act between two commands loops over `reader.commands(page)`, and calls `reader.run` itself.
"""
import contextlib
import os
import re
import shlex
import shutil
import subprocess
import tempfile
import textwrap
from dataclasses import dataclass
from pathlib import Path

from harness.agent import BUILD
from harness.patience import IN_GUEST, PATIENCE, until
from harness.sandbox import Cgroup, cgroup2_mount

CHECKOUT = BUILD.parent
INSTALLED_MANUAL = "/usr/share/doc/ebbtide"
PROMPT = "$ "

# It starts in the reader's directory, in new namespaces. Afterwards the test's cgroup is the root of the
# tree, and what is written to the system's directories or to the checkout stays in memory.
ISOLATE = """
mkdir layers source
mount -t tmpfs tmpfs layers
overlay() {
    layer=$(mktemp -d -p layers)
    mkdir $layer/upper $layer/work
    chmod --reference="$1" $layer/upper
    mount -t overlay -o "lowerdir=$1,upperdir=$layer/upper,workdir=$layer/work" overlay "$2"
}
overlay "$1" source
for directory in /usr /etc /var /opt /srv; do
    overlay $directory $directory
done
umount --lazy /sys/fs/cgroup
mount -t cgroup2 cgroup2 /sys/fs/cgroup
for directory in /run /dev/shm /tmp; do
    mount -t tmpfs -o mode="$(stat -c %a $directory)" tmpfs $directory
done
mkdir -p "$PWD"
mount --no-canonicalize --rbind . "$PWD"
exec bash
"""


@dataclass
class Command:
    text: str
    heading: str = ""  # the nearest one above it
    printed: str = ""  # the output that the page shows


@dataclass
class Result:
    command: Command
    status: int
    log: Path

    @property
    def output(self):
        """Both streams. What the command left in the background may still add to it."""
        return self.log.read_text(errors="replace")


class Transcript(list):
    def all_of(self, words):
        return [result for result in self if words in result.command.text]

    def of(self, words):
        """The result of the only command that has these words."""
        found = self.all_of(words)
        assert len(found) == 1, f"{len(found)} commands have {words!r}"
        return found[0]


def is_complete(text):
    """Whether a shell would run it, and not prompt for another line."""
    if text.endswith("\\"):
        return False
    syntax = subprocess.run(["bash", "-n"], input=text, text=True, capture_output=True)
    return not (syntax.returncode or syntax.stderr)


def commands_in_block(block, heading, has_prompts):
    commands, lines = [], iter(block.splitlines())
    for line in lines:
        if has_prompts and not line.startswith(PROMPT):
            assert commands, f"a console block under {heading!r} begins with output: make it a text block"
            commands[-1].printed += line + "\n"
        elif line.strip() and not line.startswith("#"):
            text = line.removeprefix(PROMPT)
            while not is_complete(text):
                line = next(lines, None)
                assert line is not None, f"this command does not end: {text}"
                text += "\n" + line
            commands.append(Command(text, heading))
    return commands


def commands_in(markdown):
    """Each command of the ```sh blocks, and each after a prompt in the ```console blocks."""
    commands, heading = [], ""
    for found in re.finditer(r"^#+ (?P<heading>[^\n]+)|^ *```(?P<kind>\w*)\n(?P<block>.*?)^ *```$",
                             markdown, re.M | re.S):
        heading = found["heading"] or heading
        assert found["kind"] not in ("bash", "shell"), f"the block under {heading!r} would not be run: call it sh"
        if found["kind"] in ("sh", "console"):
            commands += commands_in_block(textwrap.dedent(found["block"]), heading, found["kind"] == "console")
    return commands


def check_apt_get(command):
    """A test has no network. So it checks that the packages are among those that `make test` has installed."""
    words = shlex.split(command.text, comments=True)[1:]
    if words != ["update"]:
        verb, *packages = (word for word in words if not word.startswith("-"))
        known = {package for name in ("build", "test") for package in subprocess.check_output(
            [CHECKOUT / "deploy/install-deps.sh", "--list", name], text=True).split()}
        assert verb == "install" and packages and known.issuperset(packages), command.text


class Reader(contextlib.ExitStack):
    """One root shell in an empty directory, on a machine where the package is installed.

    With a sandbox, the shell has the sandbox's network, and its own cgroup tree, mounts and process ids.
    `source` is then a copy of the built checkout. Without one, which only a guest allows, the shell has the
    guest itself, with its systemd, containers or cluster. `env` adds to the shell's environment.
    """

    def __init__(self, box=None, env=None):
        super().__init__()
        assert box or IN_GUEST, "the manual's commands would change this machine"
        self.box, self.env = box, env or {}
        self.transcript = Transcript()

    def __enter__(self):
        super().__enter__()
        try:
            self._start_shell()
            self._install_package()
        except BaseException:
            self.close()
            raise
        return self

    def _start_shell(self):
        if self.box:
            self.dir = Path(tempfile.mkdtemp(dir=self.box.dir))
            # The pages have services that run as other users.
            self.box.dir.chmod(0o755)
            self.source = self.dir / "source"
            parent = self.box.tree
            command = ["unshare", "--cgroup", "--mount", "--pid", "--fork", "--mount-proc",
                       "sh", "-ec", ISOLATE, "sh", CHECKOUT]
        else:
            self.dir = Path(tempfile.mkdtemp(prefix="ebbtide-reader-", dir="/tmp"))
            parent, command = Cgroup(cgroup2_mount()), ["bash"]
        self.dir.chmod(0o755)
        self.home = self.dir / "home"
        self.home.mkdir()
        self.cgroup = parent.child(self.dir.name)
        environment = {"PATH": "/usr/sbin:/usr/bin:/sbin:/bin:/usr/local/sbin:/usr/local/bin",
                       "HOME": str(self.home), "LANG": "C.UTF-8"} | self.env
        self.shell = subprocess.Popen(self.cgroup.wrap(command), cwd=self.dir, env=environment, text=True,
                                      stdin=subprocess.PIPE, start_new_session=True)
        self.callback(self.shell.communicate)
        self.callback(self.cgroup.remove)
        # With job control, as at a terminal, a background command does not ignore SIGINT and SIGQUIT.
        self.run("set -m -o errexit -o pipefail; cd")

    def _install_package(self):
        package = shutil.copy(max(BUILD.glob("ebbtide_*.deb"), key=os.path.getmtime), self.dir)
        # The dpkg of a container image is often told to leave manuals out.
        self.run(f"dpkg --no-triggers --path-include='*' -i {package}")
        if not self.box:
            self.callback(subprocess.run, ["dpkg", "--no-triggers", "-r", "ebbtide"], capture_output=True, check=True)

    def run(self, command, status=0):
        """Types a Command or a string, and waits for the prompt. The command must end with that status."""
        command = Command(command) if isinstance(command, str) else command
        script, log, ended = (self.dir / f"{len(self.transcript)}.{kind}" for kind in ("sh", "log", "status"))
        script.write_text(command.text + "\n")
        log.touch()
        typed = f". {script} </dev/null >>{log} 2>&1"
        print(f"{typed} && echo 0 >{ended} || echo $? >{ended}" if status else f"{typed}; echo $? >{ended}",
              file=self.shell.stdin, flush=True)
        until(lambda: self.shell.poll() is not None or ended.exists() and ended.read_text(),
              lambda: f"`{command.text}`, which has printed:\n{log.read_text()}", 6 * PATIENCE)
        result = Result(command, int(ended.read_text()) if ended.exists() else self.shell.returncode, log)
        self.transcript.append(result)
        # pytest shows this when a test fails.
        print(f"{PROMPT}{command.text}\n{result.output}", end="")
        assert ended.exists() and result.status == status, \
            f"`{command.text}` ended with status {result.status}:\n{result.output}"
        return result

    def commands(self, page):
        """Those of the installed page, such as "README.md" or "docs/tutorial.md"."""
        self.run(f"cp {INSTALLED_MANUAL}/{page} {self.dir}/page.md")
        return commands_in((self.dir / "page.md").read_text())

    def follow(self, page, statuses=None, tested_by=None):
        """Runs the whole page, and returns its Transcript.

        Both tables are keyed by words of a command. `statuses` has those that are meant to fail. `tested_by` has
        those that cannot run in a test, each with the file of the checkout that covers it.
        """
        statuses, tested_by = statuses or {}, tested_by or {}
        commands, transcript = self.commands(page), Transcript()
        for words in (*statuses, *tested_by):
            assert any(words in command.text for command in commands), f"{page} has no command with {words!r}"
        for command in commands:
            if covering := [path for words, path in tested_by.items() if words in command.text]:
                assert all((CHECKOUT / path).exists() for path in covering), covering
            elif command.text.startswith("apt-get "):
                check_apt_get(command)
            else:
                status = next((status for words, status in statuses.items() if words in command.text), 0)
                transcript.append(self.run(command, status))
        assert transcript, f"{page} has no command to run"
        return transcript

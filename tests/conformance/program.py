"""What the suite needs to know about a program, and the list of them all."""
import shutil
from collections import namedtuple

from harness import services

APPS = services.APPS.parents[1] / "conformance/apps"
BUILT = services.BUILD / "tests/conformance"

Program = namedtuple("Program", "command client is_tls")
PROGRAMS = {}
WITHOUT_TLS = {}


def program(name, client, no_tls=None, only_tls=False):
    """
    Registers a function that prepares a sandbox, and returns the command to run in its target. The same function and
    client also make NAME-tls, in a sandbox that has TLS turned on, unless `no_tls` says why they cannot.
    """

    def register(command):
        PROGRAMS[name] = Program(command, client, only_tls)
        if no_tls:
            WITHOUT_TLS[name] = no_tls
        elif not only_tls:
            PROGRAMS[f"{name}-tls"] = Program(command, client, True)
        return command

    return register


def write(box, name, text):
    path = box.dir / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(line.strip() + "\n" for line in text.strip().splitlines()))
    return path


def directory_for_nobody(box, name):
    """For programs that refuse to run as root, or that drop its rights."""
    box.dir.chmod(0o755)
    path = box.dir / name
    path.mkdir()
    shutil.chown(path, "nobody", "nogroup")
    return path


def as_nobody(*command):
    return ["setpriv", "--reuid", "nobody", "--regid", "nogroup", "--clear-groups", *command]

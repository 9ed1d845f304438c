"""Waiting on a condition, with a deadline that fails."""
import os
import signal
import time

IN_GUEST = os.environ.get("EBBTIDE_TEST_GUEST") == "1"
IS_EMULATED = os.environ.get("EBBTIDE_TEST_EMULATED") == "1"

# An emulated guest is some twenty times slower. Nothing asserts speed; this only bounds a hang.
PATIENCE = 120 if IN_GUEST else 20

# For an agent that must have started within one of the product's own time limits, whatever runs beside it.
PROMPTLY = ("nice", "-n", "-20")
# Under steady traffic an emulated guest has no time left to load the agent's programs, unless the agent goes first.
URGENTLY = PROMPTLY if IS_EMULATED else ()

# The fault tests are seeded. `make soak` runs their long form.
SOAKS = os.environ.get("EBBTIDE_SOAK") == "1"
SEED = int(os.environ.get("EBBTIDE_SEED", 1))


def soak_size(count):
    """An emulated guest would take hours for the whole count, so it does a tenth."""
    return count // 10 if IS_EMULATED else count


def until(condition, what, patience=PATIENCE):
    deadline = time.monotonic() + patience
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what() if callable(what) else what}"
        time.sleep(0.1 if IN_GUEST else 0.01)
    return result


def halt(process):
    """Returns once every thread has stopped. Until then, one of them may still accept a client."""
    process.send_signal(signal.SIGSTOP)
    os.waitpid(process.pid, os.WUNTRACED)

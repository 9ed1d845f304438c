"""Which cases run."""
import os
from fnmatch import fnmatch

from conformance import resident
from conformance.programs import PROGRAMS
from conformance.trial import CASES

ALL = [(name, case) for name in PROGRAMS for case in CASES]

# These need only the packages and the programs of `make test`, and none of them takes the timeout.
SHORT = """nginx haproxy gunicorn php-fpm node/idle node/load node-tls/slow go grpc
           postgresql/slow redis/idle redis-tls/slow"""
SHORT_RESIDENT = {("nginx", "idle"), ("node", "load"), ("postgresql", "slow")}


def runs_resident(name, case, is_short):
    return resident.qualifies(PROGRAMS[name]) and (not is_short or (name, case) in SHORT_RESIDENT)


def selected(is_short):
    """EBBTIDE_CASES holds patterns such as `nginx`, `redis/slow` and `*/idle`."""
    patterns = (os.environ.get("EBBTIDE_CASES") or (SHORT if is_short else "*")).split()
    chosen = set()
    for pattern in patterns:
        matches = {(name, case) for name, case in ALL if fnmatch(name, pattern) or fnmatch(f"{name}/{case}", pattern)}
        assert matches, f"no case matches {pattern!r}"
        chosen |= matches
    # The load cases take longest, so they start first.
    return sorted(chosen, key=lambda key: (key[1] != "load", ALL.index(key)))

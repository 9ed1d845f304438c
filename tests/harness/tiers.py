"""Which scenarios run on the build machine, and which in a guest. docs/testing.md has the markers."""
import os
import zlib

from harness.patience import IN_GUEST

# A scenario takes an emulated guest about 10 s, so the sample has only one in this many.
CORE_ONE_IN, OTHERS_ONE_IN = 16, 120


def can_run_here(item):
    has_systemd = IN_GUEST and os.environ.get("EBBTIDE_TEST_INIT") == "systemd"
    return has_systemd == bool(item.get_closest_marker("systemd_only")) and \
        not item.get_closest_marker("host_only" if IN_GUEST else "guest_only")


def marker_for(item, name):
    """A marker with keywords, such as every_kernel(tls=False), is only for the cases that have those parameters."""
    return next((marker for marker in item.iter_markers(name)
                 if all(item.callspec.params[key] == value for key, value in marker.kwargs.items())), None)


def is_core(item):
    return any(marker_for(item, name) for name in ("every_arch", "every_kernel", "guest_only", "systemd_only"))


def checksum(item):
    """It depends on the name alone, so adding a test changes little else."""
    return zlib.crc32(item.name.encode())


def is_sampled(item):
    if marker_for(item, "guest_only") or marker_for(item, "always_sampled"):
        return True
    one_in = CORE_ONE_IN if is_core(item) else OTHERS_ONE_IN
    return checksum(item) % one_in == 0 and not (marker_for(item, "needs_speed") or marker_for(item, "never_sampled"))


def shard(text):
    index, count = map(int, text.split("/"))
    if not 1 <= index <= count:
        raise ValueError(text)
    return index, count


def select(items, scenarios, part):
    """`scenarios` is "arch", "core", "sample" or "all", and `part` comes from shard()."""
    items = list(filter(can_run_here, items))
    if scenarios == "arch":
        items = [item for item in items if marker_for(item, "every_arch")]
    elif scenarios == "core":
        items = [item for item in items if is_core(item)]
    elif scenarios == "sample":
        items = list(filter(is_sampled, items))
    index, count = part
    return [item for item in items if checksum(item) % count == index - 1]

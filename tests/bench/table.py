"""What the benchmarks have in common."""
import math
import os
import platform
import re
import statistics
import sys
from pathlib import Path

from harness.bpf import descriptions
from harness.sandbox import missing_rights

ROUNDS = int(os.environ.get("ROUNDS", 20))


def start_report(what):
    if reason := missing_rights():
        sys.exit(f"The benchmark {reason}.")
    print(f"\nLinux {platform.release()}, {os.cpu_count()} cores, {what}\n")


def spread(values, digits=0):
    return f"{statistics.median(values):.{digits}f} ({min(values):.{digits}f} to {max(values):.{digits}f})"


def quartiles(values):
    low, median, high = statistics.quantiles(values, method="inclusive")
    return f"{median:.3f} ({low:.3f} to {high:.3f})"


def median_bounds(values):
    """The true median lies between these in 95 runs of 100, whatever the distribution."""
    rank = max(round((len(values) - 1.96 * math.sqrt(len(values))) / 2) - 1, 0)
    return f"{sorted(values)[rank]:.3f} to {sorted(values)[-1 - rank]:.3f}"


def status_number(pid, key):
    return int(re.search(rf"^{key}:\s*(\d+)", Path(f"/proc/{pid}/status").read_text(), re.M)[1])


def cpu_seconds(pid):
    return int(Path(f"/proc/{pid}/schedstat").read_text().split()[0]) / 1e9


def bpf_mb(pid):
    """What the kernel says that its programs and maps take. Each is counted once."""
    sizes = {re.search(r"(map|prog)_id:.*", info)[0]: int(size[1])
             for info in descriptions(pid) if (size := re.search(r"memlock:\s*(\d+)", info))}
    return sum(sizes.values()) / 2**20

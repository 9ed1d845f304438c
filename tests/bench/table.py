"""What the benchmarks have in common."""
import os
import platform
import statistics
import sys

from harness.sandbox import missing_rights

ROUNDS = int(os.environ.get("ROUNDS", 20))


def start_report(what):
    if reason := missing_rights():
        sys.exit(f"The benchmark {reason}.")
    print(f"\nLinux {platform.release()}, {os.cpu_count()} cores, {what}\n")


def spread(values):
    return f"{statistics.median(values):.0f} ({min(values):.0f} to {max(values):.0f})"


def quartiles(values):
    low, median, high = statistics.quantiles(values, method="inclusive")
    return f"{median:.3f} ({low:.3f} to {high:.3f})"

"""Where the time goes when a saturated nginx is followed. See docs/figures.md."""
import collections
import re
import subprocess

from bench.overhead import LOADS, ebbtide
from bench.table import ROUNDS, start_report
from bench.twins import Nginx, Wrk, twins_on_one_core
from harness.clients import LOCAL

SECONDS, SAMPLE_NS = max(ROUNDS // 2, 1), 100_000
PROFILED_LOADS = "keep-alive", "a connection per request"
# A sample belongs to the first row that matches a function on its stack, so a callee comes before its caller.
KERNEL_ROWS = {
    "allocating and freeing the socket's state": r"bpf_local_storage_update|bpf_sk_storage_(free|clone|delete)",
    "finding the socket's state": r"bpf_sk_storage_get",
    "copying the heads, which a program cannot read in place": r"bpf_skb_load_bytes",
    "reading the heads, and keeping the state": r"bpf_prog_[0-9a-f]{16}",
    "the kernel's call of any program, for each packet": r"__cgroup_bpf_run_filter_skb",
}
AGENT_ROW = "the agent, which passes over each socket in TIME_WAIT"


def row_of(sample):
    """None for work that would also be done with nothing watching."""
    command, *stack = sample.split()
    if command == "ebbtide":
        return AGENT_ROW
    return next((row for row, pattern in KERNEL_ROWS.items() if any(re.match(pattern, each) for each in stack)), None)


def profile(box, name):
    """Counts the samples of each row."""
    data = box.dir / "perf.data"
    with ebbtide(box), Wrk(box, Nginx, LOCAL, (box.target, box.client, box.helper), *LOADS[name]) as load:
        pids = ",".join(str(pid) for group in load.groups for pid in group.pids())
        subprocess.run(["perf", "record", "--quiet", "--no-buildid-cache", "--event=cpu-clock", f"--count={SAMPLE_NS}",
                        "-g", "--kernel-callchains", f"--pid={pids}", f"--output={data}", "sleep", str(SECONDS)],
                       check=True)
        # perf looks the names of the BPF programs up, so they must still be loaded.
        script = subprocess.run(["perf", "script", "--fields=comm,ip,sym", f"--input={data}"], check=True,
                                stdout=subprocess.PIPE, text=True).stdout
    return collections.Counter(filter(None, map(row_of, script.strip().split("\n\n"))))


def main():
    start_report(f"{SECONDS} s of each load, sampled every {SAMPLE_NS // 1000} us")
    with twins_on_one_core(Nginx) as box:
        profiles = [profile(box, name) for name in PROFILED_LOADS]
    print("| Share of the added time | " + " | ".join(PROFILED_LOADS) + " |\n" + "|---" * 3 + "|")
    for row in (*reversed(KERNEL_ROWS), AGENT_ROW):
        print(f"| {row} | " + " | ".join(f"{each[row] / each.total():.0%}" for each in profiles) + " |")


if __name__ == "__main__":
    main()

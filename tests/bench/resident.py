"""What a resident agent costs on a full node, and whether it grows with use. See docs/figures.md."""
import os
import re
import subprocess
import sys
import time
from pathlib import Path

from bench.table import cpu_seconds, spread, start_report, status_number
from harness import bpf, services
from harness.clients import PORT, Client
from harness.patience import until
from harness.pods import Node
from harness.sandbox import Sandbox
from harness.watchers import Exporter, series

PODS, IDLE_SECONDS, SCRAPES, SCRAPE_GAP_SECONDS = 110, 30, 10, 15
CONNECTIONS, ROUND_SECONDS, ROUNDS_MAX = int(os.environ.get("CONNECTIONS", 1_000_000)), 3, 70
CPU_TARGET_PERCENT, MEMORY_TARGET_MB, GROWTH_TARGET_MB = 0.5, 25, 0.5
# The whole machine moves this figure. The least that is kept for a connection is a struct conn, of 184 bytes.
SLAB_TARGET_BYTES = 32

missed = []


def row(measure, text, value=None, limit=None):
    is_missed = limit is not None and value >= limit
    missed.extend([measure] * is_missed)
    print(f"| {measure} | {'**' * is_missed}{text}{'**' * is_missed} | {'' if limit is None else f'under {limit}'} |",
          flush=True)


def bpf_mb(pid):
    """Also counts the programs and maps that it holds only through a link or a table of tail calls."""
    programs = {each["id"]: each for each in bpf.bpftool("prog", "show")}
    maps = {each["id"]: each for each in bpf.bpftool("map", "show")}
    held = [each.split() for each in bpf.objects_of(pid)]
    program_ids = {int(number) for kind, number in held if kind == "prog_id"}
    map_ids = {int(number) for kind, number in held if kind == "map_id"}
    program_ids |= {int.from_bytes(bytes(int(byte, 16) for byte in entry["value"]), sys.byteorder)
                    for number in map_ids if maps[number]["type"] == "prog_array"
                    for entry in bpf.bpftool("map", "dump", "id", number) if isinstance(entry["value"], list)}
    map_ids |= {number for each in program_ids for number in programs[each].get("map_ids", [])}
    return (sum(programs[each]["bytes_memlock"] for each in program_ids) +
            sum(maps[each]["bytes_memlock"] for each in map_ids)) / 2**20


def memory_mb(pid):
    return status_number(pid, "VmRSS") / 1024, bpf_mb(pid)


def memory_row(measure, pid):
    resident, in_kernel = memory_mb(pid)
    row(f"{measure}: resident + BPF memory, MB", f"{resident:.1f} + {in_kernel:.1f}", resident + in_kernel,
        MEMORY_TARGET_MB)


def slab_bytes():
    return int(re.search(r"SUnreclaim:\s*(\d+)", Path("/proc/meminfo").read_text())[1]) * 1024


def await_rest(pid):
    def rests():
        before = cpu_seconds(pid)
        time.sleep(1)
        return cpu_seconds(pid) == before

    until(rests, "the agent to come to rest")


def measure_quiet(box, pods, pid):
    for pod in pods:
        box.enter_context(Client(pod.address).get().socket)
    await_rest(pid)
    cpu = cpu_seconds(pid)
    time.sleep(IDLE_SECONDS)
    idle_percent = (cpu_seconds(pid) - cpu) / IDLE_SECONDS * 100
    row("Never scraped: % of a core", f"{idle_percent:.3f}", idle_percent, CPU_TARGET_PERCENT)
    memory_row("Never scraped", pid)

    seen = Exporter.samples()
    if not all(seen[series("requests_total", pod.cgroup)] == 1 for pod in pods):
        sys.exit("A pod was not followed.")
    percents = []
    for _ in range(SCRAPES):
        time.sleep(1)
        cpu = cpu_seconds(pid)
        Exporter.text()
        percents.append((cpu_seconds(pid) - cpu) / SCRAPE_GAP_SECONDS * 100)
    row(f"A scrape: % of a core, at one in {SCRAPE_GAP_SECONDS} s", spread(percents, 2), sorted(percents)[SCRAPES // 2],
        CPU_TARGET_PERCENT)
    memory_row("Scraped", pid)


def measure_churn(box, node, agent):
    pid, busy = agent.process.pid, node.pod("systemd")
    busy.start(services.nginx(box, listen=(PORT,), backend="return 204;", workers=1))

    def one_round():
        """Returns how many connections came and went. So does one pod."""
        visitor = node.pod("systemd")
        visitor.start_server()
        Client(visitor.address).get().socket.close()
        with busy.entered():
            wrk = box.spawn(["wrk", "-t1", "-c64", f"-d{ROUND_SECONDS}s", "-H", "Connection: close",
                             f"http://127.0.0.1:{PORT}/"], box.outside, stdout=subprocess.PIPE, text=True)
        count = int(re.search(r"(\d+) requests in", wrk.communicate()[0])[1])
        visitor.cgroup.remove()
        visitor.netns.close()
        Exporter.text()
        return count

    def holdings():
        await_rest(pid)
        return sum(memory_mb(pid)), slab_bytes(), len(agent.open_files()) + bpf.inotify_watches(pid)

    warm_up = one_round() + one_round()
    before, counts = holdings(), []
    while sum(counts) < CONNECTIONS and len(counts) < ROUNDS_MAX:
        counts.append(one_round())
    if sum(counts) < CONNECTIONS:
        missed.append(f"the time for {CONNECTIONS:,} connections, as this machine made only {sum(counts):,}")
    memory, slab, handles = (now - then for now, then in zip(holdings(), before))
    if Exporter.samples()[series("requests_total", busy.cgroup)] < warm_up + sum(counts):
        sys.exit("Some connections were not followed.")
    row(f"After {sum(counts):,} connections and {len(counts)} pods: growth of resident + BPF memory, MB",
        f"{memory:.2f}", memory, GROWTH_TARGET_MB)
    row("... of the machine's slab memory, bytes a connection", f"{slab / sum(counts):.1f}", slab / sum(counts),
        SLAB_TARGET_BYTES)
    row("... of descriptors and inotify watches", handles, handles, 1)


start_report(f"one `serve --kubernetes` that follows {PODS} pods")
print("| Measure | Result | Target |\n|---|---|---|")
with Sandbox() as box:
    node = Node(box).give_addresses()
    pods = [node.pod("systemd") for _ in range(PODS)]
    for pod in pods:
        pod.start_server()
    began = time.monotonic()
    agent = node.serve()
    row("Launch to all pods followed and served, ms", f"{(time.monotonic() - began) * 1e3:.0f}")
    measure_quiet(box, pods, agent.process.pid)
    measure_churn(box, node, agent)
sys.exit(f"Over its target: {'; '.join(missed)}." if missed else 0)

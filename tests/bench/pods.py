"""A full node: what idle pods cost the agent, and all of them drained at once. See docs/figures.md."""
import sys
import time

from bench.table import bpf_mb, cpu_seconds, spread, start_report, status_number
from harness import services
from harness.clients import Client
from harness.pods import Hook, Node
from harness.sandbox import Sandbox

PODS, IDLE_SECONDS, SLOW_SECONDS = 110, 30, 8
CPU_TARGET_PERCENT, MEMORY_TARGET_MB = 1, 40


def row(measure, value, target=""):
    print(f"| {measure} | {value} | {target} |", flush=True)


start_report(f"{PODS} pods")
print("| Measure | Result | Target |\n|---|---|---|")
with Sandbox() as box:
    node = Node(box).give_addresses()
    pods = [node.pod("systemd") for _ in range(PODS)]
    for pod in pods:
        pod.start_server()
    began = time.monotonic()
    pid = node.serve().process.pid
    row("Launch to all pods served, ms", f"{(time.monotonic() - began) * 1e3:.0f}")

    cpu, wake_ups = cpu_seconds(pid), status_number(pid, "voluntary_ctxt_switches")
    time.sleep(IDLE_SECONDS)
    cpu_percent = (cpu_seconds(pid) - cpu) / IDLE_SECONDS * 100
    resident, in_kernel = status_number(pid, "VmRSS") / 1024, bpf_mb(pid)
    row("Idle: CPU, % of a core", f"{cpu_percent:.3f}", f"under {CPU_TARGET_PERCENT}")
    row(f"Idle: wake-ups in {IDLE_SECONDS} s", status_number(pid, "voluntary_ctxt_switches") - wake_ups)
    row("Idle: resident + BPF memory, MB", f"{resident:.1f} + {in_kernel:.1f}", f"under {MEMORY_TARGET_MB}")

    for what, slow in (("idle", []), (f"with a request of {SLOW_SECONDS} s", pods)):
        (box.dir / "release").unlink(missing_ok=True)
        held = [services.hold(box, address=pod.address)[0] for pod in slow]
        began = time.monotonic()
        hooks = [pod.hook("") for pod in pods]
        time.sleep(SLOW_SECONDS if slow else 0)
        early = sum(map(Hook.has_returned, hooks))
        services.release(box)
        reports = [hook.report() for hook in hooks]
        failed = sum(each["outcome"] != "drained" for each in reports) + early + \
            sum(body != b"done" for body in map(Client.body, held))
        row(f"All at once, {what}: each drain, ms", spread([each["elapsed_ms"] for each in reports]))
        row("... until the last hook has returned, ms", f"{(time.monotonic() - began) * 1e3:.0f}")
        row("... not drained, early or cut", failed, 0)
        if failed:
            sys.exit("A drain failed.")
    row("Peak resident, MB", f"{status_number(pid, 'VmHWM') / 1024:.1f}", f"under {MEMORY_TARGET_MB}")
sys.exit("The idle agent costs too much." if cpu_percent >= CPU_TARGET_PERCENT or
         resident + in_kernel >= MEMORY_TARGET_MB else 0)

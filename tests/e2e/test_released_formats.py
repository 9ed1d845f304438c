"""Version 0.1.0 wrote or read each sample in released/. Never change one: add the next format's beside it."""
import fcntl
import json
import socket
import zlib
from pathlib import Path

from harness import plans
from harness.agent import Agent, drain, resume, status
from harness.bpf import bpftool
from harness.clients import Client, answers, is_refused
from harness.patience import PATIENCE
from harness.services import hold, release

SAMPLES = Path(__file__).parent / "released"
ZERO, ONE = ["0x00"] * 4, ["0x01"] + ["0x00"] * 3


def sample(name):
    return (SAMPLES / name).read_text()


def state_file(box, suffix):
    box.state_dir.mkdir(0o700, exist_ok=True)
    return box.state_dir / f"{box.target.path.stat().st_ino}{suffix}"


def pins(box):
    return box.state_dir / "pins" / state_file(box, "").name


def includes(new, old):
    """A later version may add keys."""
    if isinstance(old, dict):
        return all(key in new and includes(new[key], value) for key, value in old.items())
    if isinstance(old, list):
        return len(new) == len(old) and all(map(includes, new, old))
    return new == old


def test_suspension_is_shown_and_resumed(box, nginx):
    drain(box, "suspend").exits(0)
    record = json.loads(sample("suspension-1.json"))
    record["listeners"][0]["inode"] = json.loads(state_file(box, ".json").read_text())["listeners"][0]["inode"]
    resume(box)

    # The second pin stands for the gate's programs, which go on reading the latch for a while.
    pins(box).mkdir()
    latch, witness = pins(box) / "latch", box.state_dir / "pins/witness"
    bpftool("map", "create", latch, "type", "array", "key", 4, "value", 4, "entries", 1, "name", "latch")
    bpftool("map", "update", "pinned", latch, "key", *ZERO, "value", *ONE)
    bpftool("map", "pin", "pinned", latch, witness)
    state_file(box, ".json").write_text(json.dumps(record))

    seen = status(box)
    assert (seen["state"], seen["reason"]) == ("suspended", "disk swap")
    assert resume(box) == ["/shop/web"]
    assert bpftool("map", "dump", "pinned", witness) == [{"key": ZERO, "value": ZERO}]
    assert not pins(box).exists() and not state_file(box, ".json").exists()


def test_suspension_can_be_resumed_in_the_released_way(box, nginx):
    drain(box, "suspend").exits(0)
    assert json.loads(sample("suspension-1.json")).keys() <= json.loads(state_file(box, ".json").read_text()).keys()
    assert bpftool("map", "dump", "pinned", pins(box) / "latch") == [{"key": ZERO, "value": ONE}] and is_refused()
    bpftool("map", "update", "pinned", pins(box) / "latch", "key", *ZERO, "value", *ZERO)
    Client().get()


def test_plan_file_means_what_it_did(box):
    web, cache = plans.Server(box, "web", 8081), plans.Server(box, "cache", 8082)
    (box.dir / "plan.yaml").write_text(sample("plan-1.yaml").replace("/shop", box.tree.name))
    assert includes(plans.plan(box, "show").exits(0).json, json.loads(sample("plan-1.shown.json")))

    report, released = plans.plan(box, "run").exits(0).json, json.loads(sample("plan-report-1.json"))
    assert released.keys() <= report.keys()
    for kind in ("phase", "task", "prepare", "service"):
        assert plans.outcomes(report, kind) == plans.outcomes(released, kind)
    assert not web.is_running() and cache.is_running() and is_refused(cache.address)


def test_plan_report_is_found_and_read(box):
    path = bytes(plans.write(box, tasks=[]))
    plan_id = 1 << 63 | zlib.adler32(path) << 32 | zlib.crc32(path)
    state_file(box, "").with_name(f"{plan_id}.plan").write_text(sample("plan-report-1.json"))
    assert includes(plans.plan(box, "status").exits(0).json, json.loads(sample("plan-report-1.json")))
    text = Agent(box, "plan", "status", "plan.yaml").exits(0).stdout
    assert "drained after 509ms" in text and "/shop/web: drained after 245ms; stopped by SIGTERM" in text


def test_released_caller_joins_and_upgrades(box, nginx):
    slow = hold(box)
    wait = drain(box, "wait")
    caller = box.enter_context(socket.socket(socket.AF_UNIX))
    caller.settimeout(PATIENCE)
    caller.connect(str(state_file(box, ".sock")))
    caller.sendall(sample("join-1.request.json").encode())
    wait.says("(stop, gate closed")
    release(box)
    assert answers(slow) == [b"done"]

    *notes, ending = map(json.loads, caller.makefile())
    *released_notes, released_ending = map(json.loads, sample("join-1.replies.jsonl").splitlines())
    assert all(released_notes[0].keys() <= note.keys() for note in notes) and notes[-1]["signalled"]
    assert released_ending.keys() <= ending.keys() and released_ending["report"].keys() <= ending["report"].keys()
    assert includes(ending["report"], {"outcome": "drained", "signal": "SIGQUIT", "reason": "upgrade"})


def test_released_drain_is_shown_and_joined(box, nginx):
    lock = box.enter_context(state_file(box, ".lock").open("w"))
    fcntl.lockf(lock, fcntl.LOCK_EX)
    print(sample("lock-1.json").strip(), end="\0", file=lock, flush=True)
    leader = box.enter_context(socket.create_server(str(state_file(box, ".sock")), family=socket.AF_UNIX))
    leader.settimeout(PATIENCE)
    seen = status(box)
    assert (seen["state"], seen["reason"]) == ("draining", "upgrade")

    stop = Agent(box, "stop", "--cgroup", box.target.name, "--settle", "100ms", "--timeout", "1m", "--signal", "QUIT",
                 "--ignore-port", "9090", "--ignore-port", "9100", "--no-announce", "--reason", "upgrade")
    line = box.enter_context(leader.accept()[0])
    request, released = json.loads(line.makefile().readline()), json.loads(sample("join-1.request.json"))
    released |= {"directory": str(box.dir), "waited_ns": request["waited_ns"]}
    # The released drain refuses an option that it does not know.
    assert request.pop("options") == released.pop("options") | {"cgroup": box.target.name}
    assert includes(request, released)

    line.sendall(sample("join-1.replies.jsonl").encode())
    assert stop.exits(0).stdout.startswith("/shop/web: drained after 1.2s") and "sent SIGTERM to nginx" in stop.stderr
    Client().get()


def test_caller_is_told_that_a_released_drain_knows_no_tls(box, nginx):
    fcntl.lockf(box.enter_context(state_file(box, ".lock").open("w")), fcntl.LOCK_EX)
    leader = box.enter_context(socket.create_server(str(state_file(box, ".sock")), family=socket.AF_UNIX))
    leader.settimeout(PATIENCE)
    stop = Agent(box, "stop", "--cgroup", box.target.name, "--tls", "announce", "--json")
    line = box.enter_context(leader.accept()[0])
    assert "tls" not in json.loads(line.makefile().readline())["options"]
    line.sendall(sample("join-1.replies.jsonl").encode())
    assert stop.exits(0).json["tls_mode"] == "off"
    assert stop.stderr.count("--tls announce does not apply: the ebbtide that runs the drain is too old") == 1

"""A target is configured whole or not at all, and takes its attachments with it."""
import json
import os
import subprocess
import time

import pytest

from harness import bpf, services, wire
from harness.agent import BUILD
from harness.clients import PORT, Client
from harness.patience import until

pytestmark = pytest.mark.every_kernel

MAPS = "config_map", "rules_map", "counters_map", "sample_numbers"
OLD = "ignore-port 81 busy-file old"
NEW = "ignore-port 82 ignore-comm cron presume-busy 7s max-sleep 9s busy-file new busy-file newer"


class Targets:
    """The targets of one observer, by handle. Opening a cgroup under a second handle shares its target."""

    def __init__(self, box):
        self.box = box
        self.process = box.spawn([BUILD / "tests/e2e/programs/targets"], box.tree.child("agent"), text=True,
                                 stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.do("show")

    def ask(self, command, handle=0):
        print(handle, command, file=self.process.stdin, flush=True)
        return json.loads(self.process.stdout.readline())

    def do(self, *commands, handle=0):
        for command in commands:
            answer = self.ask(command, handle)
            assert answer["error"] is None
        return answer

    def fail(self, calls, *which):
        """Makes those of the next calls fail, counting from 1."""
        self.do(f"fail-{calls} {sum(1 << nth - 1 for nth in which)}")

    def in_memory(self):
        answer = self.do("show")
        return {key: answer[key] for key in ("config", "rules", "job_rule")}

    def values(self, name):
        return ["".join(byte[2:] for byte in entry["value"]) for entry in bpf.entries(self.process.pid, name)]

    def in_kernel(self):
        return {"config": self.values("config_map"), "rules": self.values("rules_map")}

    def agree(self):
        memory = self.in_memory()
        return self.in_kernel() == {"config": [memory["config"]], "rules": [memory["rules"]]}

    def holdings(self):
        """All that a target can leave behind. Before Linux 6.6 a tc attachment is a filter, and no link."""
        pid = self.process.pid
        return {"descriptors": len(os.listdir(f"/proc/{pid}/fd")), "objects": bpf.objects_of(pid),
                "entries": [len(bpf.entries(pid, name)) for name in MAPS],
                "tc": wire.sh(self.box, "tc qdisc show; tc filter show dev lo egress")}

    def returns_to(self, holdings):
        """A tcx link is closed in the background."""
        return until(lambda: self.holdings() == holdings, lambda: f"{holdings}, and not {self.holdings()}")


@pytest.fixture
def targets(box):
    return Targets(box)


@pytest.fixture
def configured(box, targets):
    """One target, with the old options. The files of both the old and the new ones exist."""
    for name in ("old", "new", "newer"):
        (box.dir / name).touch()
    box.shell("echo; exec sleep 1d")
    assert targets.do(f"open {box.target.path} {OLD}", "sample")["busy_files"] == 1
    assert targets.agree()
    return targets


def serve(box, cgroup, port=PORT):
    services.start(box, services.go(box, ("127.0.0.1", port)), ("127.0.0.1", port), cgroup)


def test_committed_change_takes_effect_whole(configured):
    before = configured.in_memory()
    assert configured.do(f"prepare {NEW}", "commit", "drop", "sample")["busy_files"] == 2
    assert all(value != before[key] for key, value in configured.in_memory().items())
    assert configured.agree()


def test_change_that_is_only_prepared_or_is_dropped_changes_nothing(configured):
    before = configured.in_memory()
    for command in (f"prepare {NEW}", "drop"):
        assert configured.do(command, "sample")["busy_files"] == 1
        assert configured.in_memory() == before and configured.agree()


def test_commit_keeps_a_seal_that_was_set_after_the_change_was_prepared(configured):
    assert configured.do(f"prepare {NEW}", "seal", "commit")["sealed"]
    assert configured.agree()


def test_bad_rule_after_good_ones_changes_nothing(configured):
    before = configured.in_memory()
    assert "--ignore-peer" in configured.ask(f"prepare {NEW} ignore-peer nowhere")["error"]
    assert configured.in_memory() == before and configured.agree()
    assert configured.do("sample")["busy_files"] == 1


@pytest.mark.parametrize("nth", [1, 2])
def test_commit_whose_map_update_fails_changes_nothing_and_can_be_repeated(configured, nth):
    before = configured.in_memory()
    configured.do(f"prepare {NEW}")
    configured.fail("updates", nth)
    assert "cannot update the BPF map" in configured.ask("commit")["error"]
    assert configured.in_memory() == before and configured.agree()
    assert configured.do("sample")["busy_files"] == 1
    assert configured.do("commit", "sample")["busy_files"] == 2
    assert configured.agree()


def test_samples_are_incomplete_until_a_failed_commit_has_been_undone(configured):
    before = configured.in_memory()
    configured.do(f"prepare {NEW}")
    configured.fail("updates", 2, 3, 4)
    assert "map of rules" in configured.ask("commit")["error"]
    assert configured.in_memory() == before
    assert configured.do("sample")["incomplete"]
    assert not configured.do("sample")["incomplete"]
    assert configured.in_memory() == before and configured.agree()


def test_seal_that_cannot_be_sent_is_not_kept(configured):
    configured.fail("updates", 1)
    answer = configured.ask("seal")
    assert answer["error"] and not answer["sealed"] and configured.agree()


@pytest.mark.parametrize("nth", [1, 2, 3, 4])
def test_open_that_fails_leaves_nothing(box, targets, nth):
    before = targets.holdings()
    targets.fail("updates", nth)
    assert targets.ask(f"open {box.target.path}")["error"]
    assert targets.holdings() == before


@pytest.mark.parametrize("nth", [1, 2])
def test_tracking_that_fails_leaves_no_program_on_the_cgroup(box, targets, nth):
    targets.do(f"open {box.target.path}")
    before = targets.holdings()
    targets.fail("links", nth)
    assert targets.ask("track")["error"]
    assert targets.holdings() == before and not bpf.programs_on(box.target)
    targets.do("track")
    assert len(bpf.programs_on(box.target)) == 2


def test_attachments_go_when_the_last_user_closes_the_target(box, targets):
    serve(box, box.target)
    before = targets.holdings()
    targets.do(f"open {box.target.path}", "track", "sample")
    for command in ("trace", "announce"):
        without = targets.holdings()
        assert targets.do(command)["namespaces"] == 1
        assert targets.holdings() != without
    attached = targets.holdings()

    targets.do(f"open {box.target.path}", "track", "trace", "announce", handle=1)
    targets.do("close")
    assert targets.holdings() == attached and len(bpf.programs_on(box.target)) == 2
    targets.do("close", handle=1)
    assert targets.returns_to(before) and not bpf.programs_on(box.target)
    Client().get()


def test_end_of_a_drain_leaves_only_the_tracking(box, targets):
    serve(box, box.target)
    targets.do(f"open {box.target.path}", "track", "sample")
    before = targets.holdings()
    assert not targets.do("trace", "announce", "seal", "end-drain")["sealed"]
    assert targets.returns_to(before) and targets.agree()


@pytest.mark.parametrize("first", [0, 1])
@pytest.mark.parametrize("command", ["trace", "announce"])
def test_attachment_that_two_targets_share_stays_until_both_have_ended(box, targets, command, first):
    for handle, cgroup in enumerate([box.target, box.outside]):
        serve(box, cgroup, PORT + handle)
        targets.do(f"open {cgroup.path}", "sample", handle=handle)
    before = targets.holdings()
    targets.do(command, handle=0)
    attached = targets.holdings()
    assert attached != before
    targets.do(command, handle=1)
    targets.do("end-drain", handle=first)
    assert targets.holdings() == attached
    targets.do("end-drain", handle=1 - first)
    assert targets.returns_to(before)


@pytest.mark.parametrize("first", [0, 1])
def test_cgroup_that_made_the_listeners_of_two_targets_is_tracked_until_both_are_closed(box, targets, first):
    maker = box.tree.child("maker")
    for handle, cgroup in enumerate([box.target, box.outside]):
        with services.listener_made_in(box, maker, ("127.0.0.1", PORT + handle)) as listener:
            holder = box.spawn(["sh", "-c", "echo; exec sleep 1d"], cgroup, stdin=listener, stdout=subprocess.PIPE)
        assert holder.stdout.readline()
        targets.do(f"open {cgroup.path}", "track", "sample", handle=handle)
        assert len(bpf.programs_on(maker)) == 2
    targets.do("close", handle=first)
    assert len(bpf.programs_on(maker)) == 2
    targets.do("close", handle=1 - first)
    assert not bpf.programs_on(maker)


def test_drain_that_follows_at_once_gets_the_interfaces_that_are_still_being_left(box, targets):
    wire.sh(box, "ip link add near up type veth peer name far; ip addr add 10.0.0.1/24 dev near")
    serve(box, box.target)
    targets.do(f"open {box.target.path}", "sample")
    before = targets.holdings()
    attached = targets.do("announce") and targets.holdings()
    targets.do(*["end-drain", "announce"] * 5)
    assert targets.holdings()["descriptors"] == attached["descriptors"] > before["descriptors"]


@pytest.fixture
def pair(box, targets):
    """Two targets, of which the second sleeps. Neither has been sampled."""
    for handle, cgroup in enumerate([box.target, box.outside]):
        box.shell("echo; exec sleep 1d", cgroup)
        targets.do(f"open {cgroup.path}", handle=handle)
    return targets


def test_sample_covers_another_target_only_from_when_that_wants_it(pair):
    pair.do(f"want {time.monotonic_ns() + 10**15}", handle=1)
    assert pair.do("sample")["taken_ns"] and not pair.do("show", handle=1)["taken_ns"]
    pair.do(f"want {time.monotonic_ns()}", handle=1)
    shared = pair.do("sample")["taken_ns"]
    assert pair.do("sample")["taken_ns"] > shared == pair.do("show", handle=1)["taken_ns"]


def test_call_keeps_its_age_while_only_another_target_is_sampled(pair):
    age_ns = until(lambda: pair.do("sample", handle=1)["call_age_ns"], "the sleep to begin")
    pair.do(*["sample"] * 3)
    assert pair.do("sample", handle=1)["call_age_ns"] > age_ns


def test_write_is_kept_while_only_another_target_is_sampled(box, pair):
    pair.do("trace", handle=1)
    box.shell("echo . > out.txt; echo", box.outside)
    assert pair.do("trace", "sample")["writes"] == 0
    assert pair.do("sample", handle=1)["writes"] == 1


@pytest.mark.parametrize("is_traced", [False, True], ids=["watched", "seldom-sampled"])
def test_neighbour_that_writes_many_files_hides_no_write(box, pair, is_traced):
    pair.do("trace")
    if is_traced:
        pair.do("trace", handle=1)
    box.shell("for i in $(seq 600); do echo . > file-$i; done; echo", box.outside)
    if is_traced:
        pair.do("sample")
    box.shell("echo . > out.txt; echo")
    assert pair.do("sample")["writes"] == 1


def test_end_of_a_drain_leaves_the_trace_of_a_status(box, pair):
    pair.do("get-trace", "trace", "end-drain")
    box.shell("echo . > out.txt; echo")
    assert pair.do("sample")["writes"] == 1


def test_gate_that_loads_in_the_background_knows_which_namespace_is_ours(box, targets):
    with box.new_netns().entered():
        serve(box, box.target)
    targets.do(f"open {box.target.path}", "sample")
    assert targets.ask("visit")["error"] is None

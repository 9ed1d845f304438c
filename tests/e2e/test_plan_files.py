"""`plan check` and `plan show`. tests/unit/test_plan_parse.c has the grammar."""
import os

import pytest

from harness.agent import BUILD, Agent
from harness.plans import plan, task, write

pytestmark = pytest.mark.host_only


def show_shipped(box, name):
    (box.dir / "plan.yaml").write_bytes((BUILD.parent / "deploy/plans" / name).read_bytes())
    return plan(box, "show").exits(0).json


def test_akka_example_has_its_twelve_phases_in_order(box):
    assert [phase["name"] for phase in show_shipped(box, "akka.yaml")["phases"]] == [
        "before-service-unbind", "service-unbind", "service-requests-done", "service-stop", "before-cluster-shutdown",
        "cluster-sharding-shutdown-region", "cluster-leave", "cluster-exiting", "cluster-exiting-done",
        "cluster-shutdown", "before-actor-system-terminate", "terminate"]
    assert len(plan(box, "run").exits(0).json["timeline"]) == 12


def test_show_gives_the_order_and_the_worst_case_with_the_task_files(box):
    shown = show_shipped(box, "shop.yaml")
    assert [each["name"] for each in shown["phases"][3]["services"]] == ["nginx", "app", "worker", "redis"]
    assert shown["worst_case_ms"] == 5000 + 4 * (20000 + 10000)
    write(box, "shop.d/more.yaml", **task("more", "terminate", "true"))
    assert Agent(box, "plan", "show", "plan.yaml").exits(0).stdout.endswith("worst case: 2m10s\n")


def test_show_gives_a_services_tls_mode(box):
    (box.dir / "plan.yaml").write_text("services:\n  - {unit: db}\n  - {unit: web, tls: announce, timeout: 5s}\n")
    stopped = plan(box, "show").exits(0).json["phases"][3]["services"]
    assert {each["name"]: each["tls"] for each in stopped} == {"web": "announce", "db": "read"}
    assert "stop web (5s, tls announce)" in Agent(box, "plan", "show", "plan.yaml").exits(0).stdout


@pytest.mark.parametrize("action", ["check", "run"])
def test_mistake_is_refused_with_its_line_before_any_task_runs(box, action):
    (box.dir / "plan.yaml").write_text("tasks:\n  - {name: a, phase: terminate, run: [touch, ran]}\nrevrse: no\n")
    plan(box, action).says(f"{box.dir}/plan.yaml:3: unknown key 'revrse' in a plan: did you mean reverse?").exits(2)
    assert not (box.dir / "ran").exists()


def test_plan_that_ignores_a_directory_still_opens(box):
    (box.dir / "plan.yaml").write_text("services:\n  - {unit: web, ignore-comm: ['cron, /opt/agents/*', sshd]}\n")
    plan(box, "check").says("ignore-comm 'cron, /opt/agents/*' is left out").exits(0)


def test_check_warns_of_a_program_that_is_not_there(box):
    write(box, tasks=[{"name": "a", "phase": "terminate", "run": ["echo hello"]}, task("b", "terminate", "true")])
    assert plan(box, "check").says("no program 'echo hello': put a comma").exits(0).stderr.count("warning") == 1


def test_what_is_no_plan_file_is_refused(box):
    os.mkfifo(box.dir / "pipe")
    with (box.dir / "huge").open("w") as huge:
        huge.truncate(1 << 40)
    for name, cause in [("absent", "No such file"), (".", "not a regular file"), ("pipe", "not a regular file"),
                        ("huge", "the limit is 1 MiB")]:
        plan(box, "check", path=name).says(cause).exits(2)


def test_task_files_are_read_up_to_a_limit(box):
    write(box, **{"tasks-dir": "tasks.d"})
    for number in range(8):
        write(box, f"tasks.d/{number}.yaml", **task(f"task-{number}", "terminate", "#" * 1_000_000))
    plan(box, "check").says("tasks.d/5.yaml is not read: the limit is 4 MiB").exits(2)


@pytest.mark.parametrize("args, cause", [([], "an action and a file"), (["plan.yaml"], "an action and a file"),
                                         (["check", "plan.yaml", "--on-signal"], "only for `plan run`")])
def test_bad_usage(box, args, cause):
    Agent(box, "plan", *args).says(cause).exits(2)

"""Plan files, and what their runs report."""
import json

from harness import services
from harness.agent import Agent
from harness.patience import until


def write(box, name="plan.yaml", /, **plan):
    path = box.dir / name
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps(plan, default=str))
    return path


def plan(box, action, *options, path=None, **how):
    return Agent(box, "plan", action, path or box.dir / "plan.yaml", "--json", *options, **how)


def run(box, *options, **keys):
    write(box, **{"defaults": {"settle": "100ms"}, **keys})
    return plan(box, "run", *options)


def task(name, phase, script):
    return {"name": name, "phase": phase, "run": ["sh", "-c", script]}


def barrier(phase, name=None):
    """A task that lasts from `reached()` until `lift()`, in a phase that has the time."""
    name = name or phase
    return task(name, phase, f"echo >>{name}.reached; until [ -e {name}.lifted ]; do sleep 0.02; done")


def unhurried(*phases):
    return {phase: {"timeout": "infinity"} for phase in phases}


def reached(box, name):
    until((box.dir / f"{name}.reached").exists, f"the plan to reach {name}")


def lift(box, name):
    (box.dir / f"{name}.lifted").touch()


def outcomes(report, kind):
    return [(entry["name"], entry["outcome"]) for entry in report["timeline"] if entry["kind"] == kind]


class Server:
    """A Go server in a cgroup of its own."""

    def __init__(self, box, name, port):
        self.name, self.address, self.cgroup = name, ("127.0.0.1", port), box.tree.child(name)
        self.process = services.start(box, services.go(box, self.address), self.address, self.cgroup)

    def entry(self, **keys):
        return {"name": self.name, "cgroup": self.cgroup.path,
                **{key.replace("_", "-"): value for key, value in keys.items()}}

    def is_running(self):
        return self.process.poll() is None

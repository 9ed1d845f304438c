"""The shipped drop-in and unit, under a real systemd."""
import os
import re
import shutil
import signal
import socket
import struct
import subprocess
from pathlib import Path

import pytest

from harness import plans, services
from harness.agent import BUILD, EBBTIDE, Agent
from harness.clients import LOCAL, PORT, Client, connect, is_refused
from harness.patience import PATIENCE, until
from harness.pods import AGENT, Hook
from harness.watchers import Exporter

pytestmark = pytest.mark.systemd_only

SHIPPED = BUILD.parent / "deploy/systemd"
UNITS = Path("/run/systemd/system")
SMALL_PAGES = """import ctypes, os, sys
PR_SET_THP_DISABLE = 41
assert ctypes.CDLL(None).prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0) == 0
os.execv(sys.argv[1], sys.argv[1:])
"""


def systemctl(*args):
    return subprocess.run(["systemctl", *args], check=True, text=True, stdout=subprocess.PIPE).stdout.strip()


def state(unit="web"):
    return dict(line.split("=", 1) for line in
                systemctl("show", "--property=ActiveState,Result,MainPID,NRestarts", unit).splitlines())


@pytest.fixture(autouse=True)
def installed(box):
    """Where `make install` puts it."""
    shutil.copy(EBBTIDE, "/usr/local/bin/ebbtide")
    box.dir.chmod(0o777)
    box.environment.pop("EBBTIDE_STATE_DIR")
    yield
    systemctl("stop", *(path.name for path in UNITS.iterdir() if path.is_file()))
    for path in UNITS.iterdir():
        shutil.rmtree(path) if path.is_dir() else path.unlink()


def web(box, *lines, drop_in=True, command=None):
    server = shutil.copy(services.go(box)[0], box.dir)
    (UNITS / "web.service").write_text("\n".join([
        "[Service]", f"ExecStart={command or f'{server} 127.0.0.1:{PORT}'}", f"WorkingDirectory={box.dir}",
        "User=nobody", "Restart=always", f"NetworkNamespacePath={box.netns.path}", *lines]))
    if drop_in:
        (UNITS / "web.service.d").mkdir()
        shutil.copy(SHIPPED / "drain.conf", UNITS / "web.service.d")
    systemctl("daemon-reload")
    systemctl("start", "web")
    until(lambda: not is_refused(), "the unit to listen")


def begin(verb):
    return subprocess.Popen(["systemctl", verb, "web.service"])


def test_control_plain_stop_cuts_a_request(box):
    web(box, drop_in=False)
    held, = services.hold(box)
    systemctl("stop", "web")
    assert held.body() is None


@pytest.mark.parametrize("verb, lines, then", [
    ("stop", ["ExecStop=/bin/kill $MAINPID", "Delegate=yes"], "inactive"),
    ("restart", ["ProtectSystem=full", "NoNewPrivileges=yes", "CapabilityBoundingSet="], "active")])
def test_drop_in_makes_it_graceful(box, verb, lines, then):
    web(box, *lines)
    old, held = state()["MainPID"], services.hold(box, 3)
    job = begin(verb)
    until(is_refused, "the gate to close")
    assert job.poll() is None
    services.release(box)
    assert job.wait(PATIENCE) == 0 and [each.body() for each in held] == [b"done"] * 3
    now = state()
    assert (now["ActiveState"], now["Result"]) == (then, "success") and now["MainPID"] != old


def stops_gracefully(box, held=None, gate_is_closed=is_refused):
    held = held or services.hold(box, 3)
    job = begin("stop")
    until(lambda: job.poll() is not None or gate_is_closed(), "the gate to close")
    services.release(box)
    assert job.wait(PATIENCE) == 0 and [each.body() for each in held] == [b"done"] * len(held), state()
    assert (state()["ActiveState"], state()["Result"]) == ("inactive", "success")


def test_drop_in_works_as_the_manual_prints_it(box):
    web(box, re.search(r"```ini\n(.*?)```", (BUILD.parent / "docs/systemd.md").read_text(), re.S)[1], drop_in=False)
    stops_gracefully(box)


@pytest.mark.parametrize("lines", [[], ["ExecStop=+/bin/sh -c 'ebbtide stop --self | cat'", "Delegate=yes"]],
                         ids=["drop-in", "under-a-shell"])
def test_unit_at_its_limits_is_stopped_gracefully(box, lines):
    """The room that is left is for ebbtide. So the server gets no huge pages, and no probes that grow its heap."""
    log, server = box.dir / "unit.log", shutil.copy(services.go(box)[0], box.dir)
    (box.dir / "small_pages.py").write_text(SMALL_PAGES)
    web(box, *lines, f"StandardError=append:{log}", drop_in=not lines,
        command=f"{services.PYTHON} small_pages.py {server} 127.0.0.1:{PORT}")
    held = services.hold(box, 3)
    used_bytes, tasks = (int(systemctl("show", "--value", f"--property={name}", "web"))
                         for name in ("MemoryCurrent", "TasksCurrent"))
    systemctl("set-property", "--runtime", "web", f"MemoryMax={used_bytes + (3 << 20)}", f"TasksMax={tasks + 5}")
    box.callback(shutil.rmtree, "/run/systemd/system.control")
    box.callback(lambda: print(log.read_text()))
    stops_gracefully(box, held, lambda: "gate closed" in log.read_text())


def test_socket_activated_unit_has_its_connections_held(box):
    (UNITS / "web.socket").write_text(f"[Socket]\nListenStream=127.0.0.1:{PORT}\nNetworkNamespacePath={box.netns.path}")
    server = shutil.copy(services.go(box)[0], box.dir)
    web(box, "[Unit]", "Requires=web.socket", "After=web.socket", command=f"{server} inherited")
    held, = services.hold(box)
    job = begin("restart")

    def is_kept_waiting():
        try:
            connect(LOCAL, patience=1).close()
        except TimeoutError:
            return True

    until(is_kept_waiting, "the gate to hold")
    waiting = box.spawn(["curl", "-sS", f"http://127.0.0.1:{PORT}/"], box.outside, stdout=subprocess.PIPE)
    services.release(box)
    assert job.wait(PATIENCE) == 0 and held.body() == b"done" and waiting.stdout.read() == b"ok"


@pytest.mark.parametrize("drop_in, options, by_systemd", [(False, [], True), (True, [], False),
                                                          (False, ["--signal", "HUP"], False)],
                         ids=["plain", "with-the-drop-in", "own-signal"])
def test_stop_leaves_a_restart_always_unit_stopped(box, drop_in, options, by_systemd):
    web(box, "RestartSec=100ms" if not options else "RestartSec=1min", drop_in=drop_in)
    held, = services.hold(box)
    stop = Agent(box, "stop", "--unit", "web", "--json", *options).is_held_by("1 request")
    services.release(box)
    assert stop.exits(0).json["by_systemd"] == by_systemd and held.body() == b"done"
    assert state() == {"ActiveState": "inactive", "Result": "success", "MainPID": "0", "NRestarts": "0"}


def web_with_child(box, *lines, **how):
    """Returns the child's pid."""
    server = shutil.copy(services.go(box)[0], box.dir)
    (box.dir / "start").write_text(f"PATH=/bin; setsid sleep 1d & echo $! >child; exec {server} 127.0.0.1:{PORT}")
    (box.dir / "systemctl").symlink_to("/bin/false")
    web(box, *lines, command="/bin/sh start", **how)
    return int((box.dir / "child").read_text())


@pytest.mark.parametrize("drop_in, environment", [
    (False, ""), (True, ""), (True, "PATH=/opt/shop/bin"), (True, "PATH={box.dir}"), (True, "SYSTEMD_LOG_LEVEL=debug")],
    ids=["stop-unit", "drop-in", "path-without-systemctl", "systemctl-fails", "systemctl-chatters"])
def test_processes_that_kill_mode_spares_are_spared(box, drop_in, environment):
    child = web_with_child(box, "KillMode=process", f"Environment={environment.format(box=box)}", drop_in=drop_in)
    systemctl("stop", "web") if drop_in else Agent(box, "stop", "--unit", "web").exits(0)
    assert (state()["ActiveState"], state()["Result"]) == ("inactive", "success")
    assert Path(f"/proc/{child}/cmdline").read_text() == "sleep\0001d\0"
    os.kill(child, signal.SIGKILL)


def test_what_the_drop_in_leaves_for_want_of_systemctl_is_stopped_by_systemd(box):
    child = web_with_child(box, f"Environment=PATH={box.dir}")
    stops_gracefully(box)
    assert not Path(f"/proc/{child}").exists()


def test_unit_stays_stopped_by_a_caller_whose_path_has_no_systemctl(box):
    web(box, "RestartSec=100ms", drop_in=False)
    assert Agent(box, "stop", "--unit", "web", "--json", env={"PATH": "/opt/shop/bin"}).exits(0).json["by_systemd"]
    assert state() == {"ActiveState": "inactive", "Result": "success", "MainPID": "0", "NRestarts": "0"}


def test_plan_leaves_a_unit_stopped_and_can_be_run_again(box):
    web(box, drop_in=False)
    held, = services.hold(box)
    box.dir.chmod(0o1777)
    agent = plans.run(box, services=[{"unit": "web"}]).is_held_by("1 request")
    services.release(box)
    assert agent.exits(0) and held.body() == b"done"
    assert state() == {"ActiveState": "inactive", "Result": "success", "MainPID": "0", "NRestarts": "0"}
    assert plans.outcomes(plans.plan(box, "run").exits(0).json, "service") == [("web", "absent")]
    plans.run(box, services=[{"unit": "wbe"}]).says("no unit 'wbe'").exits(1)


def start_serve(box, options):
    Path("/etc/default/ebbtide").write_text(f"EBBTIDE_OPTIONS={options}")
    shutil.copy(SHIPPED / "ebbtide.service", UNITS)
    (UNITS / "ebbtide.service.d").mkdir()
    (UNITS / "ebbtide.service.d/node.conf").write_text(f"[Service]\nNetworkNamespacePath={box.netns.path}")
    systemctl("daemon-reload")
    systemctl("start", "ebbtide")


def test_serve_and_top_find_the_machines_units_by_themselves(box):
    web(box)
    start_serve(box, "")
    until(lambda: not is_refused(AGENT), "the agent to listen")
    services.hold(box, 2)
    Exporter.sees({'inflight_requests{cgroup="/system.slice/web.service"}': 2})
    rows = Agent(box, "top", "--count", "1").exits(0).stdout
    assert re.search(r"^serving +2 .* /system.slice/web.service$", rows, re.M) and "init.scope" not in rows
    services.release(box)
    systemctl("stop", "web")
    assert not any("web.service" in name for name in Exporter.sees({'drains_total{outcome="drained"}': 1}))


def test_unit_for_serve_runs_the_drain_of_the_drop_in(box):
    log = box.dir / "unit.log"
    web(box, "ProtectSystem=full", f"StandardError=append:{log}")
    start_serve(box, "")
    until(lambda: not is_refused(AGENT), "the agent to listen")
    held, = services.hold(box, path="/pause")
    job = begin("stop")
    until(is_refused, "the gate to close")
    with socket.socket(socket.AF_UNIX) as caller:
        caller.connect(str(*Path("/run/ebbtide").glob("*.sock")))
        leader, = struct.unpack("i", caller.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 4))
    assert leader == int(state("ebbtide")["MainPID"]), log.read_text()
    services.release(box)
    assert job.wait(PATIENCE) == 0 and held.body() == b"half done"
    assert (state()["ActiveState"], state()["Result"]) == ("inactive", "success")


def test_unit_for_serve_answers_a_hook(box, node):
    pod = node.pod()
    pod.start_server()
    start_serve(box, "--kubernetes")
    Client(pod.served().address).get()
    assert pod.hook().report()["outcome"] == "drained" and Hook(AGENT, "/healthz").reply()[0] == 200
    systemctl("stop", "ebbtide")
    assert state("ebbtide")["Result"] == "success"

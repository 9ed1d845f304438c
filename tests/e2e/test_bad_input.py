"""Each mistake gets one line that names the cause, and the service is left as it was."""
import pytest

from harness import services
from harness.agent import Agent
from harness.clients import Client, is_refused

WITHOUT_BTF = ["unshare", "--mount", "sh", "-c", 'mount -t tmpfs none /sys/kernel/btf && exec "$@"', "sh"]
WITHOUT_CGROUP2 = ["unshare", "--mount", "sh", "-c", 'umount -a -l -t cgroup2 && exec "$@"', "sh"]


def without(*capabilities):
    return ["setpriv", "--bounding-set", ",".join("-" + name for name in capabilities)]


def assert_refused(agent, code, *words):
    agent.exits(code)
    assert agent.stdout == "" and agent.stderr.count("\n") == 1, agent.stderr
    assert agent.stderr.startswith("ebbtide: ")
    assert all(word in agent.stderr for word in words), agent.stderr


@pytest.mark.host_only
@pytest.mark.parametrize("args, words", [
    (["--timeout", "soon"], ["--timeout", "'soon'", "1m30s"]),
    (["--timeout", "0"], ["positive", "--now"]),
    (["--timeout", "-5"], ["'-5'", "duration"]),
    (["--timeout", "1m", "30s"], ["'30s'", "quote"]),
    (["--timeout", "9999h"], ["365 days"]),
    (["--timeout", "--json"], ["--timeout needs a value"]),
    (["--settle", "infinity"], ["--settle", "never end"]),
    (["--min-wait", "9", "--timeout", "5"], ["raise --timeout"]),
    (["--signal", "TREM"], ["'TREM'", "TERM"]),
    (["--signal", "\x1b[2J"], ["'\\x1b[2J'"]),
    (["--gate", "shut"], ["refuse|hold|open"]),
    (["--tls", "on"], ["'on'", "read|off|announce"]),
    (["--tls", "read,announce"], ["choose one of"]),
    (["--tls", "--json"], ["--tls needs a value"]),
    (["--tls", "announce", "--no-announce"], ["--tls announce", "--no-announce", "drop one"]),
    (["--hold-for", "5"], ["without --gate hold"]),
    (["--timout", "5"], ["did you mean --timeout?"]),
    (["-timeout", "5"], ["did you mean --timeout?"]),
    (["\u2013timeout", "5"], ["typographic dash"]),
    (["--now=false"], ["takes no value"]),
    (["--all"], ["not an option of stop"]),
    (["--self"], ["exactly one target"]),
    (["--reason", "x" * 5000], ["too long", "4095"]),
], ids=lambda value: " ".join(value)[:30])
def test_bad_usage(box, nginx, args, words):
    assert_refused(Agent(box, "stop", "--cgroup", box.target.path, *args), 2, *words)
    Client().get()


@pytest.mark.host_only
@pytest.mark.parametrize("args, code, words", [
    ([], 2, ["--help"]),
    (["stpo"], 2, ["did you mean stop?"]),
    (["stop"], 2, ["needs a target", "--cgroup"]),
    (["status", "--cgroup", ""], 2, ["empty"]),
    (["status", "--pid", "12 34"], 2, ["one process id"]),
    (["top", "--under", "/ebbtide-none", "--tls", "announce"], 2, ["only watches", "--tls read"]),
    (["serve", "--under", "/ebbtide-none", "--tls", "announce"], 2, ["for hooks", "--kubernetes"]),
    (["doctor", "nginx"], 2, ["'nginx'", "--unit"]),
    (["doctor", "--self", "--pid", "1"], 2, ["exactly one target"]),
    (["doctor", "--tls", "announce"], 2, ["not an option of doctor"]),
    (["doctor", "--cgroup", "/ebbtide-no/such"], 1, ["no cgroup /ebbtide-no/such"]),
    (["run"], 2, ["needs a command"]),
    (["stop", "--cgroup", "/ebbtide-no/such"], 1, ["no cgroup /ebbtide-no/such", "--pid"]),
    (["stop", "--unit", "web", "--under", "/ebbtide-no/such"], 1, ["no cgroup /ebbtide-no/such", "give --under"]),
    (["stop", "--cgroup", "/tmp/../ebbtide-none"], 1, ["no cgroup"]),
    (["status", "--pid", "2147483647"], 1, ["no process 2147483647"]),
], ids=str)
def test_bad_verb_or_target(box, args, code, words):
    assert_refused(Agent(box, *args), code, *words)


def test_file_or_threaded_cgroup_as_the_target(box):
    assert_refused(Agent(box, "stop", "--cgroup", box.target.path / "cgroup.procs"), 1, "directory")
    threads = box.target.child("threads")
    (threads.path / "cgroup.type").write_text("threaded")
    assert_refused(Agent(box, "stop", "--cgroup", threads.path), 1, "threads", "above")


@pytest.mark.every_kernel
@pytest.mark.parametrize("through, words", [
    (without("bpf", "sys_admin"), ["missing CAP_BPF", "root"]),
    (without("perfmon", "sys_admin"), ["missing CAP_PERFMON"]),
    (without("net_admin", "sys_admin"), ["missing CAP_NET_ADMIN"]),
    (without("kill"), ["missing CAP_KILL"]),
    (["unshare", "--map-root-user"], ["cannot load BPF programs", "user namespace"]),
    (WITHOUT_BTF, ["BTF", "CONFIG_DEBUG_INFO_BTF"]),
    (WITHOUT_CGROUP2, ["cgroup v2 is not mounted", "mount -t cgroup2"]),
], ids=["bpf", "perfmon", "net_admin", "kill", "userns", "btf", "cgroup2"])
def test_missing_right_or_feature(box, nginx, through, words):
    assert_refused(Agent(box, "stop", "--cgroup", box.target.path, through=through), 1, "Nothing was changed", *words)
    Client().get()

    assert_refused(Agent(box, "run", "touch", "started", through=through), 1, "not started", *words)
    assert not (box.dir / "started").exists()

    doctor = Agent(box, "doctor", through=through).exits(1)
    assert any(line.startswith("MISSING") and words[0] in line for line in doctor.stdout.splitlines())


@pytest.mark.every_kernel
def test_processes_hidden_by_a_pid_namespace(box, nginx):
    hidden = Agent(box, "stop", "--cgroup", box.target.path,
                   through=["unshare", "--pid", "--fork", "--mount-proc"])
    assert_refused(hidden, 1, "PID namespace", "hostPID")
    Client().get()


@pytest.mark.every_kernel
def test_suspend_that_could_not_keep_its_gate_does_not_begin(box, nginx):
    agent = Agent(box, "suspend", "--cgroup", box.target.path, through=without("sys_admin"))
    assert_refused(agent, 1, "BPF file system", "CAP_SYS_ADMIN")
    Client().get()


def test_state_directory_that_others_can_write(box, nginx):
    box.state_dir.mkdir()
    box.state_dir.chmod(0o777)
    assert_refused(Agent(box, "stop", "--cgroup", box.target.path), 1, "only its owner")
    Client().get()


@pytest.mark.every_kernel
def test_doctor_passes_here(box):
    report = Agent(box, "doctor", "--json").exits(0).json
    assert report["ok"] and len(report["checks"]) > 5


@pytest.mark.every_kernel
def test_doctor_does_not_blame_the_kernels_version_for_a_missing_right(box):
    report = Agent(box, "doctor", "--json", through=without("perfmon", "sys_admin")).exits(1).json
    problems = {check["name"]: check["problem"] for check in report["checks"]}
    assert all("CAP_PERFMON" in problems[name] for name in ("programs", "tcp-gate", "unix-gate")), problems


def test_service_with_more_addresses_than_a_gate_holds(box):
    services.start_python(box, """if True:
        import resource, socket, time
        resource.setrlimit(resource.RLIMIT_NOFILE, (2048, 2048))
        listeners = [socket.create_server(("127.0.0.1", 2000 + number)) for number in range(1030)]
        print()
        time.sleep(600)""")
    stop = Agent(box, "stop", "--cgroup", box.target.path)
    assert_refused(stop, 1, "the limit is 1024 addresses")
    assert "Argument list" not in stop.stderr and not is_refused(("127.0.0.1", 2000))


@pytest.mark.guest_only
def test_v1_cgroup(box):
    (box.dir / "v1").mkdir()
    mounted = ["unshare", "--mount", "sh", "-c", 'mount -t cgroup -o none,name=old none v1 && exec "$@"', "sh"]
    assert_refused(Agent(box, "stop", "--cgroup", box.dir / "v1", through=mounted), 1, "cgroup v1", "--pid")


@pytest.mark.guest_only
@pytest.mark.parametrize("verb", ["stop", "wait", "suspend"])
def test_root_cgroup_is_refused_even_with_broad(box, nginx, verb):
    for target in (["--cgroup", "/"], ["--cgroup", box.tree.path / ".."], ["--pid", "1"]):
        assert_refused(Agent(box, verb, *target, "--broad"), 2, "root cgroup")
    Client().get()


@pytest.mark.guest_only
@pytest.mark.parametrize("name", ["system.slice", "kubepods", "kubepods/burstable", "session-4.scope"])
def test_broad_target_needs_broad(box, name):
    cgroup = box.target.child(name)
    sleeper = box.shell("echo; exec sleep 600", cgroup)
    assert_refused(Agent(box, "stop", "--cgroup", cgroup.path), 2, "--broad")
    assert sleeper.poll() is None
    Agent(box, "stop", "--cgroup", cgroup.path, "--broad", "--settle", "0").exits(0)


@pytest.mark.guest_only
def test_slice_of_one_pod_is_not_broad(box):
    pod = box.target.child("kubepods.slice/kubepods-besteffort.slice/kubepods-besteffort-pod1_2.slice")
    box.shell("echo; exec sleep 600", pod)
    Agent(box, "stop", "--cgroup", pod.path, "--settle", "0").exits(0)


@pytest.mark.guest_only
def test_pid_with_strangers_in_its_cgroup_needs_broad(box, nginx):
    stranger = box.shell("echo; exec sleep 600")
    assert_refused(Agent(box, "stop", "--pid", str(nginx.pid)), 2, f"[{stranger.pid}]", "--broad")
    Client().get()
    Agent(box, "stop", "--pid", str(nginx.pid), "--broad", "--settle", "0").exits(0)
    assert box.target.is_empty()


@pytest.mark.guest_only
def test_root_of_a_cgroup_namespace_is_an_ordinary_target(box, nginx):
    container = ["unshare", "--cgroup", "--mount", "sh", "-c",
                 'umount /sys/fs/cgroup && mount -t cgroup2 none /sys/fs/cgroup && exec "$@"', "sh"]
    stop = Agent(box, "stop", "--self", "--json", "--settle", "0", cgroup=box.target, through=container)
    assert stop.exits(0).json["cgroup"] == "/"
    assert nginx.wait() == 0

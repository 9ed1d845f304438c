"""Options for one workload: a hook's parameters, and the operator's --pod-rule."""
import pytest

from harness import services
from harness.agent import Agent
from harness.brokers import Redis, journal
from harness.clients import PORT
from harness.patience import until
from harness.pods import AGENT, Hook, hook_errors

BRIEF = "min-wait=0&settle=100ms&timeout=1s"


def busy_pod(box, node, name):
    pod = node.pod(name=name)
    pod.start_server()
    pod.held, = services.hold(box, address=pod.address)
    return pod


@pytest.mark.parametrize("ignore", [f"ignore-port=1,{PORT}", "ignore-peer=192.0.2.0%2F24", "ignore-comm=server"])
def test_hook_can_ignore_its_own_pods_work(box, node, ignore):
    pod = busy_pod(box, node, "shop/web-1")
    node.serve()
    assert pod.hook(f"min-wait=0&settle=100ms&{ignore}").report()["outcome"] == "drained" and not hook_errors()
    assert pod.hook(BRIEF).report()["timed_out"]


def test_bad_ignore_is_reported_and_the_good_one_beside_it_applies(box, node):
    pod = busy_pod(box, node, "shop/web-1")
    node.serve()
    assert pod.hook(f"min-wait=0&settle=100ms&ignore-port=http&ignore-port={PORT}").report()["outcome"] == "drained"
    assert hook_errors() == {"parameter": 1} and "--ignore-port cannot be 'http'" in node.agent.stderr


def test_hook_waits_for_work_that_the_one_it_joined_ignores(box, node):
    pod = busy_pod(box, node, "shop/web-1")
    node.serve()
    careless = pod.hook(f"min-wait=1s&settle=100ms&ignore-port={PORT}")
    pod.draining()
    careful = pod.hook()
    assert careless.report()["outcome"] == "drained"
    pod.draining()
    assert not careful.has_returned()
    services.release(box)
    assert careful.report()["outcome"] == "drained" and pod.held.body() == b"done"


def test_rule_applies_to_the_pods_that_it_names_and_a_parameter_goes_before_it(box, node):
    ruled, other = busy_pod(box, node, "shop/chat-1"), busy_pod(box, node, "shop/web-1")
    node.serve("--min-wait", "0", "--pod-rule", f"shop/chat-*, mail:protocol={PORT}%3Dstream&streams=0",
               "--pod-rule", "shop:timeout=300ms&settle=100ms")
    assert ruled.hook("timeout=1min").report()["outcome"] == "drained"
    assert other.hook("").report()["timed_out"] and not hook_errors()


def test_worker_with_a_consumer_rule_takes_no_job_between_its_hook_and_its_sigterm(box, node):
    pod, broker = node.pod(name="shop/worker-1", host_network=True), Redis(box)
    box.target = pod.container()
    broker.post(2000)
    broker.start_workers(2, variant="graceful")
    broker.await_jobs(2)
    node.serve("--pod-rule", "shop/worker-*:consumer=127.0.0.1:6379=pull")
    assert Hook(AGENT, "/drain?pod=shop/worker-1&min-wait=0&settle=100ms").report()["outcome"] == "drained"
    begun = journal(box, "begin")
    assert Hook(AGENT, "/healthz").reply()[0] == 200
    (box.target.path / "cgroup.kill").write_text("1")
    assert journal(box, "begin") == begun and broker.audit() == {}


def test_worker_goes_back_to_work_if_no_sigterm_follows_its_hook(box, node):
    pod, broker = node.pod(name="shop/worker-1", host_network=True), Redis(box)
    box.target = pod.container()
    broker.post(2000)
    broker.start_workers()
    node.serve("--pod-rule", "shop:consumer=127.0.0.1:6379=pull")
    assert Hook(AGENT, "/drain?pod=shop/worker-1&min-wait=0&settle=100ms").report()["outcome"] == "drained"
    broker.await_jobs(2)


def test_outsider_does_not_gate_a_consumer(node):
    pod, stranger = node.pod(), node.pod()
    node.serve("--hook-from", stranger.host, "--pod-rule", "shop:consumer=192.0.2.1:6379=pull")
    with stranger.entered():
        pod.hook().report()
    assert pod.hook(BRIEF).report()["consumer_warning"] and node.logged(2)[0]["consumer_warning"] is None
    until(lambda: "does not gate a consumer" in node.agent.stderr, "the warning")


def test_hook_announces_in_tls_only_where_the_operator_allows_it_and_only_for_the_node(node):
    allowed, other = node.pod(name="shop/web-1"), node.pod(name="bank/web-1")
    node.serve("--hook-from", other.host, "--pod-rule", "shop:tls=announce")
    assert allowed.hook(BRIEF).report()["tls_mode"] == "announce" and not hook_errors()
    refused = other.hook(f"{BRIEF}&tls=announce").report()
    assert (refused["outcome"], refused["tls_mode"], hook_errors()) == ("drained", "read", {"parameter": 1})
    assert "cannot raise tls from read to announce" in node.agent.stderr
    with other.entered():
        allowed.hook(BRIEF).report()
    assert node.logged(3)[2]["tls_mode"] == "read"


@pytest.mark.host_only
@pytest.mark.parametrize("rule, cause", [
    ("shop", "a colon"), ("ignore-port=1", "a colon"), (":settle=1s", "a colon"), ("shop:", "a colon"),
    ("consumer=10.0.0.1:6379=pull", "a colon"), ("shop:setle=1s", "'setle' is not an option"),
    ("shop:signal=KILL", "not an option"), ("shop:gate=refuse", "not an option"),
    ("shop:busy-file=/x", "not an option"), ("shop:listen=[::]:1", "not an option"), ("shop:settle", "needs a value"),
    ("shop:no-announce=maybe", "true or false"), ("shop:consumer=redis:6379=pull", "names are not looked up"),
    ("shop:timeout=0", "must be positive"), ("shop:tls=yes", "read|off|announce"),
    ("shop:tls=announce&no-announce", "no-announce forbids")])
def test_bad_rule_is_refused_at_the_start(box, rule, cause):
    assert cause in Agent(box, "serve", "--kubernetes", "--under", box.tree.path, "--pod-rule", rule).exits(2).stderr

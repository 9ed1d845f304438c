"""Rolling updates under load: with no hook, with a sleep, and with ebbtide's hook."""
import platform
from collections import namedtuple

import pytest

from cluster import api
from cluster.traffic import Traffic
from cluster.workloads import RESTRICTED, drain_hook, drain_record, running_agent, server_spec
from harness.clients import PORT, is_refused
from harness.patience import until

# A second would be starting while the first ends, and on one emulated core that is what would be timed.
REPLICAS = 1
HOOKS = {"none": None, "sleep": {"sleep": {"seconds": 25}}, "ebbtide": drain_hook("timeout=25s")}

Rollout = namedtuple("Rollout", "old fresh kept seconds")


def deploy(pods, version):
    labels = {"app": "web", "version": version}
    api.apply("Deployment", RESTRICTED, "web", {
        "replicas": REPLICAS,
        "selector": {"matchLabels": {"app": "web"}},
        "template": {"metadata": {"labels": labels}, "spec": server_spec(HOOKS.get(version))},
    })
    return pods.ready(REPLICAS, labels)


def roll(pods, address, old, version):
    with Traffic(address, keep_alive=False) as fresh, Traffic(address, keep_alive=True) as kept:
        fresh.flows()
        kept.flows()
        assert not fresh.failures + kept.failures, "requests failed before the rollout began"
        new = deploy(pods, version)
        for pod in old:
            pod.gone()
        fresh.flows()
        kept.flows()
    return Rollout(old, fresh, kept, sorted(pod.gone_at - pod.deleted_at for pod in old)), new


def table(rollouts):
    lines = [f"Kubernetes {api.call('GET', '/version')['gitVersion']}, Linux {platform.release()}", "",
             "| preStop hook | New-connection requests | Failed | Keep-alive requests | Failed "
             "| Seconds for the old pod to terminate |", "|---" * 6 + "|"]
    for hook, (_, fresh, kept, seconds) in rollouts.items():
        lines.append(f"| {hook} | {fresh.requests} | {len(fresh.failures)} | {kept.requests} | {len(kept.failures)} "
                     f"| {', '.join(f'{each:.1f}' for each in seconds)} |")
    return "\n".join(lines)


@pytest.fixture(scope="module")
def rollouts(pods, pytestconfig):
    service = api.apply("Service", RESTRICTED, "web", {"selector": {"app": "web"}, "ports": [{"port": PORT}]})
    address = (service["spec"]["clusterIP"], PORT)
    current = deploy(pods, "none")
    until(lambda: not is_refused(address), "kube-proxy")

    # The hook that counts is that of the pods which leave.
    rollouts = {}
    for leaving, coming in zip(HOOKS, [*list(HOOKS)[1:], "last"]):
        rollouts[leaving], current = roll(pods, address, current, coming)
    with pytestconfig.pluginmanager.getplugin("capturemanager").global_and_fixture_disabled():
        print(f"\n\n{table(rollouts)}\n")
    return rollouts


def test_control_without_a_hook_requests_fail(rollouts):
    assert rollouts["none"].fresh.failures + rollouts["none"].kept.failures


def test_with_the_hook_no_request_fails(rollouts):
    assert (rollouts["ebbtide"].fresh.failures, rollouts["ebbtide"].kept.failures) == ([], [])


def test_with_the_hook_pods_end_sooner_than_with_a_sleep(rollouts):
    assert max(rollouts["ebbtide"].seconds) < min(rollouts["sleep"].seconds)


def test_the_agent_logs_each_old_pod_as_drained(pods, rollouts):
    for pod in rollouts["ebbtide"].old:
        record = drain_record(running_agent(pods), pod)
        assert (record["outcome"], record["unannounced"], record["incomplete"]) == ("drained", None, None), record

"""What Helm and Kustomize make of the shipped files. It needs no cluster: see `make test-chart`."""
import json
import subprocess
from pathlib import Path

import pytest
import yaml

from harness.agent import EBBTIDE

TOP = Path(__file__).resolve().parents[2]
CHART = TOP / "deploy/helm/ebbtide"
POLICY = "admissionregistration.k8s.io/{}/MutatingAdmissionPolicy"
EVERYTHING = {"events": {"enabled": True}, "audit": {"enabled": True}, "admissionPolicy": {"enabled": True},
              "monitoring": {part: {"enabled": True} for part in ("podMonitor", "alerts", "dashboards")}}


def helm(values, *options):
    return subprocess.run(["helm", "template", "drain", CHART, "--namespace", "tools", "--values", "-", *options],
                          input=json.dumps(values), capture_output=True, text=True)


def render(values=None, *options):
    result = helm(values or {}, *options)
    assert (result.returncode, result.stderr) == (0, "")
    return {each["kind"]: each for each in yaml.safe_load_all(result.stdout) if each}


def pod_of(objects):
    return objects["DaemonSet"]["spec"]["template"]


def agent_of(objects):
    return pod_of(objects)["spec"]["containers"][0]


def test_manifest_is_what_the_chart_gives():
    rendered = subprocess.run([TOP / "deploy/kubernetes/render.sh"], capture_output=True, text=True, check=True)
    assert rendered.stdout == (TOP / "deploy/kubernetes/ebbtide.yaml").read_text(), "run `make manifest`"


def test_by_default_it_has_no_rights_outlasts_a_scale_down_and_can_run_twice_on_a_node():
    objects = render()
    assert set(objects) == {"DaemonSet", "ResourceQuota"}
    assert pod_of(objects)["spec"]["automountServiceAccountToken"] is False
    assert pod_of(objects)["metadata"]["annotations"]["cluster-autoscaler.kubernetes.io/enable-ds-eviction"] == "false"
    assert objects["DaemonSet"]["spec"]["updateStrategy"]["rollingUpdate"]["maxUnavailable"] == 0
    assert "ports" not in agent_of(render(EVERYTHING))


@pytest.mark.parametrize("values, options", [
    ({"priorityClassName": "ours"}, []), ({"priorityClassName": None}, []), ({}, ["--namespace", "kube-system"])])
def test_quota_is_left_out_where_none_is_needed(values, options):
    assert "ResourceQuota" not in render(values, *options)


def test_audit_is_on_only_when_asked_for():
    assert "--audit" not in agent_of(render())["args"]
    assert "--audit" in agent_of(render({"audit": {"enabled": True}}))["args"]


def test_scheduling_values_reach_the_pod():
    spec = {"tolerations": [{"key": "gpu", "effect": "NoSchedule"}], "priorityClassName": "ours",
            "nodeSelector": {"kubernetes.io/os": "linux", "pool": "web"}, "imagePullSecrets": [{"name": "registry"}],
            "affinity": {"nodeAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": []}}}
    digest = "sha256:" + "ab" * 32
    objects = render(spec | {"image": {"digest": digest}, "resources": {"limits": {"cpu": 0.5}},
                             "extraArgs": ["--settle=1s"]})
    assert spec.items() <= pod_of(objects)["spec"].items()
    agent = agent_of(objects)
    assert (agent["image"], agent["resources"]["limits"]) == (f"ebbtide@{digest}", {"cpu": 0.5})
    assert agent["args"][-1] == "--settle=1s"


def test_labels_and_annotations_reach_every_object_and_leave_the_selector_alone():
    objects = render(EVERYTHING | {"labels": {"team": "platform"}, "annotations": {"note": "a: b"},
                                   "podLabels": {"app.kubernetes.io/name": "other", "tier": "node"}})
    for each in objects.values():
        assert (each["metadata"]["labels"]["team"], each["metadata"]["annotations"]) == ("platform", {"note": "a: b"})
    selector = objects["DaemonSet"]["spec"]["selector"]["matchLabels"]
    assert pod_of(objects)["metadata"]["labels"] == selector | {"team": "platform", "tier": "node"}
    assert objects["PodMonitor"]["spec"]["selector"]["matchLabels"] == selector


@pytest.mark.parametrize("values, named", [
    ({"toleration": []}, "toleration"), ({"image": {"tags": "1"}}, "tags"), ({"image": {"digest": "abc"}}, "digest"),
    ({"monitoring": {"podmonitor": {}}}, "podmonitor"), ({"events": {"enable": True}}, "enable"),
    ({"tolerations": [{"efect": "NoSchedule"}]}, "efect"), ({"resources": {"limit": {}}}, "limit"),
    ({"rules": [{"pods": "shop", "options": {"ignore-ports": 1}}]}, "ignore-ports"),
    ({"rules": [{"pods": "shop"}]}, "options"), ({"hookFrom": ["istio"]}, "hookFrom"),
    ({"tls": True}, "tls"), ({"tls": "anounce"}, "tls"), ({"tls": {"enabled": True}}, "tls"),
    ({"noFollow": "yes"}, "noFollow"), ({"noFollow": True, "audit": {"enabled": True}}, "noFollow"),
    ({"listen": "127.0.0.2:1", "monitoring": {"podMonitor": {"enabled": True}}}, "loopback")])
def test_misspelt_or_impossible_value_is_refused_by_name(values, named):
    result = helm(values)
    assert result.returncode and named in result.stderr


def agent_takes(objects, tmp_path):
    """--ready checks the options, and then finds no agent."""
    result = subprocess.run([EBBTIDE, *agent_of(objects)["args"], "--ready"], capture_output=True, text=True,
                            env={"EBBTIDE_STATE_DIR": str(tmp_path / "state")})
    assert result.stderr == "ebbtide: no agent is ready\n"


def test_pods_are_followed_unless_that_is_turned_off(tmp_path):
    assert "--no-follow" not in agent_of(render({}))["args"]
    objects = render({"noFollow": True, "tls": "announce"})
    assert "--no-follow" in agent_of(objects)["args"]
    agent_takes(objects, tmp_path)


def test_rules_become_options_that_the_agent_takes(tmp_path):
    options = {"consumer": "[fd00::7]:6379=pull", "ignore-port": [9090, "9100-9110"], "no-announce": True,
               "ignore-agent": "a&b=c 100%+", "cpu-threshold": 2.5}
    objects = render(EVERYTHING | {"rules": [{"pods": ["shop/worker-*", "mail"], "options": options}]})
    rule, = (each for each in agent_of(objects)["args"] if each.startswith("--pod-rule"))
    assert rule.startswith("--pod-rule=shop/worker-*,mail:") and rule.count("&") == 5
    agent_takes(objects, tmp_path)


@pytest.mark.parametrize("typed, rules", [
    ("tls: read", []), ("tls: null", []), ("tls: announce", ["*:tls=announce"]), ("tls: off", ["*:tls=off"]),
    ("{tls: announce, rules: [{pods: bank, options: {tls: off}}]}", ["*:tls=announce", "bank:tls=off"]),
    ("{tls: 'off', rules: [{pods: shop, options: {tls: announce}}]}", ["*:tls=off", "shop:tls=announce"])])
def test_tls_is_set_for_hooks_alone_and_a_rule_goes_before_it(tmp_path, typed, rules):
    objects = render(yaml.safe_load(typed))
    assert [each for each in agent_of(objects)["args"] if "tls" in each] == [f"--pod-rule={rule}" for rule in rules]
    agent_takes(objects, tmp_path)


def test_schema_allows_just_the_options_that_a_rule_can_set(tmp_path):
    schema = json.loads((CHART / "values.schema.json").read_text())
    allowed = schema["properties"]["rules"]["items"]["properties"]["options"]["propertyNames"]["enum"]
    # A rule is for a `wait`, so no other option could be meant.
    words = subprocess.run([EBBTIDE, "wait", "--help-all"], capture_output=True, text=True).stdout.split()

    def can_set(name):
        result = subprocess.run([EBBTIDE, "serve", "--kubernetes", "--ready", f"--pod-rule=shop:{name}=?"], text=True,
                                capture_output=True, env={"EBBTIDE_STATE_DIR": str(tmp_path / "state")})
        return "is not an option" not in result.stderr

    assert set(filter(can_set, {word.strip("-,;:") for word in words if word.startswith("--")})) == set(allowed)


def test_values_of_the_released_chart_still_work(tmp_path):
    agent_takes(render(yaml.safe_load((TOP / "tests/e2e/released/values.yaml").read_text())), tmp_path)


@pytest.mark.parametrize("enabled, served, used", [
    ("auto", [], None), ("auto", ["v1beta1"], "v1beta1"), ("auto", ["v1beta1", "v1"], "v1"), (False, ["v1"], None)])
def test_admission_policy_is_installed_where_the_cluster_has_it(enabled, served, used):
    objects = render({"admissionPolicy": {"enabled": enabled}},
                     *(f"--api-versions={POLICY.format(version)}" for version in served))
    versions = {each["apiVersion"] for kind, each in objects.items() if kind.startswith("MutatingAdmissionPolicy")}
    assert versions == ({f"admissionregistration.k8s.io/{used}"} if used else set())


def test_monitoring_has_the_shipped_files_and_an_address_that_can_be_scraped():
    objects, shipped = render(EVERYTHING), TOP / "deploy/monitoring"
    assert "--listen=0.0.0.0:9753" in agent_of(objects)["args"]
    assert objects["PrometheusRule"]["spec"] == yaml.safe_load((shipped / "alerts.yaml").read_text())
    assert sorted(objects["ConfigMap"]["data"].values()) == sorted(each.read_text() for each in shipped.glob("*.json"))


def test_events_take_one_verb_on_one_resource():
    assert render(EVERYTHING)["ClusterRole"]["rules"] == [
        {"apiGroups": [""], "resources": ["events"], "verbs": ["create"]}]


def test_kustomize_component_gives_every_container_the_hook_unless_its_workload_opts_out(tmp_path):
    started = {"postStart": {"sleep": {"seconds": 1}}}

    def workload(kind, name, labels):
        containers = [{"name": "web"}, {"name": "logger", "lifecycle": started}]
        return {"apiVersion": "apps/v1", "kind": kind, "metadata": {"name": name, "labels": labels},
                "spec": {"template": {"spec": {"containers": containers}}}}

    given = [workload(kind, kind.lower(), {}) for kind in ("Deployment", "StatefulSet", "DaemonSet")]
    (tmp_path / "app.yaml").write_text("\n---\n".join(map(json.dumps, [
        *given, workload("Deployment", "own", {"ebbtide.io/drain": "disabled"})])))
    (tmp_path / "hook").symlink_to(TOP / "deploy/kustomize/hook")
    (tmp_path / "kustomization.yaml").write_text("resources: [app.yaml]\ncomponents: [hook]\n")
    output = subprocess.run(["kubectl", "kustomize", tmp_path], stdout=subprocess.PIPE, text=True, check=True).stdout
    lifecycles = {each["metadata"]["name"]: [container.get("lifecycle")
                                             for container in each["spec"]["template"]["spec"]["containers"]]
                  for each in yaml.safe_load_all(output)}
    hook = {"preStop": {"httpGet": {"port": 9753, "path": "/drain?timeout=25s"}}}
    assert lifecycles.pop("own") == [None, started]
    assert lifecycles == {each["metadata"]["name"]: [hook, started | hook] for each in given}

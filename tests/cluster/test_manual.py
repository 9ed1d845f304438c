"""docs/kubernetes.md as printed, from the installed package, with a real registry."""
import json
import os
import subprocess
from pathlib import Path

import pytest

from cluster import api
from cluster.traffic import Traffic
from cluster.workloads import TOP, server_spec
from harness.clients import PORT, is_refused
from harness.manual import Reader
from harness.patience import until

NAMESPACE, DEPLOYMENT = "guide", "reader"
LABELS = {"app": DEPLOYMENT}
REGISTRY = ("127.0.0.1", 5000)
UNPACKED = TOP / "build/cluster/debian"


@pytest.fixture
def registry(tmp_path):
    """Returns its address. It has no TLS, which containerd accepts on loopback, and skopeo has to be told."""
    subprocess.run([TOP / "vmtest/cluster/guard.sh"], check=True)
    address = "%s:%d" % REGISTRY
    Path("/etc/containers").mkdir(exist_ok=True)
    Path("/etc/containers/policy.json").write_text('{"default": [{"type": "insecureAcceptAnything"}]}')
    Path("/etc/containers/registries.conf").write_text(f'[[registry]]\nlocation = "{address}"\ninsecure = true\n')
    settings = tmp_path / "registry.yaml"
    settings.write_text(json.dumps({"version": "0.1", "http": {"addr": address},
                                    "storage": {"filesystem": {"rootdirectory": str(tmp_path)}}}))
    with open("/run/job/registry.log", "w") as log:
        server = subprocess.Popen(["docker-registry", "serve", settings], stdout=log, stderr=log)
    until(lambda: not is_refused(REGISTRY), "the registry")
    yield address
    server.terminate()
    server.wait()


@pytest.fixture
def service(registry):
    """Returns the address of a Deployment that has no hook. Its grace period allows for an emulated node."""
    until(lambda: api.call("GET", "/api/v1/nodes")["items"], "the node")
    api.create_namespace(NAMESPACE, "restricted")
    api.apply("Deployment", NAMESPACE, DEPLOYMENT, {
        "replicas": 1, "selector": {"matchLabels": LABELS},
        "template": {"metadata": {"labels": LABELS}, "spec": server_spec(terminationGracePeriodSeconds=120)}})
    service = api.apply("Service", NAMESPACE, DEPLOYMENT, {"selector": LABELS, "ports": [{"port": PORT}]})
    yield service["spec"]["clusterIP"], PORT
    api.call("DELETE", f"/api/v1/namespaces/{NAMESPACE}")
    until(lambda: not pods_in(NAMESPACE), "the end of its pods")


@pytest.fixture
def reader(registry):
    libraries = ":".join(map(str, UNPACKED.glob("**/lib/*-linux-gnu")))
    with Reader(env={name: os.environ[name] for name in ("PATH", "KUBECONFIG", "GOGC")} | {
            "LD_LIBRARY_PATH": libraries, "REPOSITORY": f"{registry}/ebbtide", "NAMESPACE": NAMESPACE,
            "DEPLOYMENT": DEPLOYMENT}) as reader:
        yield reader


def namespaces():
    return {each["metadata"]["name"]: each["metadata"] for each in api.call("GET", "/api/v1/namespaces")["items"]}


def pods_in(namespace):
    return api.call("GET", f"/api/v1/namespaces/{namespace}/pods")["items"]


def only_pod():
    """Waits for the one before it to go."""
    return until(lambda: len(pods := pods_in(NAMESPACE)) == 1 and pods[0], "a single pod")["metadata"]


def test_guide_rolls_a_deployment_with_no_failed_request_and_leaves_nothing(service, reader):
    commands = reader.commands("docs/kubernetes.md")

    def follow(heading):
        return [reader.run(command) for command in commands if command.heading == heading][-1].output

    assert "kubectl label namespace NAMESPACE ebbtide.io/drain=enabled" in follow("Installing")
    agent, = pods_in("ebbtide")
    assert agent["spec"]["containers"][0]["image"].startswith(reader.env["REPOSITORY"])

    hooks = follow("Giving pods the hook")
    old = only_pod()
    assert [old["name"], "/drain?timeout=100s"] in map(str.split, hooks.splitlines())

    until(lambda: not is_refused(service), "kube-proxy")
    with Traffic(service, keep_alive=True) as traffic:
        traffic.flows()
        record = json.loads(follow("Seeing that the hook ran"))
        assert only_pod()["uid"] != old["uid"]
        traffic.flows()
    assert (traffic.failures, record["name"], record["outcome"], record["lost"]) == ([], old["name"], "drained", 0)

    follow("Undoing it")
    assert "ebbtide" not in namespaces() and "ebbtide.io/drain" not in namespaces()[NAMESPACE]["labels"]
    assert not api.call("GET", "/apis/admissionregistration.k8s.io/v1beta1/mutatingadmissionpolicies")["items"]
    assert [result.command for result in reader.transcript if result.command.heading] == commands

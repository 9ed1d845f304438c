"""These run in the cluster that vmtest/cluster/up.sh has made: see `make test-cluster`."""
import subprocess

import pytest

from cluster import api
from cluster.workloads import LABELLED, RESTRICTED, TOP, UNWATCHED, install_chart, running_agent
from harness.patience import until


def pytest_collection_modifyitems(items):
    """The guide installs the chart and removes it, so it has to come before the tests that share an installation."""
    items.sort(key=lambda item: "pods" in item.fixturenames)


@pytest.fixture(scope="session")
def pods():
    """Installs the chart."""
    subprocess.run([TOP / "vmtest/cluster/guard.sh"], check=True)
    until(lambda: api.call("GET", "/api/v1/nodes")["items"], "the node")
    api.create_namespace(RESTRICTED, "restricted")
    api.create_namespace(UNWATCHED, "restricted")
    api.create_namespace("ebbtide", "privileged")
    api.create_namespace(LABELLED, "privileged", {"ebbtide.io/drain": "enabled"})
    install_chart()
    pods = api.Pods()
    running_agent(pods)
    return pods


@pytest.fixture
def agent(pods):
    return running_agent(pods)


@pytest.fixture
def create(pods):
    """Creates pods that last as long as the test."""
    created = []

    def create(namespace, name, spec):
        created.append(pods.create(namespace, name, spec))
        return created[-1]

    yield create
    for pod in created:
        if not pod.deleted_at:
            pod.delete()
    for pod in created:
        pod.gone()

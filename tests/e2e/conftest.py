import os
import socket

import pytest

from harness import services
from harness.patience import IN_GUEST
from harness.pods import Node
from harness.sandbox import Sandbox, missing_rights


def belongs_here(item):
    has_systemd = IN_GUEST and os.path.exists("/run/systemd/system")
    return has_systemd == bool(item.get_closest_marker("systemd_only")) and \
        not item.get_closest_marker("host_only" if IN_GUEST else "guest_only")


def pytest_collection_modifyitems(config, items):
    config.hook.pytest_deselected(items=[item for item in items if not belongs_here(item)])
    items[:] = filter(belongs_here, items)


def pytest_runtest_setup(item):
    if item.get_closest_marker("guest_only") or item.get_closest_marker("systemd_only"):
        assert os.listdir("/sys/class/net") == ["lo"], "this is no guest: it has a network device"


@pytest.fixture(scope="session")
def rights():
    reason = missing_rights()
    assert not (reason and IN_GUEST), reason
    if reason:
        pytest.skip(reason)


@pytest.fixture
def box(rights):
    with Sandbox() as sandbox:
        yield sandbox


@pytest.fixture(params=["nginx", *(pytest.param(slow_to_start, marks=pytest.mark.host_only)
                                   for slow_to_start in ("gunicorn", "node"))])
def server_command(request, box):
    return getattr(services, request.param)(box)


@pytest.fixture
def node(box):
    return Node(box).give_addresses()


@pytest.fixture
def nginx(box):
    return services.start(box, services.nginx(box))


@pytest.fixture
def mptcp_socket(box):
    try:
        return socket.socket(proto=socket.IPPROTO_MPTCP)
    except OSError:
        pytest.skip("this kernel has no MPTCP")

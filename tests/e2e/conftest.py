import os
import signal
import socket

import pytest

from harness import services, tiers
from harness.patience import IN_GUEST, IS_EMULATED
from harness.pods import Node
from harness.sandbox import Sandbox, missing_rights


def pytest_addoption(parser):
    parser.addoption("--scenarios", choices=["arch", "core", "sample", "all"], default="all",
                     help="those that every architecture or every kernel runs, a sample of all, or all")
    parser.addoption("--shard", type=tiers.shard, default="1/1", metavar="I/N", help="only part I of N")


def pytest_configure():
    """A shell's background job ignores these, and so would each service. One that is caught is reset by exec."""
    for number in (signal.SIGINT, signal.SIGQUIT):
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, lambda *_: None)


# This comes before -k, which would otherwise change the sample.
@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    chosen = tiers.select(items, config.option.scenarios, config.option.shard)
    config.hook.pytest_deselected(items=list(set(items) - set(chosen)))
    items[:] = chosen


def pytest_runtest_setup(item):
    if item.get_closest_marker("guest_only") or item.get_closest_marker("systemd_only"):
        assert os.listdir("/sys/class/net") == ["lo"], "this is no guest: it has a network device"
    if IS_EMULATED and (marker := tiers.marker_for(item, "needs_speed")):
        pytest.skip(f"too slow under emulation: {marker.args[0]}")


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


@pytest.fixture(params=["nginx", "gunicorn", "node"])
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

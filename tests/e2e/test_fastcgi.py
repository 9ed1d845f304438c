"""PHP-FPM on TCP, behind an nginx that is outside the target. tests/unit has the grammar."""

import pytest

from harness import services
from harness.agent import Sampler, drain
from harness.clients import Client
from harness.services import APPS, UPSTREAM, endpoint, hold, release, start

# The script polls for files. Without these, its sleeps and the signs of an unread connection hold the drain too.
ONLY_THE_PROTOCOL = ("--presume-busy", "0s", "--max-sleep", "0s")


def start_php(box, keeps_connections=False):
    services.await_listener(box.spawn(services.php_fpm(box, endpoint(UPSTREAM))), UPSTREAM)
    start(box, services.nginx(box, backend=f"""
        fastcgi_pass {endpoint(UPSTREAM)}; fastcgi_buffering off; fastcgi_param REQUEST_METHOD GET;
        fastcgi_keep_conn {"on" if keeps_connections else "off"}; fastcgi_param SANDBOX {box.dir};
        fastcgi_param SCRIPT_FILENAME {APPS}/pause.php;"""), cgroup=box.outside)


def begin_reply(box, client):
    (box.dir / "begin").touch()
    response = client.head()
    assert response.read(5) == b"half "
    return response


def stop_with_reply_paused(box, *options):
    """The request is older than the drain."""
    start_php(box)
    client, = hold(box)
    stop = drain(box, "stop", *ONLY_THE_PROTOCOL, *options).is_held_by("1 request")
    stop.await_parsers()
    response = begin_reply(box, client)
    return stop.is_held_by("1 undelivered response"), response


@pytest.mark.every_kernel
def test_reply_that_pauses_is_waited_for_and_the_report_is_certain(box):
    stop, response = stop_with_reply_paused(box)
    release(box)
    assert response.read() == b"done"
    report = stop.exits(0).json
    assert (report["certain"], report["lost"], report["doubts"]) == (True, 0, [])


def test_reply_that_is_cut_is_one_lost_request(box):
    stop, _ = stop_with_reply_paused(box)
    (box.target.path / "cgroup.kill").write_text("1")
    report = stop.exits(3).json
    assert report["lost"] == 1
    assert [(cut["kind"], cut["protocol"]) for cut in report["cut"]] == [("response", "FastCGI")]


@pytest.mark.parametrize("keeps_connections", [False, True])
def test_request_is_followed_from_its_first_record_to_its_last(box, keeps_connections):
    start_php(box, keeps_connections)
    sampler = Sampler(box, *ONLY_THE_PROTOCOL)
    client = Client().send("/hold")
    sampler.sees(requests=1, unverified=0)
    response = begin_reply(box, client)
    assert [(each["kind"], each["protocol"]) for each in sampler.sample()["blockers"]] == [("response", "FastCGI")]
    release(box)
    assert response.read() == b"done"
    sampler.sees(inflight=0, unverified=0)

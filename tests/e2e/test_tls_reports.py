"""What `status`, `doctor` and the end of a drain say of a service's TLS."""
import os
import shutil
import ssl

import pytest

from harness import services, tls_clients, tls_servers
from harness.agent import BUILD, Agent, open_ended_drain, status
from harness.clients import LOCAL, Client
from harness.patience import until
from harness.services import endpoint
from harness.tls_clients import HTTP1, HTTP2
from harness.tls_probes import DEBUG, probing_drain

NOBODY = 65534


def without(*capabilities):
    return ["setpriv", "--bounding-set", ",".join("-" + name for name in capabilities)]


@pytest.mark.every_kernel
def test_status_and_doctor_name_the_library_and_agree_on_what_the_kernel_allows(box):
    tls_servers.start(box, "nginx")
    doctor = Agent(box, "doctor", "--cgroup", box.target.path, "--json").exits(0).json
    checks = {check["name"]: check for check in doctor["checks"]}
    library, = doctor["tls"]
    assert (doctor["cgroup"], library["library"]) == (box.target.name, "OpenSSL")
    assert library["version"] == ssl.OPENSSL_VERSION.split()[1] and "/libssl.so" in library["path"]
    assert checks["tls-read"]["ok"] and library["can_read"]
    assert (library["can_announce"], library["reason"]) == \
        (checks["tls-announce"]["ok"], checks["tls-announce"]["problem"])
    assert library["can_announce"] or "lockdown" in library["reason"]
    assert status(box)["tls"] == doctor["tls"]


def test_librarys_path_is_escaped_and_status_loads_no_probe(box):
    program = box.dir / os.fsdecode(b"web\x1b[2J\xff")
    shutil.copy(BUILD / "tests/apps/server-stripped", program)
    tls_servers.write_certificate(box)
    tls_servers.await_server(box.spawn([program, endpoint(LOCAL), "tls"]))
    shown = Agent(box, "status", "--cgroup", box.target.path, env=DEBUG).exits(0)
    assert "Go crypto/tls" in shown.stdout and "/web\\x1b[2J\\xff\n" in shown.stdout
    assert "tls_bpf" not in shown.stderr
    assert status(box)["tls"][0]["path"].endswith("/web\x1b[2J\\xff")


def test_service_with_no_library_has_none(box):
    box.spawn(["sleep", "inf"])
    until(lambda: status(box)["tls"] == [], "the exec")
    assert "no TLS library was found" in Agent(box, "doctor", "--cgroup", box.target.path).exits(0).stdout


def test_process_that_cannot_be_searched_is_not_said_to_have_no_library(box):
    """Whether its map or its files are out of reach depends on the kernel."""
    shutil.copy("/bin/sleep", box.dir / "private")
    os.chown(box.dir / "private", NOBODY, NOBODY)
    (box.dir / "private").chmod(0o700)
    process = box.spawn(["setpriv", "--reuid", str(NOBODY), box.dir / "private", "inf"])
    until(lambda: os.readlink(f"/proc/{process.pid}/exe").endswith("private"), "the exec")
    unseen, = Agent(box, "status", "--cgroup", box.target.path, "--json",
                    through=without("sys_ptrace", "dac_read_search", "dac_override")).exits(0).json["tls"]
    assert (unseen["library"], unseen["can_read"]) == ("unknown", False) and unseen["reason"]


def test_java_is_named_by_status_and_by_the_doubt_about_its_silent_connection(box):
    services.start(box, services.java(box))
    box.enter_context(Client().socket).sendall(b"GET / HTTP/1.1\r\n")
    library, = status(box)["tls"]
    assert (library["library"], library["can_read"]) == ("Java", False)
    report = open_ended_drain(box, env=DEBUG).says("its TLS library is Java").is_held_by("request").interrupt().json
    doubt, = report["doubts"]
    assert (report["tls_library"], report["tls_unread"]) == ("Java", f"Java cannot be read: {library['reason']}")
    assert doubt["reason"] == f"it has been silent since the attach, and {report['tls_unread']}"


def test_connection_that_was_not_read_is_in_doubt_with_the_reason(box):
    tls_servers.start(box, "go")
    wait = open_ended_drain(box, "--tls", "off")
    tls_clients.hold(box, tls_clients.lanes(box, HTTP1, 1))
    report = wait.is_held_by("request").interrupt().json
    assert not report["certain"] and report["tls_mode"] == "off"
    assert [(doubt["protocol"], doubt["reason"]) for doubt in report["doubts"]] == \
        [("TLS", "the drain ran with --tls off")]


def test_request_that_was_read_inside_tls_is_marked_and_has_no_such_reason(box):
    tls_servers.start(box, "go", HTTP2)
    wait = probing_drain(box, "wait", "--min-wait", "1h", "--timeout", "2h")
    tls_clients.hold(box, tls_clients.lanes(box, HTTP2, 2))
    report = wait.is_held_by("2 requests").interrupt().json
    cut, = report["cut"]
    assert (cut["protocol"], cut["in_tls"], cut["count"]) == ("HTTP/2", True, 2) and "reason" not in cut
    assert report["tls_library"].startswith("Go crypto/tls") and report["tls_unread"] is None


@pytest.mark.every_kernel
def test_announce_is_advised_for_busy_clients_only_where_it_could_work(box):
    tls_servers.start(box, "go")
    library, = status(box)["tls"]
    wait = probing_drain(box, "wait", "--min-wait", "1h", "--timeout", "2h")
    client, = tls_clients.lanes(box, HTTP1, 1)
    tls_clients.hold(box, [client.get().get()])
    warning = wait.is_held_by("request").interrupt().json["unannounced"]
    assert ("Give it" in warning) == library["can_announce"], warning
    assert "--tls announce" in warning and (library["reason"] or "") in warning

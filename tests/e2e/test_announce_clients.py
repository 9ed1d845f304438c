"""Real clients that an announcement could break, or could miss."""
import base64
import re
import signal
import struct
import subprocess
import termios

import pytest

from harness import services, wire
from harness.agent import drain, open_ended_drain
from harness.clients import LOCAL, PORT, Client
from harness.load import Posters
from harness.patience import PATIENCE, until
from harness.puppet import GET, OK, OK_AND_CLOSE, Puppet, queued, receive, response
from harness.services import start

URL = f"http://127.0.0.1:{PORT}"


def run(box, *command):
    return box.spawn(command, box.outside, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)


def start_bare_server(box, handler):
    """Like Puma, it writes neither Date nor Connection. `handler` gives a status, fields and a body."""
    services.start_python(box, f"""if True:
        import http.server

        class Handler(http.server.BaseHTTPRequestHandler):
            protocol_version, challenged = "HTTP/1.1", False

            def do_GET(self):
                asked = self.rfile.read(int(self.headers["Content-Length"] or 0))
                status, fields, body = {handler}
                self.challenged = True
                self.wfile.write(b"HTTP/1.1 %d X\\r\\n%sContent-Length: %d\\r\\n\\r\\n%s" % (
                    status, fields, len(body), body))

            do_POST = do_GET

        server = http.server.ThreadingHTTPServer({LOCAL}, Handler)
        print()
        server.serve_forever()""")


def test_clients_of_a_server_with_no_header_to_spare_leave_and_none_fails(box):
    start_bare_server(box, '200, b"", asked')
    clients = Posters(4, pause_ms=20)
    report = drain(box, "stop").exits(0).json
    assert not clients.ended().failed and (report["certain"], report["unannounced"]) == (True, None)


def test_health_check_on_haproxys_monitor_uri_is_told_to_leave(box):
    services.await_listener(box.spawn(services.haproxy(box, LOCAL, "monitor-uri /health")))
    checker = Client()
    assert not checker.send("/health").head().will_close
    checker = Client()
    open_ended_drain(box)
    assert checker.send("/health").head().will_close


def test_client_that_could_not_be_told_is_reported(box):
    chunked = b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n"
    puppet = Puppet(box)
    wait = open_ended_drain(box)
    puppet.connect().asks(GET).says(chunked)
    # The first line may tell of a sample from before the request.
    unannounced = wait.is_held_by("").is_held_by("nothing in flight").interrupt().json["unannounced"]
    assert f"port {PORT} could not be told to leave: nothing in their responses" in unannounced


def test_upload_that_is_answered_early_arrives_whole(box):
    start(box, services.node(box))
    content = services.write_large(box, 500_000)
    open_ended_drain(box)
    curl = run(box, "curl", "-sSf", "-HExpect:", "--limit-rate", "1M", "-T", "large", f"{URL}/upload")
    assert curl.wait(PATIENCE) == 0
    until(lambda: (box.dir / "uploaded").read_bytes() == content, "the whole upload")


@pytest.mark.parametrize("status, field, options", [
    (401, b"WWW-Authenticate", ("--ntlm", "-u", "a:b", URL)),
    (407, b"Proxy-Authenticate", ("--proxy-ntlm", "-U", "a:b", "-x", URL, URL))], ids=["server", "proxy"])
def test_ntlm_handshake_is_not_broken(box, status, field, options):
    challenge = base64.b64encode(b"NTLMSSP\0" + struct.pack("<IHHII8s16x", 2, 0, 0, 48, 0x8201, b"12345678"))
    fields = b"Connection: keep-alive\r\n%s: NTLM %s\r\n" % (field, challenge)
    start_bare_server(box, f'(200, b"", b"in") if self.challenged else ({status}, {fields}, b"")')
    open_ended_drain(box)
    assert run(box, "curl", "-sSf", *options).communicate(timeout=PATIENCE)[0] == "in"


def test_ab_is_not_left_waiting_by_a_wait(box, nginx):
    open_ended_drain(box)
    output = run(box, "ab", "-k", "-n", "2000", "-c", "4", f"{URL}/").communicate(timeout=PATIENCE)[0]
    assert re.search(r"Complete requests: +2000\nFailed requests: +0\n", output), output


@pytest.mark.parametrize("path", ["/", "/hold"], ids=["seen", "from-before"])
def test_ab_is_given_its_eof_by_a_suspension(box, nginx, path):
    ab = run(box, "ab", "-k", "-n", "10000000", "-c", "1", "-s", "600", URL + path)
    until(lambda: services.held_count(box) if path == "/hold" else wire.sh(box, "ss -Ht state established"),
          "ab to connect")
    suspend = drain(box, "suspend", settle="1s")
    services.release(box)
    suspend.exits(0)
    assert "Connection refused" in ab.communicate(timeout=PATIENCE)[0]


def test_any_client_that_waits_for_the_eof_gets_it(box):
    puppet = Puppet(box)
    open_ended_drain(box)
    line = puppet.connect().asks(GET)
    assert line.delivers(OK) == OK_AND_CLOSE and line.client.recv(1) == b""


@pytest.mark.parametrize("line", [b"Date: Sat, 26 Dec 2026 12:00:00 GMT", b"Connection: keep-alive"])
def test_line_that_straddles_two_packets_arrives_whole_though_the_agent_dies_between_them(box, line):
    far = wire.veth(box, offloads=False)
    puppet = Puppet(box, (wire.NEAR_V4, PORT))
    wait = open_ended_drain(box)
    with far.entered():
        ends = puppet.connect().asks(GET)
        wire.sh(box, """nft 'add table inet loss; add chain inet loss in { type filter hook input priority 0; }
            add rule inet loss in meta length 100-1400 drop'""")
    # The first packet ends 16 bytes into the line.
    sent = response(bytes(200), b"X: %s\r\n%s\r\n" % (b"x" * 1410, line))
    ends.service.sendall(sent)
    until(lambda: queued(ends.client, termios.FIONREAD) == 1448, "the first packet")
    wait.process.send_signal(signal.SIGKILL)
    wait.exits(-signal.SIGKILL)
    with far.entered():
        wire.sh(box, "nft delete table inet loss")
    assert b"\r\n%s\r\n" % line in receive(ends.client, len(sent))

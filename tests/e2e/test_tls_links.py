"""How a library's session is kept in step with its socket, even if the probes come in the middle of a write."""
from harness import services, tls_servers
from harness.clients import LOCAL, who
from harness.patience import until
from harness.services import PYTHON
from harness.tls_clients import Http1Client
from harness.tls_probes import probing_top

# Like asyncio, it does the I/O itself. It owes each of two clients the end of a reply until there is a file `go`.
CROSSING = """if True:
    import os, select, socket, ssl, sys, time
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain("certificate", "key")
    listener = socket.create_server(("127.0.0.1", int(sys.argv[1])))
    HEAD = b"HTTP/1.1 200 OK\\r\\nContent-Length: 2\\r\\n\\r\\n"

    class Link:
        def __init__(self):
            self.socket, self.incoming, self.outgoing = listener.accept()[0], ssl.MemoryBIO(), ssl.MemoryBIO()
            self.tls = context.wrap_bio(self.incoming, self.outgoing, server_side=True)

        def flush(self):
            self.socket.sendall(self.outgoing.read())

        def receive(self):
            while data := self.socket.recv(4096):
                self.incoming.write(data)
                try:
                    return self.tls.read(4096)
                except ssl.SSLWantReadError:
                    self.flush()

    links = []
    while len(links) < 2:
        if (link := Link()).receive():
            link.tls.write(HEAD)
            link.flush()
            links.append(link)
    first, second = links
    second.tls.write(b"ok")
    while not os.path.exists("go"):
        time.sleep(0.02)
    first.tls.write(b"ok")
    second.flush()
    first.flush()
    while True:
        ready = select.select([first.socket, second.socket], [], [])[0]
        link = first if first.socket in ready else second
        if b"/hold" not in link.receive():
            link.tls.write(HEAD + b"ok")
            link.flush()"""


def test_write_that_is_retried_across_the_attach_is_not_awaited_twice(box):
    tls_servers.start_canned(box, "cramped")
    client = Http1Client(receive_buffer=8192).send("/0")
    until((box.dir / "stalled").exists, "the socket to fill")
    top = probing_top(box)
    assert len(client.body()) == len(client.send("/0").body())
    top.sees(connections=1, inflight=0, unverified=0)


def test_session_that_was_taken_for_another_socket_hides_no_request(box):
    tls_servers.write_certificate(box)
    services.await_listener(box.spawn([PYTHON, "-c", CROSSING, str(LOCAL[1])]), LOCAL)
    first = Http1Client().send("/")
    first_head, second = first.head(), Http1Client().send("/")
    second_head, top = second.head(), probing_top(box)
    (box.dir / "go").touch()
    assert first.body(first_head) == second.body(second_head) == b"ok"
    second.send("/hold")
    first.get().get()
    blocker, = top.sees(connections=2, inflight=1)["blockers"]
    assert (blocker["peer"], blocker["path"]) == (who(second.socket).split()[0], "/hold")


def test_reply_that_the_library_is_done_with_is_awaited_until_the_socket_has_sent_it(box):
    tls_servers.start_canned(box)
    top = probing_top(box)
    reader = Http1Client(receive_buffer=2048).send("/0")
    top.sees(requests_total=1)
    assert [top.fresh()["inflight"] for _ in range(5)] == [1] * 5
    assert reader.body()
    top.sees(inflight=0)

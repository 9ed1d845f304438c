"""
Real servers in TLS, with their default options but for how long they keep an idle connection. Each has /, /hold,
/work, /pause and /large, as services.py describes them. All but Python's have an event stream at /events, and a
WebSocket that echoes at /socket. nginx and HAProxy pass requests to a Go server in clear text, outside the target.
"""
import csv
import re
import subprocess

from harness import services
from harness.agent import BUILD
from harness.clients import LOCAL, is_refused
from harness.services import APPS, PYTHON, UPSTREAM, endpoint
from harness.tls_clients import HTTP1, HTTP2, client_for


def write_certificate(box):
    """Every library takes ECDSA on P-256. HAProxy wants the key and the certificate in one file."""
    subprocess.run("openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test "
                   "-keyout key -out certificate && cat certificate key > both",
                   shell=True, cwd=box.dir, check=True, capture_output=True)


def start_upstream(box):
    if is_refused(UPSTREAM):
        services.start(box, services.go(box, UPSTREAM), UPSTREAM, box.outside)


def nginx(box, protocol, address=LOCAL):
    """The versions of TLS are those of Debian's nginx.conf that clients still speak."""
    start_upstream(box)
    (box.dir / "nginx.conf").write_text(f"""
        daemon off; user root; worker_processes 2; pid {box.dir}/nginx.pid; events {{}}
        http {{
            access_log off; keepalive_timeout 600; {services.nginx_temp_paths(box)}
            server {{
                listen {endpoint(address)} ssl {"http2" if protocol == HTTP2 else ""};
                ssl_protocols TLSv1.2 TLSv1.3; ssl_certificate certificate; ssl_certificate_key key;
                location = / {{ return 200 ok; }}
                location = /requests {{ stub_status; }}
                location = /large {{ root {box.dir}; }}
                location = /socket {{
                    {services.PROXY_TO_UPSTREAM} proxy_http_version 1.1;
                    proxy_set_header Upgrade $http_upgrade; proxy_set_header Connection upgrade;
                }}
                location ~ ^/(pause|events)$ {{ {services.PROXY_TO_UPSTREAM} proxy_buffering off; }}
                location / {{ {services.PROXY_TO_UPSTREAM} }}
            }}
        }}""")
    return ["nginx", "-e", "stderr", "-c", box.dir / "nginx.conf"]


def haproxy(box, protocol, address=LOCAL):
    start_upstream(box)
    (box.dir / "haproxy.conf").write_text("\n".join([
        "global", "maxconn 256", "defaults", "mode http", "timeout connect 60s", "timeout client 600s",
        "timeout server 600s", "listen front", f"bind {endpoint(address)} ssl crt {box.dir}/both alpn {protocol}",
        "stats uri /requests", f"server upstream {endpoint(UPSTREAM)}", ""]))
    return ["haproxy", "-q", "-f", box.dir / "haproxy.conf"]


def node(box, protocol, address=LOCAL):
    return services.node(box, *address, "h2" if protocol == HTTP2 else "https")


def gunicorn(box, protocol, address=LOCAL):
    """Each thread calls OpenSSL on a blocking socket."""
    return services.gunicorn(box, "--threads", "32", "--certfile", "certificate", "--keyfile", "key",
                             bind=endpoint(address))


def uvicorn(box, protocol, address=LOCAL):
    """asyncio keeps OpenSSL away from the socket, behind a memory BIO."""
    return [PYTHON, "-B", "-m", "uvicorn", "--app-dir", APPS, "--host", address[0], "--port", str(address[1]),
            "--ssl-certfile", "certificate", "--ssl-keyfile", "key", "--timeout-keep-alive", "600",
            "--log-level", "error", "asgi:application"]


def hypercorn(box, protocol, address=LOCAL):
    return [PYTHON, "-B", "-m", "hypercorn", "--bind", endpoint(address), "--certfile", "certificate",
            "--keyfile", "key", "--keep-alive", "600", "--log-level", "error", f"{APPS}/asgi:application"]


def go(box, protocol, address=LOCAL):
    return [*services.go(box, address), "tls"]


def go_stripped(box, protocol, address=LOCAL):
    return [BUILD / "tests/apps/server-stripped", endpoint(address), "tls"]


SERVERS = {server.__name__: server for server in (nginx, haproxy, node, gunicorn, uvicorn, hypercorn, go, go_stripped)}

# nginx, HAProxy, Node, Python and Go, in each protocol. gunicorn and uvicorn speak only HTTP/1.1.
FIVE = {HTTP1: ("nginx", "haproxy", "node", "uvicorn", "go"),
        HTTP2: ("nginx", "haproxy", "node", "hypercorn", "go_stripped")}


def command(box, name, protocol=HTTP1, address=LOCAL):
    """Prepares all that the server needs, and returns what starts it."""
    write_certificate(box)
    return SERVERS[name](box, protocol, address)


def await_server(process, protocol=HTTP1, address=LOCAL):
    services.await_listener(process, address)
    client_for(protocol, address).get().socket.close()
    return process


def start(box, name, protocol=HTTP1, address=LOCAL, cgroup=None, through=(), **how):
    """Returns its process once it has answered a request."""
    return await_server(box.spawn([*through, *command(box, name, protocol, address)], cgroup, **how), protocol, address)


def books(name, asker):
    """How many requests the server itself says that it is serving, and has begun. Neither counts this one."""
    text = asker.send("/requests;csv" if name == "haproxy" else "/requests").body().decode()
    if name == "nginx":
        _, _, _, begun, _, serving, _ = map(int, re.findall(r"\d+", text))
    elif name == "haproxy":
        rows = {row["svname"]: row for row in csv.DictReader(text.splitlines())}
        serving, begun = int(rows["upstream"]["scur"]) + 1, int(rows["FRONTEND"]["req_tot"])
    else:
        serving, begun = map(int, text.split())
    return serving - 1, begun - 1


def start_canned(box, *traits, address=LOCAL):
    """apps/canned.py describes the traits. It speaks both protocols."""
    write_certificate(box)
    process = box.spawn([PYTHON, "-B", APPS / "canned.py", str(address[1]), *traits])
    services.await_listener(process, address)
    return process


def start_five(box):
    """All in the one target. Returns their processes, and an address for each (name, protocol)."""
    write_certificate(box)
    plans = [("nginx", HTTP2, (HTTP1, HTTP2)), ("haproxy", f"{HTTP2},{HTTP1}", (HTTP1, HTTP2)),
             ("node", HTTP1, (HTTP1,)), ("node", HTTP2, (HTTP2,)), ("uvicorn", HTTP1, (HTTP1,)),
             ("hypercorn", HTTP2, (HTTP2,)), ("go_stripped", HTTP2, (HTTP1, HTTP2))]
    processes, addresses = [], {}
    for port, (name, offer, protocols) in enumerate(plans, 8441):
        address = ("127.0.0.1", port)
        processes.append(await_server(box.spawn(SERVERS[name](box, offer, address)), protocols[0], address))
        addresses |= {(name, protocol): address for protocol in protocols}
    return processes, addresses

"""Databases and caches."""
import subprocess

from conformance import tls
from conformance.clients import stores
from conformance.clients.web import Etcd
from conformance.program import as_nobody, directory_for_nobody, program, write
from harness.clients import LOCAL, PORT
from harness.services import UPSTREAM, await_listener, endpoint

POSTGRES = "/usr/lib/postgresql/15/bin"
TABLE = "CREATE TABLE work (ticket text);"


@program("postgresql", stores.Postgres)
def postgresql(box, port=PORT):
    data = directory_for_nobody(box, "data")
    for command, script in (([f"{POSTGRES}/initdb", "--no-sync", "--no-locale", "--auth=trust", data], ""),
                            ([f"{POSTGRES}/postgres", "--single", "-F", "-D", data, "postgres"], TABLE)):
        subprocess.run(as_nobody(*command), input=script, cwd=data, text=True, check=True, capture_output=True)
    ssl = tls.options(box, "--ssl=on --ssl-cert-file={certificate} --ssl-key-file={key}")
    # A server that is killed would otherwise leave its shared memory behind on this machine.
    return ["unshare", "--ipc", *as_nobody(f"{POSTGRES}/postgres", "-D", data, "-p", str(port), "-k", data,
                                           "-c", "dynamic_shared_memory_type=mmap", *ssl)]


@program("pgbouncer", stores.Postgres)
def pgbouncer(box):
    await_listener(box.spawn(postgresql(box, UPSTREAM[1]), box.outside, stderr=subprocess.DEVNULL), UPSTREAM)
    users = write(box, "users", '"nobody" ""')
    ssl = tls.config(box, """
        client_tls_sslmode = require
        client_tls_cert_file = {certificate}
        client_tls_key_file = {key}
        server_tls_sslmode = require""")
    return as_nobody("pgbouncer", write(box, "pgbouncer.ini", f"""
        [databases]
        postgres = host={UPSTREAM[0]} port={UPSTREAM[1]}
        [pgbouncer]
        listen_addr = {LOCAL[0]}
        listen_port = {PORT}
        unix_socket_dir =
        pool_mode = transaction
        server_login_retry = 1
        auth_type = trust
        auth_file = {users}
        {ssl}"""))


@program("mariadb", stores.MariaDb)
def mariadb(box):
    (box.dir / "data").mkdir()
    schema = write(box, "schema.sql", f"CREATE DATABASE shop;\nUSE shop;\n{TABLE}")
    return ["mariadbd", "--no-defaults", "--user=root", f"--datadir={box.dir}/data", f"--socket={box.dir}/socket",
            f"--port={PORT}", "--skip-grant-tables", f"--init-file={schema}",
            *tls.options(box, "--ssl-cert={certificate} --ssl-key={key}")]


def redis_listener(box, port):
    return tls.options(box, f"""--port 0 --tls-port {port} --tls-auth-clients no
                                --tls-cert-file {{certificate}} --tls-key-file {{key}}""", f"--port {port}")


@program("redis", stores.Redis)
def redis(box):
    return ["redis-server", *redis_listener(box, PORT)]


@program("memcached", stores.Memcached)
def memcached(box):
    return ["memcached", "--user", "nobody", "--port", str(PORT),
            *tls.options(box, "--enable-ssl -o ssl_chain_cert={certificate},ssl_key={key}")]


@program("etcd", Etcd)
def etcd(box):
    url = f"{tls.scheme(box, 'http')}://{endpoint(LOCAL)}"
    return ["etcd", "--listen-client-urls", url, "--advertise-client-urls", url,
            *tls.options(box, "--cert-file {certificate} --key-file {key}")]

"""Web servers and proxies. Their requests go to a Node server outside the target."""
from conformance import tls
from conformance.clients.web import Http, Http2
from conformance.program import directory_for_nobody, program, write
from harness import services
from harness.clients import LOCAL, PORT
from harness.services import UPSTREAM, endpoint

HERE = endpoint(LOCAL)

# For servers whose default is 5 s. That would race with the 5 s for which ebbtide waits on a quiet connection.
KEEP_ALIVE_SECONDS = 60


def upstream(box):
    services.start(box, services.node(box, *UPSTREAM), UPSTREAM, box.outside)
    return endpoint(UPSTREAM)


def nginx_with(box, server):
    return ["nginx", "-e", "stderr", "-c", write(box, "nginx.conf", f"""
        daemon off; user root; pid {box.dir}/nginx.pid; events {{}}
        http {{ access_log off; {services.nginx_temp_paths(box)} server {{ {server} }} }}""")]


@program("nginx", Http)
def nginx(box, listen=HERE):
    ssl = tls.config(box, "ssl; ssl_protocols TLSv1.3; ssl_certificate {certificate}; ssl_certificate_key {key}")
    return nginx_with(box, f"listen {listen} {ssl}; location / {{ proxy_pass http://{upstream(box)}; }}")


@program("nginx-h2", Http2, only_tls=True)
def nginx_h2(box):
    return nginx(box, f"{HERE} http2")


@program("apache", Http)
def apache(box):
    modules = "\n".join(f"LoadModule {name}_module /usr/lib/apache2/modules/mod_{name}.so"
                        for name in ("mpm_event", "authz_core", "proxy", "proxy_http", *tls.options(box, "ssl")))
    ssl = tls.config(box, """
        SSLEngine on
        SSLCertificateFile {certificate}
        SSLCertificateKeyFile {key}""")
    return ["apache2", "-D", "FOREGROUND", "-d", box.dir, "-f", write(box, "apache.conf", f"""
        {modules}
        {ssl}
        ServerName test
        KeepAliveTimeout {KEEP_ALIVE_SECONDS}
        Listen {HERE}
        User nobody
        Group nogroup
        PidFile apache.pid
        DefaultRuntimeDir {box.dir}
        ErrorLog service.log
        ProxyPass / http://{upstream(box)}/""")]


@program("haproxy", Http)
def haproxy(box):
    # HAProxy looks for the key under the certificate's name.
    (box.dir / "certificate.key").symlink_to("key")
    bind = LOCAL[0], f"{PORT} {tls.config(box, 'ssl crt {certificate}')}"
    return services.haproxy(box, bind, f"server node {upstream(box)}")


@program("caddy-h2", Http2, only_tls=True)
@program("caddy", Http)
def caddy(box):
    return ["caddy", "run", "--config", write(box, "Caddyfile", f"""
        {{
            auto_https off
        }}
        {tls.scheme(box, "http")}://:{PORT} {{
            {tls.config(box, "tls {certificate} {key}")}
            reverse_proxy {upstream(box)}
        }}""")]


@program("varnish", Http, no_tls="Varnish Cache 7.1 leaves TLS to a proxy in front of it.")
def varnish(box):
    return ["varnishd", "-F", "-j", "none", "-n", directory_for_nobody(box, "varnish"), "-a", HERE, "-b", upstream(box)]

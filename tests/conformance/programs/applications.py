"""Application servers. Each has the handlers /work and /hold of harness/services.py."""
import shutil

from conformance import tls
from conformance.clients.web import Grpc, Http, Http2, WebSocket
from conformance.program import APPS, BUILT, program, write
from conformance.programs.proxies import HERE, KEEP_ALIVE_SECONDS, nginx_with
from harness import services
from harness.clients import PORT
from harness.services import PYTHON, UPSTREAM, endpoint


@program("node", Http)
def node(box):
    return services.node(box, protocol=tls.scheme(box, "http"))


@program("go-h2", Http2, only_tls=True)
@program("go", Http)
def go(box):
    return [*services.go(box), *tls.options(box, "tls")]


@program("grpc", Grpc)
def grpc(box):
    return [PYTHON, services.APPS / "grpc_server.py", HERE, *tls.options(box, "tls")]


@program("grpc-go", Grpc)
def grpc_go(box):
    return [services.BUILD / "tests/apps/grpc/server", HERE, *tls.options(box, "tls")]


@program("websockets", WebSocket)
def websockets(box):
    return [PYTHON, "-B", APPS / "websocket_server.py", str(PORT), *tls.options(box, "{certificate} {key}")]


@program("gunicorn", Http)
def gunicorn(box, concurrency="--workers"):
    return [PYTHON, "-m", "gunicorn", "--pythonpath", services.APPS, "--bind", HERE, concurrency, "4",
            *tls.options(box, "--certfile {certificate} --keyfile {key}"), "wsgi:application"]


@program("gunicorn-thread", Http)
def gunicorn_threads(box):
    return gunicorn(box, "--threads")


@program("uvicorn", Http)
def uvicorn(box):
    return [PYTHON, "-m", "uvicorn", "--app-dir", APPS, "--port", str(PORT),
            *tls.options(box, "--ssl-certfile {certificate} --ssl-keyfile {key}"),
            "--timeout-keep-alive", str(KEEP_ALIVE_SECONDS), "asgi:application"]


@program("puma", Http)
def puma(box):
    url = tls.config(box, f"ssl://{HERE}?cert={{certificate}}&key={{key}}", f"tcp://{HERE}")
    return ["puma", "--bind", url, APPS / "config.ru"]


@program("php-fpm", Http, no_tls="It speaks FastCGI in clear text only.")
def php_fpm(box):
    box.spawn(nginx_with(box, f"""
        listen {HERE};
        location / {{
            include /etc/nginx/fastcgi_params;
            fastcgi_param SCRIPT_FILENAME {APPS}/index.php;
            fastcgi_param SANDBOX {box.dir};
            fastcgi_pass {endpoint(UPSTREAM)};
            add_header Upstream-Bytes-Sent $upstream_bytes_sent always;
        }}"""), box.outside)
    return ["php-fpm8.2", "-n", "--nodaemonize", "-R", "--fpm-config", write(box, "fpm.conf", f"""
        [global]
        error_log = {box.dir}/service.log
        [pool]
        user = root
        listen = {endpoint(UPSTREAM)}
        pm = static
        pm.max_children = 5""")]


@program("tomcat", Http)
def tomcat(box):
    ssl = tls.config(box, """
        <SSLHostConfig><Certificate certificateFile="{certificate}" certificateKeyFile="{key}"/></SSLHostConfig>""")
    write(box, "conf/server.xml", f"""
        <Server port="-1"><Service name="Catalina">
            <Connector port="{PORT}" connectionTimeout="20000" SSLEnabled="{tls.is_on(box)}">{ssl}</Connector>
            <Engine name="Catalina" defaultHost="localhost"><Host name="localhost" appBase="webapps"/></Engine>
        </Service></Server>""")
    write(box, "conf/context.xml", '<Context><JarScanner scanClassPath="false"/></Context>')
    write(box, "conf/catalina.properties", "common.loader=${catalina.home}/lib/*.jar")
    classes = box.dir / "webapps/ROOT/WEB-INF/classes"
    classes.mkdir(parents=True)
    shutil.copy(BUILT / "Work.class", classes)
    return ["env", f"CATALINA_BASE={box.dir}", f"CATALINA_TMPDIR={box.dir}", "JAVA_OPTS=-XX:TieredStopAtLevel=1",
            "/usr/share/tomcat10/bin/catalina.sh", "run"]

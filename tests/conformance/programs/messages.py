"""Brokers, the workers that take jobs from one, and mail."""
from conformance import tls
from conformance.clients import jobs, mail, messages
from conformance.program import APPS, program, write
from conformance.programs.stores import redis_listener
from harness.brokers import REDIS, redis_server
from harness.clients import LOCAL, PORT
from harness.services import PYTHON, await_listener, endpoint


@program("mosquitto", messages.Mqtt)
def mosquitto(box):
    if not tls.is_on(box):
        return ["mosquitto", "--port", str(PORT)]
    return ["mosquitto", "--config-file", write(box, "mosquitto.conf", f"""
        user nobody
        allow_anonymous true
        listener {PORT} {LOCAL[0]}
        certfile {tls.certificate(box)}
        keyfile {tls.key(box)}""")]


@program("nats", messages.Nats)
def nats(box):
    return ["nats-server", "--port", str(PORT), *tls.options(box, "--tls --tlscert {certificate} --tlskey {key}")]


@program("rabbitmq", messages.Amqp)
def rabbitmq(box):
    paths = [f"RABBITMQ_{name}={box.dir / name.lower()}"
             for name in ("MNESIA_BASE", "LOG_BASE", "CONFIG_FILE", "CONF_ENV_FILE", "ENABLED_PLUGINS_FILE")]
    write(box, "config_file.conf", tls.config(box, f"""
        listeners.tcp = none
        listeners.ssl.default = {PORT}
        ssl_options.certfile = {{certificate}}
        ssl_options.keyfile = {{key}}""", f"listeners.tcp.default = {PORT}"))
    # Erlang's schedulers spin while they wait, which would starve the cases that run beside this one.
    return ["env", *paths, "RABBITMQ_NODENAME=test@localhost",
            "RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS=+sbwt none +sbwtdcpu none +sbwtdio none",
            "/usr/lib/rabbitmq/bin/rabbitmq-server"]


def start_redis(box):
    """Returns the start of a command that tells a worker where its broker is."""
    await_listener(box.spawn([*redis_server(box), *redis_listener(box, REDIS[1])], box.outside), REDIS)
    return ["env", f"REDIS_URL={jobs.broker_url(box)}", *tls.options(box, "SSL_CERT_FILE={certificate}")]


@program("sidekiq", jobs.Sidekiq)
def sidekiq(box):
    return [*start_redis(box), "sidekiq", "--require", APPS / "sidekiq_jobs.rb"]


@program("celery", jobs.Celery)
def celery(box):
    return [*start_redis(box), f"PYTHONPATH={APPS}", PYTHON, "-m", "celery", "--app", "celery_jobs", "worker",
            "--concurrency", "4"]


@program("aiosmtpd", mail.Smtp)
def aiosmtpd(box):
    return [PYTHON, "-m", "aiosmtpd", "--nosetuid", "--listen", endpoint(LOCAL), "--class", "aiosmtpd.handlers.Mailbox",
            *tls.options(box, "--tlscert {certificate} --tlskey {key}"), "mail"]

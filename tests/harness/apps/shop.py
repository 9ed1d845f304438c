"""Like wsgi.py, but each POST to /work ends by queueing its body in Redis."""
import redis

import wsgi

broker = redis.Redis("127.0.0.1")


def application(environ, start_response):
    body = b"".join(wsgi.application(environ, start_response))
    if environ["PATH_INFO"] == "/work":
        broker.rpush("jobs", body)
    return [body]

import os
import time


def application(environ, start_response):
    path = environ["PATH_INFO"]
    if path == "/large":
        start_response("200 OK", [("Content-Length", str(os.path.getsize("large")))])
        return environ["wsgi.file_wrapper"](open("large", "rb"))

    body = b"ok"
    if path == "/hold":
        with open("held", "a") as held:
            held.write(".")
        while not os.path.exists("release"):
            time.sleep(0.05)
        body = b"done"
    start_response("200 OK", [("Content-Length", str(len(body)))])
    return [body]

import os
import threading
import time

# Appending to a list and popping from it need no lock.
serving, begun = [], []


def await_release():
    with open("held", "a") as held:
        held.write(".")
    # Unlike a sleep, this wait is no sign of work.
    while not os.path.exists("release"):
        threading.Event().wait(0.05)


def pause():
    yield b"half "
    await_release()
    yield b"done"


def handle(environ, start_response):
    path = environ["PATH_INFO"]
    is_head = environ["REQUEST_METHOD"] == "HEAD"
    if path == "/large":
        start_response("200 OK", [("Content-Length", str(os.path.getsize("large")))])
        return [] if is_head else environ["wsgi.file_wrapper"](open("large", "rb"))
    if path == "/pause":
        start_response("200 OK", [])
        return pause()

    body = b"ok"
    if path == "/hold":
        with open("held", "a") as held:
            held.write(".")
        while not os.path.exists("release"):
            time.sleep(0.05)
        body = b"done"
    elif path == "/work":
        body = environ["wsgi.input"].read()
        with open("executed", "ab") as executed:
            executed.write(body + b"\n")
        time.sleep(int(environ["QUERY_STRING"]) / 1000)
    elif path == "/requests":
        body = b"%d %d" % (len(serving), len(begun))
    start_response("200 OK", [("Content-Length", str(len(body)))])
    return [] if is_head else [body]


def application(environ, start_response):
    serving.append(None)
    begun.append(None)
    try:
        return handle(environ, start_response)
    finally:
        serving.pop()

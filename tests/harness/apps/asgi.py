import asyncio
import os
from pathlib import Path

serving = begun = 0


async def await_release():
    with open("held", "a") as held:
        held.write(".")
    while not os.path.exists("release"):
        await asyncio.sleep(0.05)


async def read_body(receive):
    message = await receive()
    body = message.get("body", b"")
    while message.get("more_body"):
        message = await receive()
        body += message.get("body", b"")
    return body


async def handle(scope, receive, send):
    path, body = scope["path"], b"ok"
    if path == "/pause":
        await send({"type": "http.response.start", "status": 200, "headers": []})
        await send({"type": "http.response.body", "body": b"half ", "more_body": True})
        await await_release()
        return await send({"type": "http.response.body", "body": b"done"})

    if path == "/hold":
        await await_release()
        body = b"done"
    elif path == "/work":
        body = await read_body(receive)
        with open("executed", "ab") as executed:
            executed.write(body + b"\n")
        await asyncio.sleep(int(scope["query_string"]) / 1000)
    elif path == "/large":
        body = Path("large").read_bytes()
    elif path == "/requests":
        body = b"%d %d" % (serving, begun)
    await send({"type": "http.response.start", "status": 200, "headers": [(b"content-length", b"%d" % len(body))]})
    await send({"type": "http.response.body", "body": body})


async def application(scope, receive, send):
    global serving, begun
    if scope["type"] == "lifespan":
        for step in ("startup", "shutdown"):
            await receive()
            await send({"type": f"lifespan.{step}.complete"})
        return
    serving, begun = serving + 1, begun + 1
    try:
        await handle(scope, receive, send)
    finally:
        serving -= 1

"""websocket_server.py PORT [CERTIFICATE KEY]: answers messages of the form `PATH?QUERY BODY`."""
import asyncio
import ssl
import sys

import websockets
from handlers import answer


async def converse(connection):
    async for message in connection:
        target, _, body = message.partition(" ")
        path, _, query = target.partition("?")
        await connection.send(await answer(path, query, body))


def context_with(certificate, key):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    return context


async def main(port, *keys):
    async with websockets.serve(converse, "127.0.0.1", int(port), ssl=context_with(*keys) if keys else None):
        await asyncio.Future()

asyncio.run(main(*sys.argv[1:]))

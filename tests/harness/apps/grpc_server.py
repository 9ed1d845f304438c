"""grpc_server.py ADDRESS [tls]: /test/Hold and /test/Work, as the HTTP servers have them, on raw bytes."""
import os
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import grpc


def hold(request, context):
    with open("held", "a") as held:
        held.write(".")
    while not os.path.exists("release"):
        time.sleep(0.05)
    return b"done"


def work(request, context):
    with open("executed", "ab") as executed:
        executed.write(request + b"\n")
    time.sleep(0.01)
    return request


server = grpc.server(ThreadPoolExecutor(16), [grpc.method_handlers_generic_handler("test", {
    "Hold": grpc.unary_unary_rpc_method_handler(hold), "Work": grpc.unary_unary_rpc_method_handler(work)})])
if sys.argv[2:]:
    keys = Path("key").read_bytes(), Path("certificate").read_bytes()
    server.add_secure_port(sys.argv[1], grpc.ssl_server_credentials([keys]))
else:
    server.add_insecure_port(sys.argv[1])
server.start()
server.wait_for_termination()

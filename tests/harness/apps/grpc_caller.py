"""grpc_caller.py ADDRESS SECONDS: calls /test/Work in TLS, that far apart, until a call fails, and prints why."""
import itertools
import sys
import time
from pathlib import Path

import grpc

channel = grpc.secure_channel(sys.argv[1], grpc.ssl_channel_credentials(Path("certificate").read_bytes()),
                              [("grpc.ssl_target_name_override", "test")])
try:
    for serial in itertools.count():
        assert channel.unary_unary("/test/Work")(b"grpc-%d" % serial) == b"grpc-%d" % serial
        print(f"grpc-{serial}", flush=True)
        time.sleep(float(sys.argv[2]))
except grpc.RpcError as error:
    print(error.details(), file=sys.stderr)

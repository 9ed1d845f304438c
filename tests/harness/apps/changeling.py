"""
changeling.py [FD]: an HTTPS server that changes what it is when a line on stdin tells it to, and then prints the pid of
the process that serves. It loads OpenSSL only when it is told to serve. FD is a listener to inherit.
"""
import ctypes
import os
import platform
import socket
import struct
import sys
import threading
import time

libc = ctypes.CDLL(None)
listener = socket.socket(fileno=int(sys.argv[1])) if sys.argv[1:] else socket.create_server(("127.0.0.1", 8080))
listener.set_inheritable(True)


def converse(client):
    while request := client.recv(4096):
        if request.startswith(b"GET /hold"):
            with open("held", "a") as held:
                held.write(".")
            while not os.path.exists("release"):
                time.sleep(0.05)
        client.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok")


def load():
    global context
    import ssl
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain("certificate", "key")


def accept():
    """Serves one connection."""
    threading.Thread(target=lambda: converse(context.wrap_socket(listener.accept()[0], server_side=True))).start()


def fork():
    """The child takes the next commands."""
    if os.fork():
        os.wait()
        os._exit(0)


def execute():
    os.execv(sys.executable, [sys.executable, "-uS", __file__, str(listener.fileno())])


def execute_in_thread():
    threading.Thread(target=execute).start()
    threading.Event().wait()


def leave():
    """The main thread exits, and another takes the next commands."""
    threading.Thread(target=obey).start()
    libc.syscall({"x86_64": 60, "aarch64": 93}[platform.machine()], 0)


def confine():
    """As a container's filter from before Linux 6.11 would, it kills on the calls that x86 has added for uprobes."""
    load_number, if_at_least, verdict, kill_process, allow = 0x20, 0x35, 0x06, 0x80000000, 0x7fff0000
    code = [(load_number, 0, 0, 0), (if_at_least, 2, 0, 424), (if_at_least, 0, 1, 335),
            (verdict, 0, 0, kill_process), (verdict, 0, 0, allow)]
    instructions = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *each) for each in code))
    set_seccomp, mode_filter = 22, 2
    assert not libc.prctl(set_seccomp, mode_filter, struct.pack("HP", len(code), ctypes.addressof(instructions)))


def obey():
    print(os.getpid())
    while command := os.read(0, 100).strip():
        globals()[command.decode()]()
        print(os.getpid())


obey()

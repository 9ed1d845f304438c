"""Just enough HTTP/2 to speak it a frame at a time."""
import struct

PREFACE = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"
DATA, HEADERS, RST_STREAM, SETTINGS, PING, GOAWAY, WINDOW_UPDATE, CONTINUATION = 0, 1, 3, 4, 6, 7, 8, 9
END_STREAM = ACK = 1
END_HEADERS = 4


def frame(kind, flags=0, stream=0, payload=b""):
    return struct.pack("!I", len(payload))[1:] + struct.pack("!BBI", kind, flags, stream) + payload


def request(stream):
    return frame(HEADERS, END_HEADERS | END_STREAM, stream, b"\x82\x86\x84\x01\x04test")


def answer(stream):
    return frame(HEADERS, END_HEADERS | END_STREAM, stream, b"\x88")


GOING_AWAY = frame(GOAWAY, payload=struct.pack("!II", 2**31 - 1, 0))

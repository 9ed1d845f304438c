"""Just enough of bpf(2) to get in ebbtide's way, and to see what it has left."""
import contextlib
import ctypes
import json
import os
import platform
import re
import struct
import subprocess
from pathlib import Path

from harness.sandbox import libc

SYS_BPF = {"x86_64": 321, "aarch64": 280}[platform.machine()]
MAP_UPDATE, PROG_LOAD, PROG_ATTACH, PROG_DETACH, MAP_GET_FD_BY_ID, LINK_CREATE = 2, 5, 8, 9, 14, 28
CGROUP_SKB, INGRESS, EGRESS, ALLOW_MULTI = 8, 0, 1, 2
SK_LOOKUP, SK_LOOKUP_ATTACH = 30, 36
KPROBE, PROBE_WRITE_USER = 2, 36


def call(command, layout, *fields):
    result = libc.syscall(SYS_BPF, command, struct.pack(layout, *fields), struct.calcsize(layout))
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result


def bpftool(*args):
    return json.loads(subprocess.check_output(["/usr/sbin/bpftool", "-j", *map(str, args)]).strip() or "[]")


def passing_program(kind, attach_type=0):
    code = ctypes.create_string_buffer(struct.pack("<BBhiBBhi", 0xb7, 0, 0, 1, 0x95, 0, 0, 0))
    licence = ctypes.create_string_buffer(b"GPL")
    return call(PROG_LOAD, "IIQQ44xI", kind, 2, ctypes.addressof(code), ctypes.addressof(licence), attach_type)


def may_write_to_processes():
    """Whether the kernel takes a program that calls bpf_probe_write_user(). It is never attached."""
    steps = [(0x7a, 10, -8, 0), (0xb7, 1, 0, 0), (0xbf, 0xa2, 0, 0), (0x07, 2, 0, -8), (0xb7, 3, 0, 1),
             (0x85, 0, 0, PROBE_WRITE_USER), (0x95, 0, 0, 0)]
    code = ctypes.create_string_buffer(b"".join(struct.pack("<BBhi", *step) for step in steps))
    licence = ctypes.create_string_buffer(b"GPL")
    try:
        os.close(call(PROG_LOAD, "IIQQ", KPROBE, len(steps), ctypes.addressof(code), ctypes.addressof(licence)))
    except OSError:
        return False
    return True


@contextlib.contextmanager
def bystander(cgroup, flags):
    """A packet program that passes everything, in both directions."""
    program = passing_program(CGROUP_SKB)
    directory = os.open(cgroup.path, os.O_RDONLY)
    for attach_type in (INGRESS, EGRESS):
        call(PROG_ATTACH, "IIII", directory, program, attach_type, flags)
    yield
    for attach_type in (INGRESS, EGRESS):
        call(PROG_DETACH, "III", directory, program, attach_type)
    os.close(directory)
    os.close(program)


def programs_on(cgroup):
    return bpftool("cgroup", "show", cgroup.path)


def descriptions(pid):
    """Of each of its descriptors."""
    for path in Path(f"/proc/{pid}/fdinfo").iterdir():
        with contextlib.suppress(FileNotFoundError):
            yield path.read_text()


def objects_of(pid):
    """Such as "map_id 7", for each that it holds."""
    return {" ".join(each) for info in descriptions(pid)
            for each in re.findall(r"^((?:map|prog|link)_id):\s*(\d+)", info, re.M)}


def inotify_watches(pid):
    return sum(info.count("inotify wd:") for info in descriptions(pid))


def map_of(pid, name):
    ids = {int(each.split()[1]) for each in objects_of(pid) if each.startswith("map_id")}
    found, = (each for each in bpftool("map", "show") if each.get("id") in ids and each.get("name") == name)
    return found


def entries(pid, name):
    return bpftool("map", "dump", "id", map_of(pid, name)["id"])


def has_storage(pid, name, sock):
    key = map(str, struct.pack("i", sock.fileno()))
    return not subprocess.run(["/usr/sbin/bpftool", "map", "lookup", "id", str(map_of(pid, name)["id"]), "key", *key],
                              pass_fds=[sock.fileno()], capture_output=True).returncode


def fill(pid, name, byte):
    """With keys of 64 bits that nothing uses, until the kernel refuses."""
    described = map_of(pid, name)
    fd = call(MAP_GET_FD_BY_ID, "III", described["id"], 0, 0)
    key, value = ctypes.c_uint64(1 << 62), ctypes.create_string_buffer(byte * described["bytes_value"])
    with contextlib.suppress(OSError):
        while not call(MAP_UPDATE, "IQQQ", fd, ctypes.addressof(key), ctypes.addressof(value), 0):
            key.value += 1
    os.close(fd)
    return key.value - (1 << 62)


def fill_lookup_slots(box, free=0, netns=None):
    """Takes all but `free` of the namespace's slots for sk_lookup programs, as suspended services would."""
    program = passing_program(SK_LOOKUP, SK_LOOKUP_ATTACH)
    box.callback(os.close, program)
    links = []
    with contextlib.suppress(OSError):
        while len(links) < 1000:
            links.append(call(LINK_CREATE, "IIII", program, (netns or box.netns).fd, SK_LOOKUP_ATTACH, 0))
    assert free < len(links) < 1000
    for link in links[:free]:
        os.close(link)
    for link in links[free:]:
        box.callback(os.close, link)

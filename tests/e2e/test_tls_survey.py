"""Finds the TLS libraries of real processes, and holds the sites against binutils. No probe is attached."""
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from harness.agent import BUILD
from harness.patience import until

READ, READ_EX, WRITE, WRITE_EX, GO_READ_END, GO_WRITE, CIPHER_UPDATE, CIPHER, GO_SEAL = 1, 2, 3, 4, 6, 7, 8, 9, 10
SSL_POINTS = {"SSL_read": READ, "SSL_read_ex": READ_EX, "SSL_write": WRITE, "SSL_write_ex": WRITE_EX}
CRYPTO_POINTS = {"EVP_CipherUpdate": CIPHER_UPDATE, "EVP_Cipher": CIPHER}
LIBSSL = next(Path("/usr/lib").glob("*/libssl.so.3"))
NO_MAP_FILES = ["setpriv", "--bounding-set", "-sys_admin,-checkpoint_restore"]
IDLE = "/usr/bin/python3 -c 'import ssl, signal; print(flush=True); signal.pause()'"


def output(*command):
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def survey(process, through=()):
    """The kind, the reason why it is unreadable, and the sites, by each file's name."""
    lines = output(*through, BUILD / "tests/e2e/programs/tls_survey", str(process.pid)).splitlines()
    return {Path(path).name: (kind, reason, {tuple(map(int, site.split(":"))) for site in sites.split()})
            for path, kind, reason, sites in (line.split("\t") for line in lines)}


def disassemble(path, function):
    """The file offset and the mnemonic of each instruction."""
    text = output("objdump", f"--disassemble={function}", "--file-offsets", "--no-show-raw-insn", path)
    address, offset = (int(each, 16) for each in re.search(r"^(\w+) <.*File Offset: 0x(\w+)\):$", text, re.M).groups())
    return [(int(at, 16) - address + offset, name) for at, name in re.findall(r"^ +(\w+):\t(\S+)", text, re.M)]


def entries(path, points):
    return {(point, disassemble(path, name)[0][0]) for name, point in points.items()}


@pytest.mark.host_only
def test_openssl_has_its_sites_where_objdump_has_its_functions(box):
    assert survey(box.shell(f"exec {IDLE}")) == {
        "libssl.so.3": ("OpenSSL", "", entries(LIBSSL, SSL_POINTS)),
        "libcrypto.so.3": ("OpenSSL", "", entries(LIBSSL.with_name("libcrypto.so.3"), CRYPTO_POINTS))}


@pytest.mark.host_only
def test_stripped_go_has_its_sites_where_objdump_has_the_returns_and_the_ends_of_the_stack_checks(box):
    program, stripped = BUILD / "tests/apps/server", box.dir / "stripped"
    output("strip", "-o", stripped, program)
    server = box.spawn([stripped, "127.0.0.1:0"])
    until(lambda: Path(f"/proc/{server.pid}/exe").resolve() == stripped, "the server to start")

    sites = {(GO_READ_END, at) for at, name in disassemble(program, "crypto/tls.(*Conn).Read") if name == "ret"}
    for point, function in ((GO_WRITE, "(*Conn).Write"), (GO_SEAL, "(*xorNonceAEAD).Seal"),
                            (GO_SEAL, "(*prefixNonceAEAD).Seal")):
        code = disassemble(program, f"crypto/tls.{function}")
        sites.add((point, next(at for (_, name), (at, _) in zip(code, code[1:]) if name in ("jbe", "b.ls"))))
    assert survey(server) == {"stripped": ("Go crypto/tls", "", sites)}


@pytest.mark.every_kernel
@pytest.mark.parametrize("through", [(), NO_MAP_FILES], ids=["map_files", "by_path"])
def test_a_library_is_found_on_an_overlay_in_another_mount_namespace(box, through):
    """With layers on two file systems, stat() and /proc/PID/maps give different devices."""
    process = box.shell(f"""mkdir lower upper merged && exec unshare --mount sh -c "
        mount -t tmpfs none lower && mount -t tmpfs none upper && cp {LIBSSL} lower &&
        mount -t overlay none -o lowerdir=upper:lower,xino=off merged && LD_LIBRARY_PATH=merged exec {IDLE}" """)
    assert "merged/libssl.so.3" in Path(f"/proc/{process.pid}/maps").read_text()
    kind, reason, sites = survey(process, through)["libssl.so.3"]
    assert (kind, reason, len(sites)) == ("OpenSSL", "", 4)


@pytest.mark.host_only
@pytest.mark.parametrize("decoy", ["file", "link", "fifo"])
def test_a_deleted_library_is_not_confused_with_what_takes_its_name(box, decoy):
    library = Path(shutil.copy(LIBSSL, box.dir))
    process = box.shell(f"LD_LIBRARY_PATH=. exec {IDLE}")
    library.unlink()
    name = "libssl.so.3 (deleted)"
    output(*{"file": ["cp", LIBSSL], "link": ["ln", "-s", LIBSSL], "fifo": ["mkfifo"]}[decoy], box.dir / name)

    assert survey(process)[name] == ("OpenSSL", "", entries(LIBSSL, SSL_POINTS))
    assert survey(process, NO_MAP_FILES)[name] == ("unknown", "ebbtide is not allowed to open the file", set())

"""Turns TLS on for a sandbox. Its program and its clients then ask here for what they need."""
import functools
import shutil
import ssl
import subprocess

from harness.clients import LOCAL


@functools.cache
def key_and_certificate():
    """The key is for ECDSA, which every program takes."""
    pem = subprocess.run(["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256",
                          "-nodes", "-keyout", "-", "-subj", f"/CN={LOCAL[0]}",
                          "-addext", f"subjectAltName=IP:{LOCAL[0]}"],
                         check=True, capture_output=True, text=True).stdout
    cut = pem.index("-----BEGIN CERTIFICATE")
    return pem[:cut], pem[cut:]


def certificate(box):
    return str(box.dir / "certificate")


def key(box):
    return str(box.dir / "key")


def turn_on(box):
    box.dir.chmod(0o755)
    for name, pem in zip(("key", "certificate"), key_and_certificate()):
        (box.dir / name).write_text(pem)
    # PostgreSQL reads the key as nobody, and refuses one that everybody may read.
    shutil.chown(key(box), group="nogroup")
    (box.dir / "key").chmod(0o640)


def is_on(box):
    return (box.dir / "certificate").exists()


def config(box, text, otherwise=""):
    """The text, with {certificate} and {key} filled in, if the sandbox is in TLS."""
    return text.format(certificate=certificate(box), key=key(box)) if is_on(box) else otherwise


def options(box, text, otherwise=""):
    return config(box, text, otherwise).split()


def scheme(box, name):
    return name + "s" if is_on(box) else name


def context(box):
    """For a client, which trusts only the sandbox's certificate. It is None in clear text."""
    return ssl.create_default_context(cafile=certificate(box)) if is_on(box) else None

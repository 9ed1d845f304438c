"""The toy protocol of docs/contributing.md still compiles, and passes the unit test that is printed with it."""
import re
import subprocess

import pytest

from harness.agent import BUILD

CHECKOUT = BUILD.parent


@pytest.mark.host_only
def test_toy_protocol_passes_its_unit_test(tmp_path):
    line, parser, test = re.findall(r"```c\n(.*?)```", (CHECKOUT / "docs/contributing.md").read_text(), re.S)
    # A reader may have the toy in this checkout already.
    protocols = re.sub(r"\tX\(TOY,.*\n", "", (CHECKOUT / "include/abi/protocols.h").read_text())
    (tmp_path / "abi").mkdir()
    (tmp_path / "abi/protocols.h").write_text(protocols.replace("\tX(HTTP1,", line + "\tX(HTTP1,"))
    (tmp_path / "toy.c").write_text(parser)
    (tmp_path / "test_toy.c").write_text(test)
    tracker = [path for folder in ("conn", "proto") for path in (CHECKOUT / "bpf" / folder).glob("*.c")
               if not path.name.endswith(".bpf.c") and path.name != "toy.c"]
    includes = [f"-I{CHECKOUT / folder}" for folder in ("agent", "bpf", "include", "tests/unit")]

    subprocess.run(["cc", "-std=gnu11", "-D_GNU_SOURCE", "-Wall", "-I.", *includes, "toy.c", "test_toy.c", *tracker,
                    "-lcmocka", "-o", "test_toy"], cwd=tmp_path, check=True)
    run = subprocess.run([tmp_path / "test_toy"], capture_output=True, text=True)
    assert run.returncode == 0 and "[  PASSED  ] 2 test(s)." in run.stderr, run.stdout + run.stderr

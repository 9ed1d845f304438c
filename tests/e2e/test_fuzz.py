"""A short, seeded run of the fuzzer. `make fuzz` is the long one."""
import subprocess
import sys
from pathlib import Path

import pytest

from harness.agent import BUILD

TESTS = Path(__file__).resolve().parents[1]


@pytest.mark.host_only
def test_followers_survive_mangled_conversations(tmp_path):
    subprocess.run([sys.executable, "-m", "fuzz.seeds", tmp_path], cwd=TESTS, check=True)
    run = subprocess.run([BUILD / "tests/fuzz/talk", "-seed=1", "-runs=30000", tmp_path], cwd=tmp_path,
                         capture_output=True, text=True)
    assert run.returncode == 0 and "Done 30000 runs" in run.stderr, run.stderr[-3000:]

import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
COMMANDS = {"native": [ROOT / "build/bin/expfam"], "python": [sys.executable, "-m", "expfam"]}


@pytest.fixture(params=COMMANDS)
def program(request):
    """The command, once with each of its two openers."""
    return COMMANDS[request.param]


@pytest.fixture
def run(program, tmp_path):
    def call(*arguments, status=0, stdin=b""):
        done = subprocess.run(
            [*program, *arguments], cwd=tmp_path, input=stdin, capture_output=True, check=False
        )
        assert done.returncode == status, done.stderr
        return done.stdout.decode(), done.stderr.decode()

    return call

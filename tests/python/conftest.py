import os
import subprocess
import sys
from pathlib import Path

import pytest
import shadow

import expfam as ef

ROOT = Path(__file__).resolve().parents[2]
NATIVE = ROOT / os.environ.get("EXPFAM_BUILD", "build") / "bin/expfam"
COMMANDS = {"native": [NATIVE], "python": [sys.executable, "-m", "expfam"]}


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


def pytest_addoption(parser):
    parser.addoption("--shadow", choices=["stream", "dask"], help="repeat each fit in parts")


@pytest.fixture(autouse=True)
def _shadowed(request, monkeypatch):
    if kind := request.config.getoption("--shadow"):
        monkeypatch.setattr(ef, "fit", shadow.repeating(ef.fit, kind))

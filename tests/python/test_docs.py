"""Every `console` and `python` example in the README and the docs runs, page by page."""

import doctest
import os
import re
import subprocess
import sys

import pytest
from conftest import NATIVE, ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize(
    "page", [p for p in PAGES if blocks(p, "(?:console|python)")], ids=lambda p: p.name
)
def test_examples_print_what_the_page_shows(page, tmp_path):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    path = f"{NATIVE.parent}{os.pathsep}{os.environ['PATH']}"
    options = {"cwd": tmp_path, "env": os.environ | {"PATH": path}, "text": True}
    for session in blocks(page, "console"):
        for command, shown in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", session, re.MULTILINE):
            done = subprocess.run(
                ["sh", "-c", command],
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                check=False,
                **options,
            )
            assert doctest.OutputChecker().check_output(shown, done.stdout, doctest.ELLIPSIS), (
                done.stdout
            )
            assert (done.returncode != 0) == shown.startswith("error:")
    subprocess.run([sys.executable, "-c", "\n".join(blocks(page, "python"))], check=True, **options)


def test_cpp_examples_are_quoted_from_programs_that_run():
    programs = "".join(
        "".join(path.read_text().split()) for path in (ROOT / "examples").glob("*.cc")
    )
    quoted = [
        line for page in PAGES for block in blocks(page, "cpp") for line in block.splitlines()
    ]
    assert quoted
    for line in quoted:
        assert "".join(line.split()) in programs

"""The table in docs/accuracy.md holds."""

import re
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
sys.path.insert(0, str(ROOT / "bench"))
import accuracy  # noqa: E402

TABLE = dict(
    re.findall(r"^\| `(\w+)` \|.* (\d+) \|$", (ROOT / "docs/accuracy.md").read_text(), re.M)
)


@pytest.mark.parametrize("name", accuracy.CASES)
def test_special_function_is_within_its_documented_error(name):
    assert all(error <= int(TABLE[name]) for error in accuracy.errors(name, 40))

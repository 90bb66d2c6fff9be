"""No folder includes one that stands below it in the architecture's table."""

import re

from conftest import ROOT

LAYERS = re.findall(
    r"^\| `src/(\S+)` \|", (ROOT / "docs/architecture.md").read_text(), re.MULTILINE
)


def layer_of(path):
    (place,) = [k for k, layer in enumerate(LAYERS) if path.startswith(layer + "/")]
    return place


def test_a_layer_includes_only_those_that_it_is_built_on():
    for file in (ROOT / "src").rglob("*.*"):
        own = layer_of(str(file.relative_to(ROOT / "src")))
        for name in re.findall(r'#include "(?!expfam/)(.*)"', file.read_text()):
            assert layer_of(name) <= own, f"{file} includes {name}"


def test_the_public_headers_include_no_private_one():
    for file in (ROOT / "include/expfam").iterdir():
        assert not re.findall(r'#include "(?!expfam/)', file.read_text()), file


def test_no_two_headers_define_a_type_of_one_name():
    """A linker would silently keep the members of only one."""
    headers = [*(ROOT / "src").rglob("*.h"), *(ROOT / "include").rglob("*.h")]
    text = "".join(file.read_text() for file in headers if not file.name.endswith("-inl.h"))
    names = re.findall(r"^(?:struct|class|enum class) ([\w:]+) .*\{$", text, re.MULTILINE)
    assert len(names) > 100
    assert [name for name in names if names.count(name) > 1] == []

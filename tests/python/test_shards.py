"""Folders, globs and --stream."""

import gzip
import json
import os
import pty
import re
import resource
import subprocess

import numpy as np
import pandas as pd
import pytest
from conftest import COMMANDS, ROOT
from shadow import assert_same_fit

import expfam as ef

MOTOR = pd.read_csv(ROOT / "examples/motor.csv")
FORMULA = "claims ~ age + area + ns(exposure, 2) + offset(log(exposure))"


def write(folder, *texts):
    folder.mkdir(exist_ok=True)
    for k, text in enumerate(texts):
        (folder / f"{k}.csv").write_text(text)
    return folder


def estimates(text):
    return [row["estimate"] for row in json.loads(text)["coefficients"]]


@pytest.fixture
def shards(tmp_path):
    """In every format, one with its columns in another order and one with no rows."""
    folder = tmp_path / "rows"
    (folder / "part.20").mkdir(parents=True)
    MOTOR[:100].to_csv(folder / "part.1.csv", index=False, sep=";", decimal=",")
    MOTOR[100:300].iloc[:, ::-1].to_parquet(folder / "part.2.parquet", row_group_size=64)
    MOTOR[:0].to_csv(folder / "part.3.csv", index=False)
    MOTOR[300:500].to_csv(folder / "part.10.csv.gz", index=False)
    MOTOR[500:].reset_index(drop=True).to_feather(folder / "part.20/a.arrow", chunksize=50)
    (folder / "_SUCCESS").touch()
    MOTOR.to_csv(tmp_path / "whole.csv", index=False)
    return folder


@pytest.mark.parametrize(
    "data", [["rows"], ["rows", "--stream"], ["rows/part.*", "--stream"], ["-", "--stream"]]
)
def test_shards_give_the_fit_of_one_file(run, shards, data):
    options = [FORMULA, "--family", "poisson", "--json"]
    piped = gzip.compress(MOTOR.to_csv(index=False).encode())
    found = run("fit", data[0], *options, *data[1:], "--report", "page.html", stdin=piped)[0]
    assert estimates(found) == pytest.approx(
        estimates(run("fit", "whole.csv", *options)[0]), rel=1e-8
    )
    assert "Lift" in (shards.parent / "page.html").read_text().title()


def test_predictions_come_in_order_and_a_failed_run_keeps_the_old_file(run, shards, tmp_path):
    run("fit", "whole.csv", FORMULA, "--family", "poisson", "--save", "model.json")
    expected = run("predict", "model.json", "whole.csv", "--keep", "area,year")[0]
    run("predict", "model.json", "rows", "--keep", "area,year", "--stream", "--out", "out.csv")
    assert (tmp_path / "out.csv").read_text() == expected
    MOTOR[:3].assign(area=["city", "city", "moon"]).to_csv(shards / "part.30.csv", index=False)
    error = run("predict", "model.json", "rows", "--stream", "--out", "out.csv", status=2)[1]
    assert re.search(r"part\.30\.csv.*'moon' in row 3", error)
    assert (tmp_path / "out.csv").read_text() == expected
    assert (
        "is an input"
        in run("predict", "model.json", "rows", "--out", "rows/part.3.csv", status=2)[1]
    )


def test_estimate_mixture_and_update_read_shards(run, shards):
    for command in (
        ["estimate", "exposure", "--stream"],
        ["mixture", "exposure", "--family", "gamma", "--components", "2", "--stream"],
        ["update", "claims", "--likelihood", "poisson", "--prior", "gamma(1, 1)", "--by", "area"],
    ):
        whole = [word for word in command[1:] if word != "--stream"]
        assert run(command[0], "rows", *command[1:])[0] == run(command[0], "whole.csv", *whole)[0]


@pytest.mark.parametrize(
    ("cells", "formula"),
    [
        ([["7", "12"], ["007", "7"]], "y ~ v"),  # identifiers
        ([["1", "2"], ["a", "b"], ["c", "d"]], "y ~ v"),  # mostly words
        ([["01/02/2024", "03/02/2024"], ["25/02/2024", "04/05/2024"]], "y ~ v"),  # settled late
        ([['"1,234"', '"2,500"'], ['"1,5"', '"2,25"']], "y ~ v"),
        ([["", ""], ["a", "b"], ["b", "a"]], "y ~ I(v == 'a')"),
        ([["", ""], ["true", "false"], ["FALSE", "TRUE"]], "y ~ v"),
        ([["1.1", "2"], ["1.10", "2"]], "y ~ factor(v)"),
        ([["10", "9"], ["2", "10"]], "y ~ factor(v)"),
        ([["1.0", "2"], ["x", "2"]], "y ~ factor(v)"),
        ([["a", "b"], ["na", "na"], ["NAN", "na"]], "y ~ v"),  # missing only among numbers
        ([["$1", "$2"], ["$2", "$3"]], "y ~ v"),
        ([['"1,5"', '"2,25"'], ["1.234", "2.500"]], "y ~ v"),
    ],
)
@pytest.mark.parametrize("stream", [False, True])
def test_types_are_judged_from_all_the_rows(tmp_path, cells, formula, stream):
    rng = np.random.default_rng(0)
    bodies = ["".join(f"{rng.normal()},{cell}\n" for cell in part * 3) for part in cells]
    (tmp_path / "whole.csv").write_text("y,v\n" + "".join(bodies))
    folder = write(tmp_path / "rows", *("y,v\n" + body for body in bodies))
    assert_same_fit(ef.fit(formula, folder, stream=stream), ef.fit(formula, tmp_path / "whole.csv"))


@pytest.mark.parametrize(
    ("last", "words"),
    [
        ("y,u\n1,2\n", "has the column 'u'"),
        ("y\n1\n", "does not have the one column 'v'"),
        ("y,v\n1,2\n3,oops\n", "'oops' in row 2"),
        ("y,v\n1,2,3,4\n", "line 2"),
        ("", "is empty"),
        ("PAR1\x15 and no more", "damaged"),
    ],
)
def test_a_shard_at_fault_is_named(run, tmp_path, last, words):
    write(tmp_path / "rows", "y,v\n1,2\n2,3\n4,7\n5,1\n", last)
    error = run("fit", "rows", "y ~ v", "--stream", status=2)[1]
    assert words in error
    assert "1.csv" in error


@pytest.mark.parametrize(
    ("cells", "words"),
    [
        ([["1.234", "2.345"], ['"1,5"', '"2,5"']], r"0\.csv.*'2.345' in row 2.*decimal mark"),
        ([["$1", "$2", "$3", "$4"], ["$5", "$6", "$7", "$8"]], r"0\.csv.*row 1.*unit"),
        ([["13/04/2024", "05/06/2024"], ["12/31/2024"]], r"1\.csv.*'12/31/2024' in row 1.*--na"),
    ],
)
def test_a_fault_that_no_shard_shows_alone(tmp_path, cells, words):
    bodies = ("y,v\n" + "".join(f"{k},{cell}\n" for k, cell in enumerate(part)) for part in cells)
    with pytest.raises(ValueError, match=words):
        ef.fit("y ~ v", write(tmp_path / "rows", *bodies))


def test_a_folder_holds_regular_files_once_each(run, tmp_path):
    folder = write(tmp_path / "rows", "y,v\n1,2\n2,3\n4,7\n5,1\n")
    (folder / "_SUCCESS").touch()
    assert run("fit", "rows/*", "y ~ v") == run("fit", "rows", "y ~ v")
    (folder / "latest.csv").symlink_to("0.csv")
    assert "count twice" in run("fit", "rows", "y ~ v", status=2)[1]
    os.mkfifo(folder / "1.csv")
    assert "not a regular file" in run("fit", "rows", "y ~ v", status=2)[1]


def test_predictions_go_to_a_pipe_but_not_under_a_false_name(run, shards):
    run("fit", "whole.csv", "claims ~ age", "--save", "model.json")
    predict = ["predict", "model.json", "rows"]
    assert run(*predict, "--out", "/dev/stdout") == run(*predict)
    assert "plain text" in run(*predict, "--out", "out.parquet", status=2)[1]


def test_typed_shards_must_agree(run, tmp_path):
    (tmp_path / "rows").mkdir()
    for name, cells in (("a", [1, 2, 3]), ("b", ["1", "2", "3"])):
        pd.DataFrame({"y": [1, 2, 4], "v": cells}).to_parquet(tmp_path / f"rows/{name}.parquet")
    assert re.search(
        r"text in .*b.parquet.*numbers in .*a.parquet", run("fit", "rows", "y ~ v", status=2)[1]
    )
    assert "no file" in run("fit", "rows/*.csv", "y ~ v", status=2)[1]


def test_a_file_that_changes_between_passes_is_named(tmp_path, monkeypatch):
    MOTOR.to_parquet(tmp_path / "rows.parquet")
    opened, real = [], ef._data.Opener.open

    def meddling(opener, data, kind):
        store = real(opener, data, kind)
        opened.append(data)
        if len(opened) == 2:
            MOTOR[::-1].to_parquet(tmp_path / "new.parquet")
            (tmp_path / "new.parquet").replace(data)
        return store

    monkeypatch.setattr(ef._data.Opener, "open", meddling)
    with pytest.raises(ef.InputError, match=r"rows.parquet' has changed"):
        ef.fit("claims ~ age", tmp_path / "rows.parquet", "poisson", stream=True)


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"x": rng.integers(0, 9, 10**6), "g": rng.choice(list("abc"), 10**6)})
    table["y"] = rng.poisson(1 + table.x)
    folder = tmp_path_factory.mktemp("large")
    table.to_csv(folder / "0.csv", index=False)
    for k in range(1, 60):
        (folder / f"{k}.csv").hardlink_to(folder / "0.csv")
    return folder


@pytest.mark.memory
def test_data_that_would_not_fit_is_streamed_by_itself_and_shows_its_passes(large):
    """Its 60 million rows would take 1 GB."""
    ours, theirs = pty.openpty()
    done = subprocess.run(
        [
            *COMMANDS["native"],
            "fit",
            large,
            "y ~ log1p(x) + g",
            "--family",
            "poisson",
            "--json",
            "--threads",
            "2",
        ],
        stdout=subprocess.PIPE,
        stderr=theirs,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (600 << 20, 600 << 20)),
        check=True,
    )
    shown = os.read(ours, 1 << 20).decode()
    os.close(ours)
    os.close(theirs)
    expected = ef.fit("y ~ log1p(x) + g", large / "0.csv", "poisson")
    assert estimates(done.stdout) == pytest.approx(expected.estimate, abs=1e-9)
    assert 1 < max(map(int, re.findall(r"pass (\d+), \d+ rows", shown))) <= 6


def test_what_needs_the_rows_in_memory_is_refused_before_any_reading(run):
    for options in (["--method", "bayes"], ["--margins"], ["--diagnostics", "d.csv"]):
        assert (
            "needs the rows in memory"
            in run("fit", "absent.csv", "y ~ x", "--stream", *options, status=2)[1]
        )

import csv
import io
import json
import resource
import signal
import subprocess
import tomllib

import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet
import pytest
from conftest import ROOT

import expfam as ef

DOCTORS = ROOT / "examples/doctors.csv"
MODEL = ["deaths ~ smoker + age + offset(log(years))", "--family", "poisson"]


def write_compressed(codec):
    def write(_, path):
        with pa.CompressedOutputStream(path, codec) as stream:
            stream.write(DOCTORS.read_bytes())

    return write


def write_ipc(new):
    def write(table, path):
        with new(path, table.schema) as writer:
            writer.write_table(table, max_chunksize=3)

    return write


WRITERS = {
    "csv.gz": write_compressed("gzip"),
    "csv.zst": write_compressed("zstd"),
    "parquet": lambda table, path: pa.parquet.write_table(table, path, row_group_size=4),
    "feather": write_ipc(pa.ipc.new_file),
    "arrows": write_ipc(pa.ipc.new_stream),
}


def test_the_command_and_the_package_have_one_version(run):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    assert run("--version")[0] == f"expfam {project['version']}\n"


def test_the_demo_matches_r(run):
    fit = json.loads(run("fit", DOCTORS, *MODEL, "--json")[0])
    smoker = fit["coefficients"][1]  # R 4.5's glm gives these
    assert [smoker["estimate"], smoker["std_error"], fit["deviance"], fit["aic"]] == pytest.approx(
        [0.354535637, 0.107374118, 12.1323664, 79.2003069], rel=1e-7
    )


@pytest.mark.parametrize("kind", WRITERS)
def test_every_kind_of_file_reads_alike_and_is_refused_when_cut(run, tmp_path, kind):
    nested = pa.array([{"a": 1, "b": 2}] * 10)
    path = tmp_path / f"doctors.{kind}"
    WRITERS[kind](pa.csv.read_csv(DOCTORS).add_column(0, "unused", nested), str(path))
    expected = run("fit", DOCTORS, *MODEL, "--json")
    assert run("fit", path, *MODEL, "--json") == expected
    assert run("fit", "-", *MODEL, "--json", stdin=path.read_bytes()) == expected
    path.write_bytes(path.read_bytes()[:-20])
    assert path.name in run("fit", path, *MODEL, status=2)[1]


def test_a_saved_model_predicts_as_the_fit_does(run):
    run("fit", DOCTORS, *MODEL, "--save", "model.json")
    rows = list(
        csv.DictReader(io.StringIO(run("predict", "model.json", DOCTORS, "--keep", "age,years")[0]))
    )
    expected = ef.fit(MODEL[0], DOCTORS, "poisson").predict(DOCTORS, intervals=True)
    assert [{name: float(row[name]) for name in expected.columns} for row in rows] == list(expected)
    assert (rows[0]["age"], rows[0]["years"]) == ("35-44", "52407")


def test_unseen_levels_and_missing_cells(run):
    run("fit", DOCTORS, *MODEL, "--save", "model.json")
    new = b"AGE,Smoker,years\n35-44,no,1000\n25-34,no,1000\n35-44,,1000\n"
    assert "'25-34' in row 2" in run("predict", "model.json", "-", stdin=new, status=2)[1]
    missing, reference = (
        json.loads(run("predict", "model.json", "-", "--json", "--unseen", way, stdin=new)[0])[
            "prediction"
        ]
        for way in ["missing", "reference"]
    )
    assert (missing[1:], reference[1:]) == ([None, None], [missing[0], None])


def test_users_text_stays_text(run):
    table = b'y,g\n1,=1+1\n2,=1+1\n3,"\x1b[31mred"\n5,"\x1b[31mred"\n6,-4\n8,-4\n'
    outputs = [
        *run("fit", "-", "y ~ g", "--save", "m.json", stdin=table),
        *run("predict", "m.json", "-", "--keep", "g", stdin=table),
    ]
    assert not any("\x1b" in output for output in outputs)
    assert [row[0] for row in csv.reader(io.StringIO(outputs[2]))][1::2] == [
        "'=1+1",
        "\\u001b[31mred",
        "-4",
    ]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["fti"], "Did you mean 'fit'?"),
        (["fit", DOCTORS, "deaths ~ age", "--famly", "poisson"], "Did you mean '--family'?"),
        (["fit", DOCTORS, "deaths ~ smokr"], "Did you mean 'smoker'?"),
        (["fit", DOCTORS, "deaths ~ age", "--weights", "yaers"], "Did you mean 'years'?"),
        (["fit", DOCTORS, *MODEL, "--link", "logit"], "no link 'logit'"),
        (["fit", DOCTORS, "deaths", "~", "age"], "a distribution in quotes"),
        (["fit", DOCTORS, "age ~ smoker", "--family", "binomial"], "name the event"),
        (["fit", "absent.csv", "y ~ x", "--save", "no/model.json"], "cannot write 'no/model.json'"),
        (["predict", DOCTORS, DOCTORS], "it is not JSON"),
    ],
)
def test_a_slip_is_named(run, arguments, message):
    assert message in run(*arguments, status=2)[1]


def test_saving_never_loses_a_file(run, program, tmp_path):
    (tmp_path / "data.csv").write_bytes(DOCTORS.read_bytes())
    assert "is an input" in run("fit", "data.csv", *MODEL, "--save", "./data.csv", status=2)[1]

    def fill_the_disk():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

    (tmp_path / "model.json").write_text("old")
    arguments = [*program, "fit", DOCTORS, *MODEL, "--save", "model.json"]
    done = subprocess.run(
        arguments, cwd=tmp_path, preexec_fn=fill_the_disk, capture_output=True, check=False
    )
    assert done.returncode == 2
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == {
        "data.csv": DOCTORS.read_bytes(),
        "model.json": b"old",
    }


def test_a_damaged_or_newer_model_is_refused(tmp_path):
    saved = json.loads((ROOT / "tests/data/format-1.json").read_text())
    changes = [({"format_version": 3}, "newer expfam"), ({"coefficients": [1]}, "1 number, not 6")]
    changes += [({key: [[[99, 1]]]}, "cannot load") for key in saved]
    for change, message in changes:
        (tmp_path / "model.json").write_text(json.dumps(saved | change))
        with pytest.raises(ef.InputError, match=message):
            ef.load(tmp_path / "model.json")

"""Every kind of table and array gives the same fit, without a needless copy."""

import csv
import datetime
import decimal
import multiprocessing
import signal
import subprocess
import sys

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

import expfam as ef

DATA = {
    "y": [1, 4, 2, 8, 5, 7, 3, 9, None, 6],
    "x": [0.5, 1.5, None, 2.5, 2.0, 3.5, 1.0, 4.0, 1.0, 3.0],
    "g": [
        "b",
        "a",
        "b",
        "a",
        None,
        "c, a rather long name",
        "b",
        "a",
        "b",
        "c, a rather long name",
    ],
    "flag": [True, False, True, True, False, False, False, True, True, True],
}


def in_chunks(table):
    parts = [table.slice(0, 3), table.slice(3, 0), table.slice(3)]
    return pa.concat_tables(
        part.set_column(2, "g", part["g"].dictionary_encode()) for part in parts
    )


TABLES = {
    "pandas": lambda: pd.DataFrame(DATA, index=list("abcdefghij")),
    "pandas-nullable": lambda: pd.DataFrame(DATA).convert_dtypes(),
    "pandas-arrow": lambda: pd.DataFrame(DATA).convert_dtypes(dtype_backend="pyarrow"),
    "pandas-category": lambda: pd.DataFrame(DATA).astype({"g": "category", "x": "float16"}),
    "polars": lambda: pl.DataFrame(DATA),
    "polars-lazy": lambda: pl.LazyFrame(DATA).cast({"g": pl.Categorical, "y": pl.UInt8}),
    "pyarrow": lambda: pa.table(DATA),
    "pyarrow-chunks": lambda: in_chunks(pa.table(DATA)),
    "pyarrow-reader": lambda: pa.table(DATA).to_reader(max_chunksize=4),
    "duckdb": lambda: duckdb.from_arrow(pa.table(DATA)).select("y, x::DECIMAL(9, 2) AS x, g, flag"),
    "series": lambda: {
        "y": pd.Series(DATA["y"]),
        "x": pl.Series(DATA["x"]),
        "g": pa.array(DATA["g"]),
        "flag": np.array(DATA["flag"]),
    },
}


@pytest.mark.parametrize("kind", TABLES)
def test_every_table_gives_the_same_fit(kind):
    assert (
        ef.fit("y ~ .", TABLES[kind](), "poisson").to_dict()
        == ef.fit("y ~ .", DATA, "poisson").to_dict()
    )


ORDER = ["low", "unused", "mid", "high"]
CELLS = ["mid", "high", "low"] * 2


@pytest.mark.parametrize(
    "table",
    [
        pd.DataFrame({"g": pd.Categorical(CELLS, ORDER), "y": range(6)}),
        pl.DataFrame({"g": pl.Series(CELLS, dtype=pl.Enum(ORDER)), "y": range(6)}),
        duckdb.from_arrow(pa.table({"g": CELLS, "y": range(6)})).select(
            f"g::ENUM{tuple(ORDER)} AS g, y"
        ),
    ],
    ids=["pandas", "polars", "duckdb"],
)
def test_a_categorical_type_gives_the_order_of_levels(table):
    assert ef.fit("y ~ g", table).terms == ["(Intercept)", "g[mid]", "g[high]"]


@pytest.mark.parametrize(
    "column",
    [
        [datetime.date(1970, 1, day) for day in (2, 3, 5)],
        np.array([24, 48, 96], "datetime64[h]").astype("datetime64[ns]"),
        [datetime.timedelta(days=day) for day in (1, 2, 4)],
        [decimal.Decimal(day) / 1 for day in ("1.0", "2.0", "4.0")],
    ],
)
def test_dates_count_days(column):
    np.testing.assert_allclose(ef.fit("y ~ t", {"t": column, "y": [3, 5, 9]}).estimate, [1, 2])


@pytest.mark.parametrize("swap", [False, True])
def test_dates_and_numbers_do_not_stand_in_for_each_other(swap):
    tables = [
        {"t": t, "y": [3, 5, 8]}
        for t in (pd.period_range("2024-01", periods=3, freq="M"), [1, 2, 4])
    ]
    with pytest.raises(ef.InputError, match="column 't' holds"):
        ef.fit("y ~ t", tables[swap]).predict(tables[not swap])


def test_tables_that_would_mislead_are_named(tmp_path):
    table = pd.DataFrame(
        {"y": [1, 2, 4, 3], "a": [1, 5, 2, 4], "b": [0, 1, 1, 3]}, index=[7, 1, 3, 2]
    )
    table.to_parquet(tmp_path / "table.parquet")
    assert ef.fit("y ~ .", tmp_path / "table.parquet").terms == ["(Intercept)", "a", "b"]
    with pytest.raises(ef.InputError, match="it is a dict"):
        ef.fit("y ~ a", table.to_dict())
    with pytest.raises(ef.InputError, match="the columns are"):
        ef.fit_arrays(table[["a", "b"]], table.y).predict(table[["b", "a"]])
    assert (
        ef.fit("y ~ a", table.assign(a=["1.5", "2", "?", "2"])).warnings[0].code
        == "numbers_as_text"
    )


def test_only_used_columns_need_a_usable_type():
    table = pd.DataFrame({"y": [1, 2, 4], "mixed": [1, "a", None], "nested": [[1], [2], [3]]})
    table["binary"] = [b"a", b"\xff", b"a"]
    assert ef.fit("y ~ 1", table).n == 3
    for name in ["mixed", "nested", "binary"]:
        with pytest.raises(ef.InputError, match=name):
            ef.fit(f"y ~ {name}", table)


def duplicated(x):
    """Compressed rows that hold each value as two halves."""
    rows = sparse.csr_array(x)
    return sparse.csr_array(
        (np.repeat(rows.data / 2, 2), np.repeat(rows.indices, 2), 2 * rows.indptr), x.shape
    )


ARRAYS = {
    "fortran": np.asfortranarray,
    "float32": lambda x: x.astype(np.float32),
    "float32-fortran": lambda x: x.astype(np.float32, order="F"),
    "strided": lambda x: np.repeat(x, 2, axis=1)[::-1, ::2][::-1],
    "big-endian": lambda x: x.astype(">f8"),
    "masked": lambda x: np.ma.masked_array(np.nan_to_num(x), np.isnan(x)),
    "lists": np.ndarray.tolist,
    "pandas": pd.DataFrame,
    "csr": sparse.csr_array,
    "csc": sparse.csc_matrix,
    "csr-duplicates": duplicated,
}


@pytest.mark.parametrize("kind", ARRAYS)
@pytest.mark.parametrize("missing", [False, True])
def test_every_array_gives_the_formulas_fit(kind, missing):
    rng = np.random.default_rng(0)
    x = rng.integers(-3, 4, (700, 5)) * (rng.random((700, 5)) < 0.4) / 4
    x[5, 2] = np.nan if missing else 0
    y, w, o = (
        rng.poisson(2, 700),
        rng.integers(0, 3, 700) + (np.arange(700) == 5),
        rng.normal(0, 0.1, 700),
    )
    table = {f"x{j + 1}": x[:, j] for j in range(5)} | {"y": y, "w": w, "o": o}
    expected = ef.fit("y ~ . - o + offset(o)", table, "poisson", weights="w")
    fit = ef.fit_arrays(ARRAYS[kind](x), y, "poisson", weights=w, offset=o)
    for name in ["n", "n_dropped", "estimate", "std_error", "aic", "null_deviance"]:
        np.testing.assert_allclose(getattr(fit, name), getattr(expected, name), rtol=1e-7)
    ours, theirs = (
        fit.predict(ARRAYS[kind](x), offset=o, intervals=True),
        expected.predict(table, intervals=True),
    )
    np.testing.assert_allclose(ours.conf_low, theirs.conf_low, rtol=1e-7)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"y": [1, 2]}, "y has 2 values, but X has 3 rows"),
        ({"X": [1, np.inf, 3]}, "x1 is infinite in row 2"),
        ({"y": [1, 2, -np.inf]}, "y is infinite in row 3"),
        ({"X": ["a", "b", "c"]}, "real numbers"),
        ({"weights": [1, -1, 1]}, "cannot be negative"),
        ({"frequency": [1, 1.5, 1]}, "whole number"),
        ({"family": "gamma", "y": [1, 0, 2]}, "is 0 in row 2"),
        ({"family": "poison"}, "Did you mean 'poisson'"),
    ],
)
def test_a_wrong_array_is_named(arguments, message):
    with pytest.raises(ef.InputError, match=message):
        ef.fit_arrays(**({"X": [1, 2, 3], "y": [1, 2, 4]} | arguments))


def test_an_id_column_is_named():
    with pytest.raises(ef.InputError, match="'policy' has 1000 levels in 1000 rows"):
        ef.fit("y ~ .", {"y": np.arange(1000), "policy": [f"p{k}" for k in range(1000)]})


def test_warnings_are_python_warnings():
    with pytest.warns(ef.ExpfamWarning, match="1 in 'x'") as caught:
        ef.fit("y ~ x", DATA)
    assert (caught[0].message.code, caught[0].filename) == ("rows_dropped", __file__)


@settings(derandomize=True, deadline=None, database=None, max_examples=60)
@given(
    st.lists(
        st.text('ab,;\t"\n é', min_size=1).map("<{}>".format), min_size=2, max_size=5, unique=True
    ),
    st.sampled_from(",;\t"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_what_pythons_csv_module_writes_reads_back(tmp_path_factory, levels, separator, quoting):
    table = {"g": levels * 2, "y": [k + 0.5 for k in range(2 * len(levels))]}
    path = tmp_path_factory.mktemp("csv") / "table.csv"
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, delimiter=separator, quoting=quoting).writerows(
            [list(table), *zip(*table.values(), strict=True)]
        )
    assert ef.fit("y ~ g", path).to_dict() == ef.fit("y ~ g", table).to_dict()


def fit_large():
    x = np.random.default_rng(0).standard_normal((200_000, 3))
    return ef.fit_arrays(x, x.sum(axis=1) ** 2, threads=2).deviance


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_forked_child_can_fit():
    expected = fit_large()
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(fit_large).get(timeout=60) == expected


def test_ctrl_c_stops_a_fit():
    script = """
import os, signal, threading, numpy as np, expfam as ef
row = np.random.default_rng(0).standard_normal(10**7 + 3000)
x = np.lib.stride_tricks.sliding_window_view(row, 3000)  # it would take many minutes
threading.Timer(0.5, os.kill, (os.getpid(), signal.SIGINT)).start()
ef.fit_arrays(x, row[: len(x)] ** 2)
"""
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, timeout=60, check=False
    )
    assert done.returncode == -signal.SIGINT
    assert "_core.fit_arrays" in done.stderr

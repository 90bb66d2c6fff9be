"""The data of the benchmarks."""

import io
import subprocess
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

Floats = NDArray[np.float64]


class Arrays(NamedTuple):
    x: Floats
    y: Floats


def predictors(rng: np.random.Generator, rows: int, columns: int) -> Floats:
    """Standard normal columns whose correlation falls by 0.7 with each step apart."""
    apart = np.abs(np.subtract.outer(np.arange(columns), np.arange(columns)))
    return rng.standard_normal((rows, columns)) @ np.linalg.cholesky(0.7**apart).T


def logistic(rng: np.random.Generator, rows: int, columns: int) -> Arrays:
    x = predictors(rng, rows, columns)
    log_odds = x @ rng.normal(0, columns**-0.5, columns) - 0.5
    return Arrays(x, (rng.logistic(size=rows) < log_odds).astype(float))


def counts(rng: np.random.Generator, rows: int, sizes: list[int]) -> pd.DataFrame:
    """Poisson counts on four numbers and factors whose levels differ fourfold in frequency."""
    x = predictors(rng, rows, 4).round(4)
    columns = {f"x{j}": column for j, column in enumerate(x.T)}
    log_mean = x @ rng.normal(0, 0.15, 4) - 0.5
    for j, size in enumerate(sizes):
        frequency = np.geomspace(4, 1, size)
        codes = rng.choice(size, rows, p=frequency / frequency.sum())
        columns[f"g{j}"] = pd.Categorical.from_codes(codes, [f"n{k:05}" for k in range(size)])
        log_mean += rng.normal(0, 0.2, size)[codes]
    return pd.DataFrame({**columns, "y": rng.poisson(np.exp(log_mean))})


def flights() -> pd.DataFrame:
    """Late arrivals from New York in 2013: nycflights13 (CC0), by Hadley Wickham."""
    text = subprocess.check_output(["Rscript", "-e", "write.csv(nycflights13::flights)"])
    table = pd.read_csv(io.BytesIO(text)).query("arr_delay.notna()")
    table = table[table.dest.map(table.dest.value_counts()) >= 50]
    factors = (
        table[["carrier", "origin", "dest", "month", "hour"]].map("n{}".format).astype("category")
    )
    return factors.assign(hours=table.air_time / 60, y=1 * (table.arr_delay > 15))


class Case(NamedTuple):
    family: str
    make: Callable[[np.random.Generator, float], Arrays | pd.DataFrame]
    contenders: list[str]


TARIFF = [3, 6, 8, 11, 12, 22, 50, 100]
ON_ARRAYS = ["expfam", "sklearn_newton", "sklearn_lbfgs", "glum"]
ON_TABLES = ["expfam", "glum", "fixest"]
CASES = {
    "dense": Case("binomial", lambda rng, k: logistic(rng, int(k * 1e6), 50), ON_ARRAYS),
    "wide": Case("binomial", lambda rng, k: logistic(rng, int(k * 1e5), 500), ON_ARRAYS),
    "small": Case(
        "binomial", lambda rng, k: logistic(rng, int(k * 500), 5), [*ON_ARRAYS, "statsmodels"]
    ),
    "factors": Case("poisson", lambda rng, k: counts(rng, int(k * 1e6), TARIFF), ON_TABLES),
    "many-levels": Case("poisson", lambda rng, k: counts(rng, int(k * 1e6), [5000, 20]), ON_TABLES),
    "flights": Case("binomial", lambda rng, k: flights(), ON_TABLES),
    "file": Case(
        "poisson",
        lambda rng, k: counts(rng, int(k * 1e6), TARIFF),
        ["expfam_command", "polars_glum", "fread_fixest"],
    ),
}

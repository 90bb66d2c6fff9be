"""The benchmarks' data. Each function takes a generator and a number of rows."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.random import Generator
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import expit

Floats = NDArray[np.float64]


class Arrays(NamedTuple):
    x: Any
    y: Floats


def predictors(rng: Generator, rows: int, columns: int) -> Floats:
    """Standard normal columns whose correlation falls by 0.7 with each step apart."""
    x = rng.standard_normal((columns, rows))
    for j in range(1, columns):
        x[j] = 0.7 * x[j - 1] + np.sqrt(1 - 0.7**2) * x[j]
    return x.T.round(4)


def named(x: Any) -> pd.DataFrame:
    return pd.DataFrame(x).add_prefix("x")


def response(rng: Generator, family: str, eta: Floats) -> Any:
    mean = np.exp(eta)
    return {
        "gaussian": lambda: rng.normal(eta),
        "binomial": lambda: 1 * (rng.logistic(size=len(eta)) < eta),
        "poisson": lambda: rng.poisson(mean),
        "gamma": lambda: rng.gamma(2, mean / 2),
        "negbinomial": lambda: rng.poisson(rng.gamma(2, mean / 2)),
        "tweedie": lambda: rng.gamma(rng.poisson(np.sqrt(mean)), np.sqrt(mean)),
        "beta": lambda: rng.beta(20 * expit(eta), 20 * expit(-eta)),
        "multinomial": lambda: np.argmax(
            np.outer(eta, [0, 1, -1, 0.5, 0.2]) + rng.gumbel(size=(len(eta), 5)), axis=1
        ),
    }[family]()


def regression(
    rng: Generator,
    rows: int,
    family: str = "poisson",
    numbers: int = 20,
    levels: Sequence[int] = (),
    intercept: float = 0.3,
) -> pd.DataFrame:
    """x0, x1, ...; factors g0, g1, ... whose levels differ fourfold in frequency; and y."""
    x = predictors(rng, rows, numbers)
    table = named(x)
    eta = intercept + 0.3 * x[:, 0] + x @ rng.normal(0, 0.4 / np.sqrt(numbers), numbers)
    for j, most in enumerate(levels):
        size = min(most, rows // 10)
        frequency = np.geomspace(4, 1, size)
        codes = rng.choice(size, rows, p=frequency / frequency.sum())
        factor = pd.Categorical.from_codes(codes, [f"n{k:05}" for k in range(size)])
        table[f"g{j}"] = factor.remove_unused_categories()
        eta += rng.normal(0, 0.2, size)[codes]
    return table.assign(y=response(rng, family, eta))


def tariff(rng: Generator, rows: int) -> pd.DataFrame:
    return regression(rng, rows, numbers=4, levels=[3, 6, 8, 12, 22, 50])


def strings(rng: Generator, rows: int) -> pd.DataFrame:
    table = tariff(rng, rows)
    return table.astype(dict.fromkeys(table.select_dtypes("category"), object))


def gaps(rng: Generator, rows: int) -> pd.DataFrame:
    """Two rows in five lack some value."""
    table = tariff(rng, rows)
    return table.mask(rng.random(table.shape) < 0.05).assign(y=table.y)


def in_order(rng: Generator, rows: int) -> pd.DataFrame:
    return regression(rng, rows, "binomial", levels=[12]).sort_values(["y", "g0", "x0"])


def separated(rng: Generator, rows: int) -> pd.DataFrame:
    """Two levels have no events."""
    table = regression(rng, rows, "binomial", 10, [20, 6])
    return table.assign(y=table.y * ~table.g0.isin(["n00003", "n00017"]))


def survey(rng: Generator, rows: int) -> pd.DataFrame:
    units = rng.integers(0, 200, rows)
    table = regression(rng, rows, "binomial", 10)
    return table.assign(w=rng.uniform(50, 150, rows).round(2), unit=units, stratum=units % 20)


def arrays(rng: Generator, rows: int, columns: int) -> Arrays:
    table = regression(rng, rows, "binomial", columns)
    return Arrays(np.ascontiguousarray(table.drop(columns="y")), table.y.to_numpy(float))


def sparse_arrays(rng: Generator, rows: int) -> Arrays:
    """Ten numbers in a row, and a tenth as many columns as rows."""
    width = rows // 10
    places = np.repeat(np.arange(rows), 10), rng.integers(0, width, 10 * rows)
    x = sparse.csr_array((rng.standard_normal(10 * rows).round(4), places), (rows, width))
    slopes = rng.standard_normal(width) * (rng.random(width) < 0.05)
    return Arrays(x, 1.0 * response(rng, "binomial", x @ slopes - 0.5))


def amounts(rng: Generator, rows: int) -> pd.DataFrame:
    return pd.DataFrame({"y": rng.gamma(2.5, 40, rows).round(4)})


def conversions(rng: Generator, rows: int) -> pd.DataFrame:
    page = rng.integers(0, 3, rows)
    bought = 1 * (rng.random(rows) < 0.1 + page / np.sqrt(rows) / 3)
    return pd.DataFrame({"g0": pd.Categorical.from_codes(page, ["a", "b", "c"]), "y": bought})


def sample_survey(rng: Generator, rows: int) -> pd.DataFrame:
    """Base weights, and factors that share a cause."""
    common = rng.normal(size=rows)
    table = pd.DataFrame({"w": rng.uniform(50, 150, rows).round(2)})
    for j, size in enumerate([2, 3, 4, 5, 6, 8, 10, 12]):
        labels = [f"n{k:02}" for k in range(size)]
        table[f"g{j}"] = pd.qcut(0.5 * common + rng.normal(size=rows), size, labels)
    return table


def margins_of(table: pd.DataFrame) -> pd.DataFrame:
    """The totals that some other weights give."""
    tilt = sum(0.25 * np.cos(j + table[f"g{j}"].cat.codes.astype(float)) for j in range(8))
    weights = table.w * np.exp(tilt)
    totals = [
        (name, level, total)
        for name in table.columns[1:]
        for level, total in weights.groupby(table[name], observed=True).sum().items()
    ]
    return pd.DataFrame(totals, columns=["variable", "level", "target"])


def clusters(rng: Generator, rows: int, count: int, columns: int) -> pd.DataFrame:
    parts = [
        rng.normal(size=(rows // count, columns)) @ rng.normal(0, 0.45, (columns, columns))
        + rng.normal(0, 1.5, columns)
        for _ in range(count)
    ]
    return named(rng.permutation(np.vstack(parts)).round(4))


def factors(rng: Generator, rows: int) -> pd.DataFrame:
    x = rng.normal(size=(rows, 5)) @ rng.normal(size=(5, 40))
    return named((x + rng.normal(size=x.shape) * rng.uniform(0.5, 2, 40)).round(4))


def bits(rng: Generator, rows: int, columns: int) -> pd.DataFrame:
    """Each is moved by some of 30 hidden causes."""
    effects = rng.normal(0, 3, (30, columns)) * (rng.random((30, columns)) < 0.3)
    odds = (rng.random((rows, 30)) < 0.2) @ effects - 1
    return named((rng.logistic(size=odds.shape) < odds).astype(np.int8))

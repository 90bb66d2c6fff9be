"""Generalised linear models."""

import json
import os
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, Generic, Literal, TypeVar, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _arrays, _core
from ._core import InputError
from ._data import open_data
from ._results import Described, ExpfamWarning, Table, issue

T = TypeVar("T")
Floats = NDArray[np.float64]
Unseen = Literal["error", "missing", "reference"]


class _Field(Generic[T]):
    """A read-only attribute that the core's result holds under the same name."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, fit: "Fit | None", owner: type) -> T:
        return self if fit is None else getattr(fit._core, self._name)  # type: ignore[return-value]


def _table(rows: list[dict[str, Any]]) -> Table:
    usual = ["term", "estimate", "std_error", "statistic", "p_value", "conf_low", "conf_high"]
    columns = {name: np.array([row[name] for row in rows], object) for name in [*rows, usual][0]}
    return Table({k: v if k == "term" else v.astype(float) for k, v in columns.items()})


class Fit:
    """A fitted model. Its numbers are as R defines them; NaN stands for "undefined"."""

    family = _Field[str]()
    link = _Field[str]()
    method = _Field[str]()
    vcov = _Field[str]()
    n_clusters = _Field[int]()
    n = _Field[int]()
    n_dropped = _Field[int]()
    converged = _Field[bool]()
    iterations = _Field[int]()
    deviance = _Field[float]()
    null_deviance = _Field[float]()
    df_residual = _Field[int]()
    df_null = _Field[int]()
    dispersion = _Field[float]()
    log_likelihood = _Field[float]()
    aic = _Field[float]()
    bic = _Field[float]()

    def __init__(self, core: _core.Fit, columns: list[Any] | None = None) -> None:
        self._core = core
        self._columns = columns  # those of a data frame that stood in for an array

    @property
    def estimate(self) -> Floats:
        """NaN if aliased. Under separation it may be infinite, or NaN if even its sign is open."""
        return self._core.estimate()

    @property
    def std_error(self) -> Floats:
        return self._core.std_error()

    @property
    def terms(self) -> list[str]:
        """The coefficients' names."""
        return self._core.terms()

    @cached_property
    def coefficients(self) -> Table:
        """The columns term, estimate, std_error, statistic, p_value, conf_low and conf_high."""
        return self.table()

    def table(self, level: float = 0.95, *, exponentiate: bool = False) -> Table:
        """`coefficients` at any level; `exponentiate` adds ratio, ratio_low and ratio_high."""
        return _table(json.loads(self._core.to_json(level, exponentiate, []))["coefficients"])

    def contrast(self, *sums: str, level: float = 0.95, exponentiate: bool = False) -> Table:
        """As `table`, for sums of coefficients such as "x + 2*x:g[b]"."""
        described = json.loads(self._core.to_json(level, exponentiate, list(sums)))
        return _table(described.get("contrasts", []))

    @cached_property
    def covariance(self) -> Floats:
        """The coefficients' covariance; NaN for those that are not finite."""
        size = len(self.estimate)
        return self._core.covariance().reshape(size, size)

    @property
    def warnings(self) -> list[ExpfamWarning]:
        return [ExpfamWarning(warning.message, warning.code) for warning in self._core.warnings]

    @overload
    def predict(
        self,
        data: Any,
        *,
        intervals: Literal[False] = ...,
        offset: ArrayLike | None = ...,
        unseen: Unseen = ...,
        na: str | Sequence[str] | None = ...,
        threads: int | None = ...,
    ) -> Floats: ...

    @overload
    def predict(
        self,
        data: Any,
        *,
        intervals: Literal[True],
        offset: ArrayLike | None = ...,
        unseen: Unseen = ...,
        na: str | Sequence[str] | None = ...,
        threads: int | None = ...,
    ) -> Table: ...

    def predict(
        self,
        data: Any,
        *,
        intervals: bool = False,
        offset: ArrayLike | None = None,
        unseen: Unseen = "error",
        na: str | Sequence[str] | None = None,
        threads: int | None = None,
    ) -> Floats | Table:
        """The mean response for each row of `data`; NaN where there is none.

        With `intervals`, a table of prediction, link, link_std_error, conf_low and conf_high.
        After `fit_arrays`, `data` is a matrix, with an `offset` if the fit had one. `unseen` says
        what to make of a level that the fit never saw.
        """
        if self._core.from_arrays() and not isinstance(data, str | os.PathLike | dict):
            columns = _columns_of(data)
            if columns and self._columns and columns != self._columns:
                raise InputError(f"the columns are {columns}, but the fit's were {self._columns}")
            offsets = _arrays.optional_vector(offset, "offset")
            result = _core.predict_arrays(
                self._core, *_arrays.matrix(data), offsets, intervals, threads or 0
            )
        elif offset is not None:
            raise InputError("a formula takes its offset from the data, not from offset=")
        else:
            result = _core.predict(self._core, open_data(data, na), unseen, intervals, threads or 0)
        issue(result.warnings)
        lists = result.take_columns()
        return Table(lists) if intervals else lists["prediction"]

    def to_dict(self) -> dict[str, Any]:
        """What `expfam fit --json` prints."""
        described: dict[str, Any] = json.loads(self._core.to_json(0.95, False, []))
        return described

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the model atomically, for `load` and `expfam predict`."""
        self._core.save(path)

    def __repr__(self) -> str:
        return self._core.to_text(0.95, False, []).rstrip("\n")

    def __reduce__(self) -> tuple[Callable[..., "Fit"], tuple[Any, ...]]:
        return _from_bytes, (self._core.to_bytes(), self._columns)


def _from_bytes(saved: bytes, columns: list[Any] | None) -> Fit:
    return Fit(_core.from_bytes(saved), columns)


def _columns_of(matrix: Any) -> list[Any] | None:
    return list(matrix.columns) if hasattr(matrix, "columns") else None


def load(path: str | os.PathLike[str]) -> Fit:
    """Reads a model that `Fit.save` or `expfam fit --save` wrote."""
    return Fit(_core.load(path))


def _text(value: str | None, option: str) -> str:
    if value is not None and not isinstance(value, str):
        raise InputError(f"{option}= is a string about the data's columns; add the values to them")
    return value or ""


def _words(
    formula: str,
    family: str,
    link: str | None,
    method: str,
    vcov: str | None,
    weights: str | None,
    frequency: str | None,
    where: str | None,
    event: str | float | None,
    cluster: str | None,
) -> list[str]:
    if not isinstance(formula, str):
        raise InputError("the formula comes first, then the data: fit('y ~ x', data)")
    rows = [_text(weights, "weights"), _text(frequency, "frequency"), _text(where, "where")]
    level = "" if event is None else str(event)
    return [family, link or "", method, vcov or "", *rows, level, _text(cluster, "cluster")]


def fit(
    formula: str,
    data: Any,
    family: str = "gaussian",
    *,
    link: str | None = None,
    method: str = "mle",
    vcov: str | None = None,
    cluster: str | None = None,
    weights: str | None = None,
    frequency: str | None = None,
    where: str | None = None,
    event: str | float | None = None,
    na: str | Sequence[str] | None = None,
    threads: int | None = None,
    seed: int | None = None,
) -> Fit:
    """Fits a generalised linear model by maximum likelihood.

    Args:
        formula: As in R, such as "claims ~ age + region + offset(log(years))".
        data: A pandas, Polars, PyArrow or DuckDB table, a dict of columns, or a file's path.
        family: gaussian, binomial, poisson, gamma, invgauss, quasibinomial or quasipoisson.
        link: By default, the family's canonical one.
        method: "mle", or "firth", which reduces bias and is finite under separation.
        vcov: "hc0" to "hc3", for robust errors.
        cluster: The column of labels within which rows may be dependent.
        weights: The column of prior weights; for proportions, the numbers of trials.
        frequency: The column that says how many times each row counts.
        where: An expression that the rows to use satisfy, such as "age >= 18".
        event: The level of the response to model; by default the second of two.
        na: For a text file, the words for a missing value, in place of the usual ones.
        threads: The most threads to use; by default all cores. No result depends on it.
        seed: Accepted everywhere; this fit draws no random numbers.

    Raises:
        InputError: The input is wrong.
        NoAnswerError: The input is fine, but no trustworthy answer exists or was reached.
    """
    words = _words(formula, family, link, method, vcov, weights, frequency, where, event, cluster)
    core = _core.fit(formula, open_data(data, na), words, threads or 0)
    issue(core.warnings)
    return Fit(core)


class Anova(Described):
    """An analysis of deviance. `terms` has a row for each term."""

    def __init__(self, description: str, text: str) -> None:
        super().__init__(description, text)
        self.terms = _table(self.to_dict()["terms"])


def anova(
    formula: str,
    data: Any,
    family: str = "gaussian",
    *,
    drop: bool = False,
    link: str | None = None,
    weights: str | None = None,
    frequency: str | None = None,
    where: str | None = None,
    event: str | float | None = None,
    na: str | Sequence[str] | None = None,
    threads: int | None = None,
) -> Anova:
    """Tests each term after those before it; with `drop`, after all that do not contain it."""
    words = _words(formula, family, link, "mle", None, weights, frequency, where, event, None)
    result = Anova(*_core.anova(formula, open_data(data, na), words, drop, threads or 0))
    result.warn()
    return result


def fit_arrays(
    X: Any,
    y: ArrayLike,
    family: str = "gaussian",
    *,
    link: str | None = None,
    method: str = "mle",
    vcov: str | None = None,
    cluster: ArrayLike | None = None,
    weights: ArrayLike | None = None,
    frequency: ArrayLike | None = None,
    offset: ArrayLike | None = None,
    intercept: bool = True,
    threads: int | None = None,
    seed: int | None = None,
) -> Fit:
    """As `fit`, for a NumPy matrix in any order or a SciPy sparse one, which is read in place.

    The coefficients are "(Intercept)", "x1", "x2", and so on. Rows with a NaN are dropped.
    """
    core = _core.fit_arrays(
        *_arrays.matrix(X),
        _arrays.vector(y, "y"),
        _arrays.optional_vector(weights, "weights"),
        _arrays.optional_vector(frequency, "frequency"),
        _arrays.optional_vector(offset, "offset"),
        _arrays.optional_vector(cluster, "cluster"),
        intercept,
        family,
        link or "",
        method,
        vcov or "",
        threads or 0,
    )
    issue(core.warnings)
    return Fit(core, _columns_of(X))

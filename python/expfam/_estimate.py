"""Distributions fitted to data, and how such estimates behave."""

import json
import operator
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from . import _core
from ._core import InputError
from ._data import Stream, is_numeric, is_table, names_in, reopener
from ._distributions import Distribution, dist, family_name
from ._plots import Plotted, point_rows
from ._results import Described, ExpfamWarning, Shown, Table, issue, number, with_warnings


class Estimate(NamedTuple):
    """One family's fit. `std_errors` is keyed as `parameters`; `df` counts what was estimated."""

    distribution: Distribution
    std_errors: dict[str, Any]
    df: int
    log_likelihood: float
    aic: float
    bic: float

    @property
    def family(self) -> str:
        """The distribution's."""
        return self.distribution.family

    @property
    def parameters(self) -> dict[str, Any]:
        """The distribution's."""
        return self.distribution.parameters


class Estimates(Shown, Plotted):
    """`fits`, the lowest AIC first. The attributes of an `Estimate` are those of the first."""

    def __init__(self, core: _core.Estimates, rows: Callable[[], _core.PointRows]) -> None:
        self._core = core
        self._rows: Callable[[], _core.PointRows] | None = rows
        self.n = core.n
        self.n_dropped = core.n_dropped

    @cached_property
    def fits(self) -> list[Estimate]:
        """One for each family that was tried."""
        return [Estimate(*fit) for fit in self._core.fits()]

    @cached_property
    def levels(self) -> list[str]:
        """For text, what 0, 1, ... stand for."""
        return self._core.levels

    @cached_property
    def warnings(self) -> list[ExpfamWarning]:
        """Those that the fit raised."""
        return [ExpfamWarning(found.message, found.code) for found in self._core.warnings]

    @cached_property
    def _forms(self) -> list[str]:
        return self._core.forms()

    def to_dict(self) -> dict[str, Any]:
        """What the command prints with --json."""
        return dict(json.loads(self._forms[0]))

    def __getitem__(self, key: int | str) -> Estimate:
        """By rank, or by the family's name."""
        if isinstance(key, str):
            return {fit.family: fit for fit in self.fits}[key]
        return self.fits[key]

    def __len__(self) -> int:
        return len(self.fits)

    def __getattr__(self, name: str) -> Any:
        if name not in (*Estimate._fields, "family", "parameters"):
            raise AttributeError(name)
        return getattr(self.fits[0], name)

    def _draft(self) -> str:
        return with_warnings(self._forms[1], self.warnings)

    def _report(self, data: Any) -> _core.Report:
        rows = point_rows(data, self.to_dict()["columns"], self._rows)
        return _core.report_estimates(self._forms[0], [fit.distribution for fit in self.fits], rows)

    def __getstate__(self) -> dict[str, Any]:
        kept = ("n", "n_dropped", "fits", "levels", "warnings", "_forms")
        return {name: getattr(self, name) for name in kept} | {"_rows": None}


def estimate(
    data: Any,
    *columns: str | Sequence[str],
    family: str | type[Distribution] | None = None,
    fixed: Mapping[str, Any] | None = None,
    frequency: Any = None,
    where: str = "",
    stream: Stream = None,
    na: str | Sequence[str] | None = None,
    threads: int = 0,
) -> Estimates:
    """Fits a family by maximum likelihood, or ranks all those whose support fits.

    `data` is an array with a row for each point; or a table or a file, with the names of `columns`.
    `family` may hold parameters, as in "binomial(n=12)", and so may the dict `fixed`. `frequency`
    says how often each row counts: an array, or for a table a column's name.
    `stream` is as for `fit`.
    """
    name = "" if family is None else family_name(family)
    if columns and (isinstance(data, list) or hasattr(data, "dtype")) and not is_table(data):
        raise InputError(f"an array has no column {columns[0]!r}; give a family as family=")
    held = dict(fixed) if fixed else {}
    if not columns and not is_table(data):
        if where or na is not None:
            raise InputError("where= and na= are for a table or a file, not an array")
        if is_numeric(data):
            core = _core.estimate_array(data, frequency, name, held, threads)
            issue(core.warnings)
            return Estimates(core, lambda: _core.PointRows(data, [], frequency, "", 0, threads))
        data, columns = {"x": data, "frequency": frequency}, ("x",)
        frequency = None if frequency is None else "frequency"
    if frequency is not None and not isinstance(frequency, str):
        raise InputError("with a table, frequency= is the name of a column")
    names = names_in(columns)
    table = reopener(data, na, stream)
    core = _core.estimate(table(), names, frequency or "", where, name, held, threads)
    issue(core.warnings)
    return Estimates(core, lambda: _core.PointRows(table(), names, frequency, where, 0, threads))


class Simulation(Described, Plotted):
    """`results` is a table, with a row for each sample size and parameter."""

    def __init__(self, description: str, text: str) -> None:
        super().__init__(description, text)
        rows = self.to_dict()["results"]
        exact = ("n", "parameter", "failures")
        self.results = Table(
            {
                key: np.array([row[key] if key in exact else number(row[key]) for row in rows])
                for key in rows[0]
            }
        )

    def _report(self, data: Any) -> _core.Report:
        return _core.report_simulation(self._description)


def simulate(
    distribution: Distribution | str,
    n: int | Sequence[int] = (10, 100, 1000),
    *,
    replicates: int = 2000,
    level: float = 0.95,
    seed: int = 0,
    threads: int = 0,
) -> Simulation:
    """Draws samples of each size n, and estimates the parameters from each."""
    sizes = [operator.index(size) for size in np.atleast_1d(n)]
    if min([*sizes, replicates]) < 0:
        raise InputError("n and replicates must be positive")
    result = Simulation(
        *_core.simulate(dist(distribution), sizes, replicates, level, seed, threads)
    )
    result._warn()
    return result

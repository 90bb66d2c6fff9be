"""Mixtures, factor models and Boltzmann machines."""

import json
import operator
import os
from collections.abc import Callable, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._core import InputError
from ._data import Stream, as_table, is_numeric, is_table, names_in, open_data, reopener
from ._distributions import Distribution, family_name
from ._fit import Floats, Unseen
from ._plots import Plotted, point_rows
from ._results import Described, Table, issue


class LatentPrediction(NamedTuple):
    """For each row; NaN for one with a missing value.

    `posterior` has a column for each component, factor or hidden unit. `component` is a mixture's
    most probable one, and -1 where there is none.
    """

    log_density: Floats
    posterior: Floats
    component: NDArray[np.int64] | None


class Latent(Described):
    """What the three kinds share. `log_likelihood` is the sum over the rows."""

    def __init__(self, core: _core.LatentModel, forms: Sequence[str]) -> None:
        super().__init__(*forms)
        self._core = core
        self._fields = fields = self.to_dict()
        self.columns: list[str] = fields["columns"]
        self.levels: dict[str, list[str]] = fields["levels"]
        self.n: int = fields["n"]
        self.n_dropped: int = fields["n_dropped"]
        self.df: int = fields["df"]
        self.log_likelihood: float = fields["log_likelihood"]
        self.aic: float = fields["aic"]
        self.bic: float = fields["bic"]

    def _array(self, name: str) -> Floats:
        return np.array(self._fields[name], dtype=float)

    def predict(
        self,
        data: Any,
        *,
        unseen: Unseen = "error",
        na: str | Sequence[str] | None = None,
        threads: int = 0,
    ) -> LatentPrediction:
        """Each row's log-density and latent posterior.

        A table needs the fit's columns, by name; an array has them in their order.
        """
        if not is_table(data) and not is_numeric(data):
            data = as_table(data, self.columns)
        rows = open_data(data, na) if is_table(data) else data
        log_density, posterior, component, found = self._core.predict(rows, unseen, threads)
        issue(found)
        best = np.nan_to_num(component, nan=-1).astype(np.int64)
        return LatentPrediction(log_density, posterior, best if isinstance(self, Mixture) else None)

    def sample(self, n: int, *, seed: int = 0, threads: int = 0) -> Floats:
        """An array with a row for each draw. Text is coded as in `levels`."""
        return self._core.sample(_count(n, "n"), seed, threads)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the model atomically, for `load`, `expfam predict` and `expfam sample`."""
        self._core.save(path)

    def __reduce__(self) -> tuple[Callable[..., "Latent"], tuple[str]]:
        return _from_bytes, (self._core.to_bytes(),)


class Mixture(Latent, Plotted):
    """`components` are distributions, by the first coordinate of their means.

    For independent columns, each is a batch with a member for each column. `candidates` has each
    size that was compared. After "vb", `elbo` bounds the log-evidence from below.
    """

    def __init__(self, core: _core.LatentModel, forms: Sequence[str]) -> None:
        super().__init__(core, forms)
        self._rows: Callable[[], _core.PointRows] | None = None
        self.family: str = self._fields["family"]
        self.method: str = self._fields["method"]
        self.components: list[Distribution] = core.components()
        self.weights: Floats = np.array([one["weight"] for one in self._fields["components"]])
        self.elbo: float | None = self._fields.get("elbo")
        self.emptied: int = self._fields.get("emptied", 0)
        keys = ("components", "elbo" if self.method == "vb" else "bic")
        tried = self._fields["candidates"]
        self.candidates = Table({key: np.array([one[key] for one in tried]) for key in keys})

    def _report(self, data: Any) -> _core.Report:
        return _core.report_mixture(self._core, point_rows(data, self.columns, self._rows))


class FactorModel(Latent):
    """A row is `mean + loadings @ z`, for a standard normal z, plus noise."""

    def __init__(self, core: _core.LatentModel, forms: Sequence[str]) -> None:
        super().__init__(core, forms)
        self.noise: str = self._fields["noise"]
        self.mean = self._array("mean")
        self.loadings = self._array("loadings")
        self.noise_variance = self._array("noise_variance")


class Boltzmann(Latent):
    """`couplings` has a row for each column, and a column for each column or hidden unit.

    NaN stands for a parameter with no finite maximum. The standard errors are those of annealing,
    and 0 if the states were enumerated.
    """

    def __init__(self, core: _core.LatentModel, forms: Sequence[str]) -> None:
        super().__init__(core, forms)
        self.method: str = self._fields["method"]
        self.fields = self._array("fields")
        self.hidden_fields = self._array("hidden_fields")
        self.couplings = self._array("couplings")
        self.log_partition: float = self._fields["log_partition"]
        self.log_partition_std_error: float = self._fields["log_partition_std_error"]
        self.log_likelihood_std_error: float = self._fields["log_likelihood_std_error"]


def wrap(core: _core.LatentModel) -> Latent:
    forms = core.forms()
    kinds = {"mixture": Mixture, "factor": FactorModel, "boltzmann": Boltzmann}
    return kinds[json.loads(forms[0])["model"]](core, forms)


def _from_bytes(saved: str) -> Latent:
    return wrap(_core.LatentModel.from_bytes(saved))


def _count(value: Any, name: str) -> int:
    if not hasattr(value, "__index__") or not 0 <= operator.index(value) < 2**63:
        raise InputError(f"{name} must be a whole number of at least 0, not {value!r}")
    return operator.index(value)


def _rows(
    data: Any,
    columns: Sequence[str | Sequence[str]],
    frequency: Any,
    where: str,
    na: str | Sequence[str] | None,
    seed: int,
    threads: int,
    stream: Stream = False,
) -> Callable[[], _core.PointRows]:
    names = names_in(columns)
    if not is_table(data):
        if names or where or na is not None:
            raise InputError("columns, where= and na= are for a table or a file, not an array")
        if is_numeric(data):
            return lambda: _core.PointRows(data, [], frequency, "", seed, threads)
        data = as_table(data)
        if frequency is not None:
            data["frequency"], frequency = frequency, "frequency"
    if frequency is not None and not isinstance(frequency, str):
        raise InputError("with a table, frequency= is the name of a column")
    table = reopener(data, na, stream)
    return lambda: _core.PointRows(table(), names or ["."], frequency, where, seed, threads)


def mixture(
    data: Any,
    *columns: str | Sequence[str],
    family: str | type[Distribution],
    components: int | Literal["auto"] = "auto",
    method: Literal["em", "vb"] = "em",
    prior: str | Distribution | None = None,
    starts: int = 0,
    stream: Stream = None,
    frequency: Any = None,
    where: str = "",
    na: str | Sequence[str] | None = None,
    seed: int = 0,
    threads: int = 0,
) -> Mixture:
    """Fits a mixture of any exponential family.

    `data` is an array with a row for each point; or a table or a file, by default with all its
    columns. If the family's points are single numbers, several columns are independent within a
    component. "auto" takes the lowest BIC. With "vb", `components` is the most that may be used,
    and `prior` is each one's conjugate prior. `stream` is as for `fit`.
    """
    size = None if components == "auto" else _count(components, 'components, if not "auto",')
    spec = prior._text(0) if isinstance(prior, Distribution) else prior or ""
    rows = _rows(data, columns, frequency, where, na, seed, threads, stream)
    core = rows().mixture(family_name(family), size, method, spec, _count(starts, "starts"))
    result = Mixture(core, core.forms())
    result._rows = rows
    result._warn()
    return result


def factor(
    data: Any,
    *columns: str | Sequence[str],
    components: int,
    noise: Literal["diagonal", "isotropic"] = "diagonal",
    frequency: Any = None,
    where: str = "",
    na: str | Sequence[str] | None = None,
    seed: int = 0,
    threads: int = 0,
) -> FactorModel:
    """Factor analysis; or with isotropic noise, probabilistic PCA. `data` is as for `mixture`."""
    rows = _rows(data, columns, frequency, where, na, seed, threads)
    core = rows().factor(_count(components, "components"), noise)
    result = FactorModel(core, core.forms())
    result._warn()
    return result


def boltzmann(
    data: Any,
    *columns: str | Sequence[str],
    hidden: int = 0,
    method: Literal["exact", "pseudo"] | None = None,
    lambda_: float = 0,
    epochs: int = 0,
    frequency: Any = None,
    where: str = "",
    na: str | Sequence[str] | None = None,
    seed: int = 0,
    threads: int = 0,
) -> Boltzmann:
    """A pairwise model of binary columns; or with `hidden` units, a restricted Boltzmann machine.

    `lambda_` is a ridge on the couplings. `data` is as for `mixture`.
    """
    core = _rows(data, columns, frequency, where, na, seed, threads)().boltzmann(
        _count(hidden, "hidden"), method or "", lambda_, _count(epochs, "epochs")
    )
    result = Boltzmann(core, core.forms())
    result._warn()
    return result

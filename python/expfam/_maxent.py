"""Maximum entropy, and weights that meet targets."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core
from ._arrays import as_doubles
from ._data import open_data
from ._plots import Plotted
from ._results import Described, Table, number, with_warnings


class Maxent(Described):
    """p(x) = base(x) exp(natural . f(x) - log_partition). An interval has no `probabilities`."""

    def __init__(
        self, description: str, probabilities: NDArray[np.float64], support: list[float]
    ) -> None:
        super().__init__(description, "")
        found = super().to_dict()
        self._support = support
        self.probabilities = probabilities if support else None
        self.natural = np.array([number(value) for value in found["natural"]])
        self.log_partition = number(found["log_partition"])
        self.entropy = number(found["entropy"])

    def to_dict(self) -> dict[str, Any]:
        """What the command prints with --json."""
        if self.probabilities is None:
            return super().to_dict()
        lists = {"support": list(self._support), "probabilities": self.probabilities.tolist()}
        return lists | super().to_dict()

    def _draft(self) -> str:
        return with_warnings(_core.maxent_text(json.dumps(self.to_dict())), self.warnings)


def maxent(
    support: ArrayLike | None = None,
    moments: Mapping[str, float] | Sequence[str] | str = (),
    *,
    interval: tuple[float, float] | None = None,
    base: ArrayLike | str | None = None,
    threads: int = 0,
) -> Maxent:
    """The distribution of most entropy with these moments: {"x": 4.5}, or ["x=4.5"]."""
    if isinstance(moments, Mapping):
        moments = [f"{expression}={float(mean)!r}" for expression, mean in moments.items()]
    listed = [moments] if isinstance(moments, str) else list(moments)
    points = [] if support is None else as_doubles(support, "support").ravel().tolist()
    masses = (
        [] if base is None or isinstance(base, str) else as_doubles(base, "base").ravel().tolist()
    )
    ends = None if interval is None else (float(interval[0]), float(interval[1]))
    expression = base if isinstance(base, str) else ""
    result = Maxent(*_core.maxent(points, ends, listed, masses, expression, threads), points)
    result._warn()
    return result


class Calibration(Described, Plotted):
    """`weights` are in the rows' order, with NaN for a row that has a missing value."""

    def __init__(self, description: str, text: str, weights: NDArray[np.float64]) -> None:
        super().__init__(description, text)
        found = self.to_dict()
        self.weights = weights
        self.n: int = found["n"]
        self.n_dropped: int = found["n_dropped"]
        self.effective_n: float = found["effective_n"]
        self.design_effect: float = found["design_effect"]
        rows = found["targets"]
        self.targets = Table({key: np.array([row[key] for row in rows]) for key in rows[0]})

    def _report(self, data: Any) -> _core.Report:
        return _core.report_calibration(self._description, self.weights)


def _as_table(targets: Any) -> Any:
    if not isinstance(targets, Mapping) or {"variable", "target"} <= set(targets):
        return targets
    rows = [
        (name, None if level is None else str(level), float(value))
        for name, given in targets.items()
        for level, value in (given.items() if hasattr(given, "items") else [(None, given)])
    ]
    return {key: [row[k] for row in rows] for k, key in enumerate(("variable", "level", "target"))}


def calibrate(
    data: Any,
    targets: Any,
    *,
    weights: str = "",
    bounds: tuple[float, float] | None = None,
    na: str | Sequence[str] | None = None,
    threads: int = 0,
) -> Calibration:
    """The weights closest in KL to the column `weights`, or to 1, that meet the targets.

    `targets` is a table or a file with the columns variable, level and target; or a dict such as
    {"sex": {"f": 0.52, "m": 0.48}, "age": 41.5}. `bounds` hold each weight's ratio to its base.
    """
    ends = None if bounds is None else (float(bounds[0]), float(bounds[1]))
    table = open_data(_as_table(targets), None)
    result = Calibration(*_core.calibrate(open_data(data, na), table, weights, ends, threads))
    result._warn()
    return result

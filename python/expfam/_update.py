"""Conjugate updating: posteriors from rows, for one group or for an A/B test."""

import os
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from . import _core
from ._core import InputError
from ._data import is_table, names_in, open_data
from ._distributions import Distribution, dist
from ._plots import Plotted
from ._results import Described, number

Path = str | os.PathLike[str]


class Credible(NamedTuple):
    """An unknown number after the data, with its central interval."""

    mean: float
    sd: float
    median: float
    conf_low: float
    conf_high: float


def _credible(found: dict[str, Any] | None) -> Credible | None:
    return None if found is None else Credible(*(number(found[key]) for key in Credible._fields))


class Group:
    """One group's posterior. That of a canonical prior is the dict of its count and centre."""

    def __init__(self, found: dict[str, Any]) -> None:
        named = found["posterior"]["family"] != "canonical"
        self.n: int = found["n"]
        self.log_evidence = number(found["log_evidence"])
        self.posterior: Any = (
            dist(found["posterior"]) if named else found["posterior"]["parameters"]
        )
        self.predictive = None if found["predictive"] is None else dist(found["predictive"])
        self.intervals = {one["parameter"]: _credible(one) for one in found["intervals"]}
        self.prob_best = number(found.get("prob_best"))
        self.expected_loss = number(found.get("expected_loss"))
        self.difference = _credible(found.get("difference"))
        self.lift = _credible(found.get("lift"))
        self.prob_better = number(found.get("prob_better"))

    def __repr__(self) -> str:
        return f"Group(n={self.n}, posterior={self.posterior}, prob_best={self.prob_best:.4g})"


class Update(Described, Plotted):
    """With `by`, `groups` has a `Group` for each name; without, this has a `Group`'s attributes.

    It can be the prior of a later update, and so can the file that `save` writes.
    """

    def __init__(self, description: str, text: str, knowledge: _core.Knowledge) -> None:
        super().__init__(description, text)
        self._knowledge = knowledge
        found = self.to_dict()
        self.n: int = found["n"]
        self.n_dropped: int = found["n_dropped"]
        self.log_evidence = number(found["log_evidence"])
        self.groups = {one["group"]: Group(one) for one in found.get("groups", [])}
        if not self.groups:
            whole = Group(found)
            self.posterior = whole.posterior
            self.predictive = whole.predictive
            self.intervals = whole.intervals

    def save(self, path: Path) -> None:
        """Writes the state atomically, for a later `update` or `merge`."""
        self._knowledge.save(path)

    def _report(self, data: Any) -> _core.Report:
        return _core.report_update(self._description, self._knowledge)

    def __reduce__(self) -> tuple[Any, ...]:
        return _restore, (self._description, self._text, self._knowledge.to_bytes())


def _restore(description: str, text: str, saved: str) -> Update:
    return Update(description, text, _core.Knowledge.from_bytes(saved))


def _knowledge(state: Update | Path) -> _core.Knowledge:
    return state._knowledge if isinstance(state, Update) else _core.Knowledge.load(state)


def _prior(prior: Distribution | Update | Path) -> str | _core.Knowledge:
    if isinstance(prior, Distribution):
        return prior._text(0)
    if isinstance(prior, str) and "(" in prior and not os.path.exists(prior):
        return prior
    return _knowledge(prior)


def update(
    data: Any,
    *columns: str | Sequence[str],
    likelihood: str | type[Distribution] = "",
    prior: Distribution | Update | Path,
    by: Any = None,
    frequency: Any = None,
    trials: Any = None,
    exposure: Any = None,
    levels: Sequence[str] = (),
    where: str = "",
    level: float = 0.95,
    best: str = "largest",
    control: object = None,
    na: str | Sequence[str] | None = None,
    threads: int = 0,
) -> Update:
    """The posterior after these rows. The options are those of `expfam update`.

    `data` is a table or a file, with the names of `columns`; or an array with a row for each
    observation, and then `by`, `frequency`, `trials` and `exposure` are arrays too.
    """
    names = names_in(columns)
    extra = {"frequency": frequency, "trials": trials, "exposure": exposure, "by": by}
    if not names and not is_table(data):
        wide = np.ndim(data) == 2
        points = {f"x{j + 1}": x for j, x in enumerate(np.transpose(data))} if wide else {}
        points = points or {"x": np.atleast_1d(data) if np.ndim(data) == 0 else data}
        names = list(points)
        data = points | {key: value for key, value in extra.items() if value is not None}
        extra = {key: None if value is None else key for key, value in extra.items()}
    if not all(value is None or isinstance(value, str) for value in extra.values()):
        raise InputError("with a table, by=, frequency=, trials= and exposure= name columns")
    result = Update(
        *_core.update(
            open_data(data, na, None, _core.Access.ONCE),
            names,
            likelihood if isinstance(likelihood, str) else likelihood.__name__,
            _prior(prior),
            extra["frequency"] or "",
            extra["trials"] or "",
            extra["exposure"] or "",
            extra["by"] or "",
            where,
            list(levels),
            _comparison(level, best, control, threads),
        )
    )
    result._warn()
    return result


def _comparison(level: float, best: str, control: object, threads: int) -> _core.Comparison:
    if isinstance(control, float) and control.is_integer():
        control = int(control)
    name = str(control).lower() if isinstance(control, bool) else str(control)
    return _core.Comparison(level, best, None if control is None else name, threads)


def merge(
    *states: Update | Path | Iterable[Update | Path],
    level: float = 0.95,
    best: str = "largest",
    control: object = None,
    threads: int = 0,
) -> Update:
    """What one update over the rows of all these results, or saved states, would give."""
    single = (Update, str, os.PathLike)
    flat: list[Any] = [one for s in states for one in ([s] if isinstance(s, single) else s)]
    comparison = _comparison(level, best, control, threads)
    result = Update(*_core.merge([_knowledge(state) for state in flat], comparison))
    result._warn()
    return result

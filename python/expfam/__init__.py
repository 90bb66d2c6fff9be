"""Exponential-family statistics: right answers, or the reason why there is none."""

from ._core import InputError, NoAnswerError, __version__
from ._glm import Fit, fit, fit_arrays, load
from ._results import ExpfamWarning, Table

__all__ = [
    "ExpfamWarning",
    "Fit",
    "InputError",
    "NoAnswerError",
    "Table",
    "__version__",
    "fit",
    "fit_arrays",
    "load",
]

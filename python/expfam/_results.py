"""What results of every kind share: tables and warnings."""

import json
import math
import warnings
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from numpy.typing import NDArray

from . import _core


class ExpfamWarning(UserWarning):
    """Something that the reader of an answer should know. `code` names its kind."""

    def __init__(self, message: str, code: str = "") -> None:
        super().__init__(message, code)
        self.message = message
        self.code = code

    def __str__(self) -> str:
        return self.message


def issue(found: Sequence[_core.Warning]) -> None:
    """Raises the core's warnings, as from the caller of the public function that calls this."""
    for warning in found:
        warnings.warn(ExpfamWarning(warning.message, warning.code), stacklevel=3)


def number(described: float | str | None) -> float:
    """A number of a JSON description, where "inf" is infinite and None is undefined."""
    return math.nan if described is None else float(described)


class Shown:
    """A result that shows as text, or as tables in a notebook."""

    __slots__ = ()

    def _draft(self) -> str:
        raise NotImplementedError

    def __repr__(self) -> str:
        return _core.lay_out(self._draft()).rstrip("\n")

    def _repr_html_(self) -> str:
        return _core.draft_to_html(self._draft())


def with_warnings(draft: str, found: Sequence[ExpfamWarning]) -> str:
    return draft + "".join(f"Warning: {warning.message}\n" for warning in found)


class Described(Shown):
    """A result that the core has described as JSON and as a draft of its text."""

    def __init__(self, description: str, text: str) -> None:
        self._description = description
        self._text = text
        found = json.loads(description)["warnings"]
        self.warnings = [ExpfamWarning(one["message"], one["code"]) for one in found]

    def to_dict(self) -> dict[str, Any]:
        """What the command prints with --json."""
        return dict(json.loads(self._description))

    def _warn(self) -> None:
        for warning in self.warnings:
            warnings.warn(warning, stacklevel=3)

    def _draft(self) -> str:
        return with_warnings(self._text, self.warnings)


class Table(Shown):
    """Named columns of equal length, as NumPy arrays.

    `table["estimate"]` and `table.estimate` give a column; `table[0]` and iteration give rows, as
    dicts. pandas, Polars, PyArrow and DuckDB can read it through its Arrow stream.
    """

    def __init__(self, columns: Mapping[str, NDArray[Any]]) -> None:
        self._columns = dict(columns)

    @property
    def columns(self) -> list[str]:
        """Their names."""
        return list(self._columns)

    def __len__(self) -> int:
        return len(next(iter(self._columns.values())))

    def __getitem__(self, key: str | int) -> Any:
        if isinstance(key, str):
            return self._columns[key]
        return {name: column.item(key) for name, column in self._columns.items()}

    def __getattr__(self, name: str) -> NDArray[Any]:
        if name.startswith("_") or name not in self._columns:
            raise AttributeError(name)
        return self._columns[name]

    def __iter__(self) -> Iterator[dict[str, Any]]:
        return (self[row] for row in range(len(self)))

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        import pyarrow as pa

        return pa.table(self._columns).__arrow_c_stream__(requested_schema)

    def to_pandas(self) -> Any:
        """A pandas data frame."""
        import pandas

        return pandas.DataFrame(self._columns)

    def to_polars(self) -> Any:
        """A Polars data frame."""
        import polars

        return polars.DataFrame(self)

    def _draft(self) -> str:
        shown = 30
        cells = [
            [
                name,
                *(f"{x:.6g}" if isinstance(x, float) else str(x) for x in column[:shown].tolist()),
            ]
            for name, column in self._columns.items()
        ]
        rest = f"... {len(self)} rows\n" if len(self) > shown else ""
        return _core.tabulate([list(row) for row in zip(*cells, strict=True)]) + rest

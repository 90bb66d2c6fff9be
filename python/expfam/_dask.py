"""A Dask data frame as rows on other machines. Dask does all scheduling, transport and recovery."""

from collections.abc import Sequence
from typing import Any

import dask
import numpy as np
from dask.delayed import delayed

from . import _core
from ._core import InputError
from ._data import Store, store_of

FAN_IN = 8


class Partition:
    """One partition's columns, and the core's encoding of them, which is made where it is used."""

    def __init__(self, frame: Any, names: list[str], index: int, count: int) -> None:
        self._arguments = frame, names, index, count
        own = store_of(frame)
        places = {name: k for k, name in enumerate(own.names)}

        def select(chosen: list[int]) -> Any:
            if missing := [names[k] for k in chosen if names[k] not in places]:
                raise InputError(f"it lacks the column {missing[0]!r}")
            return own.select([places[names[k]] for k in chosen])

        self.worker = _core.Worker(Store(names, select), index, count)

    def __reduce__(self) -> tuple[Any, ...]:
        return Partition, self._arguments

    def __sizeof__(self) -> int:
        """So that Dask moves the question to the rows, and never the rows to the question."""
        return int(np.sum(self._arguments[0].memory_usage()))


def _answer(partition: Partition, question: bytes) -> bytes:
    return partition.worker.answer(question)


def _merge(question: bytes, *answers: bytes) -> bytes:
    return _core.merge_answers(question, list(answers))


class Cluster:
    def __init__(self, frame: Any) -> None:
        self._frame = frame
        self.names = [str(name) for name in frame.columns]
        self._held: set[int] | None = None
        self._partitions: Sequence[Any] = ()

    def _hold(self, wanted: set[int]) -> None:
        chosen = self._frame[[self._frame.columns[k] for k in sorted(wanted) or [0]]]
        kinds = chosen.dtypes.items()
        if unknown := [
            name for name, kind in kinds if kind == "category" and not chosen[name].cat.known
        ]:
            chosen = chosen.categorize(columns=unknown, index=False)  # for pandas' order of levels
        pieces = chosen.to_delayed()
        make = delayed(Partition, pure=False)
        names = delayed(self.names, traverse=False)
        self._partitions = dask.persist(
            *(make(one, names, k, len(pieces)) for k, one in enumerate(pieces))
        )
        self._held = wanted

    def put(self, question: bytes, columns: list[int]) -> bytes:
        """Each partition's answer, merged in a tree of a fixed shape."""
        if self._held is None or not self._held >= set(columns):
            self._hold(set(columns))
        asked = delayed(question, traverse=False, pure=False)
        level = [delayed(_answer)(one, asked) for one in self._partitions]
        while True:
            level = [
                delayed(_merge)(asked, *level[k : k + FAN_IN]) for k in range(0, len(level), FAN_IN)
            ]
            if len(level) == 1:
                return bytes(level[0].compute())


def open_frame(frame: Any, sample_rows: int) -> _core.Data:
    cluster = Cluster(frame)
    return _core.open_cluster(cluster.names, cluster.put, sample_rows)

"""Tables and files as the core takes them: names, and an Arrow stream of any chosen columns.

PyArrow is imported on first use, since it takes longer to load than most fits take to run.
"""

import os
from collections.abc import Callable, Mapping, Sequence, Set
from typing import Any, NamedTuple

import numpy as np

from . import _core
from ._core import InputError

Stream = bool | int | None


class Store(NamedTuple):
    names: list[str]
    select: Callable[[list[int]], Any]
    stream: Callable[[list[int]], Any] | None = None


class _Reader:
    """A function that reads bytes, as the file that PyArrow wants."""

    closed = False

    def __init__(self, read: Callable[[int], bytes]) -> None:
        self.read = read

    def close(self) -> None:
        self.closed = True


class Opener:
    """Opens the kinds of file that the core cannot."""

    def decompress(self, read: Callable[[int], bytes], codec: str) -> Any:
        import pyarrow as pa

        return pa.CompressedInputStream(pa.PythonFile(_Reader(read), "r"), codec).read

    def to_parquet(self, columns: dict[str, Any]) -> bytes:
        import pyarrow as pa
        import pyarrow.parquet

        sink = pa.BufferOutputStream()
        pyarrow.parquet.write_table(pa.table(columns), sink)
        return bytes(sink.getvalue())

    def open(self, data: Any, kind: str) -> Store:
        import pyarrow as pa

        def source() -> Any:
            return (
                pa.OSFile(os.fspath(data))
                if isinstance(data, os.PathLike)
                else pa.BufferReader(data)
            )

        return _parquet_store(source) if kind == "parquet" else _ipc_store(source, kind)


def _checked_stream(schema: Any, batches: Any) -> Any:
    import pyarrow as pa

    return pa.RecordBatchReader.from_batches(schema, map(_valid, batches))


def _parquet_store(source: Callable[[], Any]) -> Store:
    """Text stays in its dictionaries, and no more of the file is read than a batch needs."""
    import pyarrow as pa
    from pyarrow.parquet import ParquetFile

    leaves = ParquetFile(source()).schema
    texts = [k for k, leaf in enumerate(leaves) if leaf.logical_type.type == "STRING"]
    file = ParquetFile(source(), read_dictionary=texts, buffer_size=1 << 16, pre_buffer=False)
    schema = file.schema_arrow

    def stream(chosen: list[int]) -> Any:
        batches = file.iter_batches(
            _core.rows_in_batch(len(chosen)), columns=[schema.names[k] for k in chosen]
        )
        return _checked_stream(pa.schema([schema.field(k) for k in chosen]), batches)

    return Store(
        schema.names, lambda chosen: _valid(file.read([schema.names[k] for k in chosen])), stream
    )


def _ipc_store(source: Callable[[], Any], kind: str) -> Store:
    import pyarrow as pa

    open_ipc = pa.ipc.open_file if kind == "ipc-file" else pa.ipc.open_stream

    def select(chosen: list[int]) -> Any:
        reader = open_ipc(source(), options=pa.ipc.IpcReadOptions(included_fields=chosen))
        whole = kind == "ipc-file"
        return _checked_stream(
            reader.schema,
            map(reader.get_batch, range(reader.num_record_batches)) if whole else reader,
        )

    return Store(open_ipc(source()).schema.names, select)


def _valid(table: Any) -> Any:
    table.validate(full=True)  # a damaged file must not lead the core outside its buffers
    return table


def _in_order(column: Any) -> Any:
    """A data frame's categorical type gives an order, whether or not it is called ordered."""
    import pyarrow as pa

    if not pa.types.is_dictionary(column.type):
        return column
    return column.cast(pa.dictionary(column.type.index_type, column.type.value_type, ordered=True))


def _arrow_column(values: Any) -> Any:
    import pyarrow as pa

    dtype = getattr(values, "dtype", None)
    if isinstance(dtype, np.dtype) and dtype.kind in "biuf":
        array = np.asanyarray(getattr(values, "values", values))
        exact = dtype.isnative and dtype.char not in "eg"
        return pa.array(array if exact else array.astype(float))
    if isinstance(values, Mapping | Set | str | bytes):
        raise TypeError(f"it is a {type(values).__name__}, not a list")
    if str(getattr(dtype, "name", "")).startswith("period"):
        return pa.array(getattr(values, "array", values).to_timestamp())
    if hasattr(values, "sparse"):
        return _arrow_column(values.sparse.to_dense())
    if getattr(dtype, "name", None) == "category":
        categorical = getattr(values, "array", values)
        levels = categorical.categories
        if levels.dtype.kind == "O":
            levels = levels.astype(str)  # intervals, periods and mixtures too
        # The core reads the code -1 as missing, so the codes need no mask and no copy.
        codes = pa.array(categorical.codes)
        return pa.DictionaryArray.from_arrays(codes, pa.array(levels), ordered=True, safe=False)
    if isinstance(values, pa.Array | pa.ChunkedArray):
        return values
    if hasattr(values, "to_arrow"):
        return values.to_arrow()
    array = pa.array(values, from_pandas=True)
    # Text that had to be copied shrinks at once, before the next column is copied.
    return array.dictionary_encode() if pa.types.is_string(array.type) else array


def _column_store(names: Sequence[Any], column_at: Callable[[int], Any]) -> Store:
    labels = [str(name) for name in names]

    def select(chosen: list[int]) -> Any:
        import pyarrow as pa

        columns = []
        for k in chosen:
            try:
                columns.append(_arrow_column(column_at(k)))
            except (pa.ArrowException, TypeError, ValueError, OverflowError) as error:
                problem = f"column {labels[k]!r} is not one column of numbers or of text: {error}"
                raise InputError(problem) from None
            if len(columns[-1]) != len(columns[0]):
                sizes = f"{len(columns[-1])} rows, but {labels[chosen[0]]!r} has {len(columns[0])}"
                raise InputError(f"column {labels[k]!r} has {sizes}")
        return pa.table(columns, names=[labels[k] for k in chosen])

    return Store(labels, select)


def store_of(data: Any) -> Store:
    library = type(data).__module__.partition(".")[0].lstrip("_")
    if isinstance(data, Mapping):
        return _column_store(list(data), list(data.values()).__getitem__)
    if isinstance(data, np.ndarray) and data.dtype.names:
        return store_of({name: data[name] for name in data.dtype.names})
    if hasattr(data, "iloc") and hasattr(data, "columns"):
        # pandas' own stream would convert every column, and add the index as one more.
        names = list(data.columns)
        unique = data.columns.is_unique
        return _column_store(names, lambda k: data[names[k]] if unique else data.iloc[:, k])
    if library == "polars" and hasattr(data, "collect_schema"):
        names = data.collect_schema().names()
        return Store(names, lambda chosen: data.lazy().select_seq(_nth(chosen)).collect())
    if not hasattr(data, "__arrow_c_stream__"):
        kinds = "a data frame, a dict of columns, an object with an Arrow stream, or a file's path"
        raise InputError(f"the data must be {kinds}, not {type(data).__name__}")

    import pyarrow as pa

    try:
        table = pa.table(data)
    except pa.ArrowException as error:
        raise InputError(f"cannot read a {type(data).__name__} as a table: {error}") from None
    if library == "duckdb":
        table = pa.table([_in_order(column) for column in table.columns], names=table.column_names)
    return Store(table.column_names, table.select)


def _nth(indices: list[int]) -> Any:
    import polars

    return polars.nth(indices)


def is_table(data: Any) -> bool:
    """As against an array."""
    if isinstance(data, np.ndarray):
        return data.dtype.names is not None
    return isinstance(data, Mapping | str | os.PathLike) or any(
        hasattr(data, name) for name in ("columns", "schema")
    )


def names_in(columns: Sequence[str | Sequence[str]]) -> list[str]:
    return [one for given in columns for one in ([given] if isinstance(given, str) else given)]


def is_numeric(data: Any) -> bool:
    """Of an array, as against one of text or booleans."""
    dtype = data.dtype if isinstance(data, np.ndarray) else None
    if dtype is None and str(getattr(data, "dtype", "")) == "category":
        return False
    try:
        array = data if dtype is not None else np.asarray(data)
    except ValueError:  # pairs of a mean and a matrix
        return True
    return bool(array.dtype.kind in "iuf" or (array.ndim != 1 and array.dtype.kind not in "USO"))


def as_table(array: Any, names: Sequence[str] = ()) -> dict[str, Any]:
    """The columns of an array of text, with the names that one of numbers would get."""
    columns = [array] if np.ndim(array) < 2 else list(np.asarray(array).T)
    own = ["x"] if len(columns) == 1 else [f"x{j + 1}" for j in range(len(columns))]
    if names and len(names) != len(columns):
        raise InputError(f"the model is of {len(names)} columns, but the array has {len(columns)}")
    return dict(zip(names or own, columns, strict=True))


def is_remote(data: Any) -> bool:
    return hasattr(data, "to_delayed") and hasattr(data, "columns")


def open_data(
    data: Any,
    na: str | Sequence[str] | None,
    stream: Stream = False,
    access: _core.Access = _core.Access.AUTOMATIC,
) -> _core.Data:
    """`access` is that to a file for which `stream` is None."""
    if stream is not None and (not isinstance(stream, int) or stream < 0):
        raise InputError(f"stream= is True, False, or the rows of a batch; not {stream!r}")
    rows = _core.USUAL_BATCH_ROWS if stream is True else stream or 0
    if isinstance(data, str | os.PathLike):
        words = [word.strip() for word in na.split(",")] if isinstance(na, str) else na
        if stream is not None:
            access = _core.Access.PASSES if stream else _core.Access.WHOLE
        return _core.open_file(
            data, None if words is None else [str(w) for w in words], Opener(), access, rows
        )
    if na is not None:
        raise InputError("na= is for text files; a table marks its own missing values")
    if is_remote(data):
        from ._dask import open_frame

        return open_frame(data, rows)
    return _core.open_store(store_of(data), rows)


def reopener(data: Any, na: str | Sequence[str] | None, stream: Stream) -> Callable[[], _core.Data]:
    """For a result that may look at its rows again. It holds a table, but no file or worker."""
    if isinstance(data, str | os.PathLike) or is_remote(data):
        return lambda: open_data(data, na, stream)
    opened = open_data(data, na, stream)
    return lambda: opened

"""Parquet files, Arrow files and data frames as streams of record batches, read by pyarrow."""

import os
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from ._ffi import Path, raise_later

try:
    import pyarrow as pa
    import pyarrow.parquet as pq
except ImportError as error:
    raise ImportError(
        f"Parquet and data frames take pyarrow: pip install pyarrow ({error})"
    ) from None

__all__ = ["export", "export_file", "pa", "read_file", "read_frame"]

_BATCH_BYTES = 4 << 20
_BATCH_ROWS = 1 << 16
_READ_BYTES = 1 << 18

Schema = Any
Batches = Iterator[Any]


def read_file(path: Path, columns: list[str] | None = None) -> tuple[Schema, Batches]:
    """A file's whole schema, and batches that have at least the given columns."""
    file = pa.OSFile(os.fspath(path))
    magic = file.read(4)
    file.seek(0)
    if magic == b"PAR1":
        parquet = pq.ParquetFile(file, buffer_size=_READ_BYTES, pre_buffer=False)
        batches = parquet.iter_batches(
            _batch_rows(parquet.metadata), columns=columns, use_threads=False
        )
        return parquet.schema_arrow, _read_ahead(batches)
    if magic == b"ARRO":
        reader = pa.ipc.open_file(file)
        return reader.schema, _validated(map(reader.get_batch, range(reader.num_record_batches)))
    reader = pa.ipc.open_stream(file)
    return reader.schema, _validated(reader)


def read_frame(frame: Any) -> tuple[Schema, Batches]:
    reader = pa.RecordBatchReader.from_stream(frame)
    return reader.schema, iter(reader)


def _batch_rows(metadata: Any) -> int:
    """Going by the count of values, since an encoding may take far less than 8 bytes for each."""
    widest = 1
    for group in map(metadata.row_group, range(metadata.num_row_groups)):
        values = sum(group.column(c).num_values for c in range(group.num_columns))
        widest = max(widest, max(8 * values, group.total_byte_size) // max(group.num_rows, 1))
    return max(1, min(_BATCH_ROWS, _BATCH_BYTES // widest))


def _read_ahead(batches: Batches) -> Batches:
    """Decode each batch while the library stores the one before."""
    with ThreadPoolExecutor(1) as thread:
        coming = thread.submit(next, batches, None)
        while (batch := coming.result()) is not None:
            coming = thread.submit(next, batches, None)
            yield batch


def _validated(batches: Iterable[Any]) -> Batches:
    """Arrow's files hold the buffers as they are, and the library trusts their offsets."""
    for batch in batches:
        batch.validate(full=True)
        yield batch


def _index_first(schema: Schema, batches: Batches) -> tuple[Schema, Batches]:
    """pandas puts its index last here, but first in CSV, where the rules for ids expect it."""
    index = (schema.pandas_metadata or {}).get("index_columns", [])
    order = sorted(range(len(schema)), key=lambda c: schema.field(c).name not in index)
    return pa.schema([schema.field(c) for c in order]), (each.select(order) for each in batches)


def export(schema: Schema, batches: Batches, address: int) -> None:
    """Fill the ArrowArrayStream at an address."""
    schema, ordered = _index_first(schema, batches)

    def guarded() -> Batches:
        try:
            yield from ordered
        except (KeyboardInterrupt, SystemExit, ValueError) as error:
            # Arrow's own errors go through the library, which adds the file's name.
            if not isinstance(error, pa.ArrowException):
                raise_later(error)
            raise

    pa.RecordBatchReader.from_batches(schema, guarded())._export_to_c(address)


def export_file(path: Path, address: int) -> str | None:
    """The same for a file. Returns the cause of a failure, or None."""
    try:
        export(*read_file(path), address)
    except (pa.ArrowException, OSError) as error:
        return str(error)
    return None

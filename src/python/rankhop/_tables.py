"""The tables of a relational database, as a graph with a node for each row."""

import glob
import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from ._ffi import Path
from ._partition import is_frame, run_job


@dataclass(frozen=True)
class Table:
    """A source of rows, and what its columns are for.

    source is a Parquet or Arrow file, a folder or pattern of shards, or a data frame. key is the
    column that names the rows; without one, their keys are their numbers. time is the column that
    becomes the attribute "time". foreign maps each column of foreign keys to its table.
    """

    source: Any
    key: str | None = None
    time: str | None = None
    foreign: Mapping[str, str] = field(default_factory=dict)


def partition_tables(
    tables: Mapping[str, Table],
    out: Path,
    parts: int,
    *,
    dangling: Literal["error", "drop"] = "error",
    **options: Any,
) -> None:
    """Write tables as a graph, as partition() does. Each is a node type, with its rows in order.

    A foreign key gives the edge type table__column__other, and other__rev_column__table. One that
    is null or unknown is an error, or no edge with dangling="drop". The other columns are
    attributes. The options are those of partition().
    """
    streams, settings = {}, []
    for name, table in tables.items():
        if not isinstance(table, Table):
            raise TypeError(f"{name} must be a rankhop.Table, not {type(table)}")
        for column, other in table.foreign.items():
            if other not in tables or tables[other].key is None:
                raise ValueError(
                    f"{name}.{column} refers to {other!r}, which is no table with a key"
                )
        rows = _Rows(name, table)
        streams[name] = rows.select(rows.attributes())
        settings += [("nodes", f"{name}={name}"), ("id", f"{name}=1")]
        for column, other in table.foreign.items():
            for edge_type, label, ends in (
                (f"{name}__{column}__{other}", f"{name}.{column}", (1, 2)),
                (f"{other}__rev_{column}__{name}", f"{name}.{column} reversed", (2, 1)),
            ):
                streams[label] = rows.select({column: "foreign key"})
                values = zip(("edges", "source", "target"), (label, *ends), strict=True)
                settings += [(option, f"{edge_type}={value}") for option, value in values]
    run_job(None, out, {"parts": parts, "dangling": dangling, **options}, None, streams, settings)


class _Rows:
    """A table that can be read many times: once for its nodes, and once for each edge type."""

    def __init__(self, name: str, table: Table) -> None:
        from ._arrow import pa

        self.name, self.table = name, table
        self.frame = pa.table(table.source) if is_frame(table.source) else None
        self.shards = [name] if self.frame is not None else _list_shards(name, table.source)
        self.schema = self._read(self.shards[0], None)[0]
        for shard in self.shards[1:]:
            self._match(shard, self._read(shard, None)[0])
        for column in (table.key, table.time, *table.foreign):
            if column is not None and column not in self.schema.names:
                raise ValueError(f"{name} has no column {column!r}; it has {self.schema.names}")
        if table.time is not None:
            kind = self.schema.field(table.time).type
            if not (
                pa.types.is_temporal(kind)
                or pa.types.is_integer(kind)
                or pa.types.is_floating(kind)
            ):
                raise ValueError(f"{name}.{table.time} holds {kind}; convert it to timestamps")

    def _read(self, shard: str, columns: list[str] | None) -> tuple[Any, Iterator[Any]]:
        from ._arrow import pa, read_file, read_frame

        try:
            return read_file(shard, columns) if self.frame is None else read_frame(self.frame)
        except pa.ArrowException as error:
            raise ValueError(f"cannot read {shard} as Parquet or Arrow: {error}") from None

    def _match(self, shard: str, schema: Any) -> None:
        """A shard in which a column is all null may give it no type."""
        first, own = ({each.name: str(each.type) for each in s} for s in (self.schema, schema))
        for column in {**first, **own}:
            types = own.get(column, "absent"), first.get(column, "absent")
            if types[0] != types[1] and ("null" not in types or "absent" in types):
                raise ValueError(
                    f"{shard}: the column {column!r} is {types[0]}, but {types[1]} in "
                    f"{self.shards[0]}; write all shards with one schema"
                )
            if types[1] == "null":
                self.schema = self.schema.set(self.schema.names.index(column), schema.field(column))

    def attributes(self) -> dict[str, str]:
        """The columns that are attributes, and the name of each."""
        table = self.table
        names = {
            column: "time" if column == table.time else column
            for column in self.schema.names
            if column == table.time
            or not (
                column == table.key
                or column in table.foreign
                or column.startswith("__index_level_")
            )
        }
        if list(names.values()).count("time") > 1:
            raise ValueError(f"{self.name}.{table.time} becomes 'time', so rename that column")
        return names

    def select(self, columns: dict[str, str]) -> tuple[Any, Iterator[Any]]:
        """A stream of the key, and then of some columns under new names."""
        from ._arrow import pa

        key = self.table.key
        read = [key, *columns] if key is not None else list(columns)
        types = [self.schema.field(column).type for column in read]
        # The key is no attribute, so its name here must not be taken for one.
        names = ["primary key", *columns.values()]
        schema = pa.schema(
            zip(names, types if key is not None else [pa.int64(), *types], strict=True)
        )

        def batches() -> Iterator[Any]:
            done = 0
            for shard in self.shards:
                for batch in self._read(shard, list(dict.fromkeys(read)))[1]:
                    arrays = [batch.column(column) for column in read]
                    if key is None:
                        arrays.insert(0, np.arange(done, done + len(batch)))
                    done += len(batch)
                    yield pa.record_batch(arrays, schema=schema)

        return schema, batches()


def _list_shards(name: str, source: Any) -> list[str]:
    """In the order of their names, with numbers by value, as `rankhop partition` takes them."""
    if not isinstance(source, str | os.PathLike):
        raise TypeError(f"the source of {name} must be a path or a data frame, not {type(source)}")
    path = os.fspath(source)
    if os.path.isdir(path):
        paths = glob.glob(os.path.join(glob.escape(path), "[!_]*"))
    else:
        paths = [path] if os.path.exists(path) else glob.glob(path)
    if not paths:
        raise FileNotFoundError(f"the source of {name}, {path}, names no file")
    return sorted(paths, key=lambda each: re.sub(r"\d+", lambda number: number[0].zfill(20), each))

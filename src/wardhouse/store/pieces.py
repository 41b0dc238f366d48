"""Storing a table that changes little from night to night.

`<table>.parquet` has the rows that are new, each with a key. `<table>.kept.parquet` has the keys of
all the other rows, which earlier runs stored. Keys mostly run in order, so Parquet packs a hundred
thousand of them into a kilobyte. A key names its run, so reading never goes through the nights between.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple
from uuid import uuid4

import duckdb

from wardhouse.sql import ROW_GROUP, identifier, literal, read_parquet
from wardhouse.store.contracts import Contract
from wardhouse.store.history import StudyHistory

KEY = '":key"'  # the number of the run that stored the row, times ROWS, plus the row's own
ROWS = 2**32
NEW = '":new"'
# A row in which only these have moved is not new. The kept file has how far they moved.
MOVING = ("source_row", "days", "rank")
# Beyond so many files a table is stored whole again, so that reading stays quick and `prune` can let go.
MAX_PIECES = 100
PARQUET = "format parquet, compression zstd, compression_level 1, write_bloom_filter false"
WHOLE = f"{PARQUET}, parquet_version v2"
PACKED = f"{WHOLE}, row_group_size {ROW_GROUP}"
# By its checksum, each kept file's columns and the runs that it names. Several nodes of a build ask.
_KEPT: dict[str, tuple[list[str], list[tuple[int]]]] = {}


class Change(NamedTuple):
    """Queries for the rows that one run's table has lost and gained since another's."""

    gone: str | None
    added: str


@dataclass(frozen=True)
class Pieces:
    """One run's table."""

    run_id: str
    new: Path
    kept: Path | None
    earlier: dict[str, Path]  # the files that hold its kept rows, by their run's id
    moved: list[str]  # the kept file's columns
    stamped: list[str]

    @classmethod
    def of(
        cls, cursor: duckdb.DuckDBPyConnection, history: StudyHistory, run_id: str, table: str
    ) -> "Pieces | None":
        if not (new := history.file(run_id, table)):
            return None
        if not (kept := history.file(run_id, f"{table}.kept")):
            return cls(run_id, new, None, {}, [], [])
        if (checksum := history.checksums(run_id)[kept.name]) not in _KEPT:
            keys = cursor.sql(f"from {read_parquet([kept])}")
            _KEPT[checksum] = (
                keys.columns,
                sorted(keys.select(f"{KEY} // {ROWS}").distinct().fetchall()),
            )
        (columns, numbers), earlier = _KEPT[checksum], {}
        for (number,) in numbers:
            source = history.numbered(number)
            if not (file := history.file(source, table)):
                raise history.damage(history.folder_of(source) / new.name)
            earlier[source] = file
        moved = _moving(columns)
        return cls(run_id, new, kept, earlier, moved, [c for c in columns[1:] if c not in moved])

    @property
    def rows(self) -> str:
        if not self.earlier:
            return self._new_rows
        assert self.kept
        kept = _placed([*self.earlier.values()], _read([self.kept]), self.moved, self.stamped)
        return f"{kept} union all {self._new_rows}"

    @property
    def _new_rows(self) -> str:
        return f"select * exclude ({KEY}) from {_read([self.new])}"

    def change_from(self, cursor: duckdb.DuckDBPyConnection, before: "Pieces") -> Change | None:
        """None unless it keeps most rows of `before`, as they were but for their `run_id`, and no others."""
        if not (self.kept and self.earlier) or {*self.stamped} - {"run_id"}:
            return None
        if self.earlier.keys() - {*before.earlier, before.run_id}:
            return None
        moved, gone = [*map(identifier, self.moved)], f"gone_{uuid4().hex}"
        place = ", ".join([KEY, *moved])
        unmoved = ", ".join([KEY, *(f"{name} - {name} as {name}" for name in moved)])
        places = [f"select {unmoved}, 1 as n from {_read([before.new])}"]
        for file, sign in ((before.kept, 1), (self.kept, -1)):
            places += [f"select {place}, {sign} from {_read([file])}"] if file else []
        [(n_gone, n_strange, n_kept)] = cursor.execute(
            f"""create temp table {gone} as
            select {place}, sum(n) as n_gone from ({" union all ".join(places)}) group by all having n_gone <> 0;
            select count(*), count(*) filter (n_gone < 0), (select count(*) from {_read([self.kept])}) from {gone}"""
        ).fetchall()
        if n_strange or n_gone > n_kept:
            return None
        files = [*before.earlier.values(), before.new]
        return Change(_placed(files, gone, self.moved, []) if n_gone else None, self._new_rows)

    @property
    def as_stored(self) -> str:
        """Its rows with their keys, before anything moved."""
        if not self.earlier:
            return f"select * from {_read([self.new])}"
        assert self.kept
        return f"""select * from {_read([*self.earlier.values()])} as stored
            semi join {_read([self.kept])} as kept using ({KEY})
            union all select * from {_read([self.new])}"""


def _read(files: list[Path]) -> str:
    return read_parquet(files, by_name=False)


def _placed(files: list[Path], places: str, moved: list[str], stamped: list[str]) -> str:
    """The stored rows whose keys are in `places`, moved and stamped as that table says."""
    values = {name: f"stored.{name} + kept.{name}" for name in map(identifier, moved)}
    values |= {name: f"kept.{name}" for name in map(identifier, stamped)}
    replaced = ", ".join(f"{value} as {name}" for name, value in values.items())
    return f"""select stored.* exclude ({KEY}) {f"replace ({replaced})" if values else ""}
        from {_read(files)} as stored inner join {places} as kept using ({KEY})"""


def _moving(columns: list[str]) -> list[str]:
    """In a table with a column for each predictor, ours start with a colon."""
    prefix = ":" if ":source_row" in columns else ""
    return [prefix + name for name in MOVING if prefix + name in columns]


def write(
    cursor: duckdb.DuckDBPyConnection,
    contract: Contract,
    query: str,
    folder: Path,
    number: int,
    earlier: Pieces | None,
) -> None:
    """Stores a query's rows in the folder of the run with that number, less those that `earlier` has."""
    tonight = cursor.sql(query)
    moving = [identifier(name) for name in _moving(tonight.columns)]
    # A row's place in the extract is at hand for every core, where counting rows takes only one.
    is_by_row = list(contract.grain) == ["source_row"]
    place = f"{ROWS // 2} + {moving[0]}" if is_by_row else "row_number() over ()"
    key, new = f"{number * ROWS} + {place} as {KEY}", folder / f"{contract.name}.parquet"
    if not (earlier and _can_build_on(cursor, earlier, tonight)):
        copy(cursor, f"select *, {key} from ({query})", new, PACKED)
        return

    named = {column.name for column in contract.columns}
    stamps = [identifier(name) for name in ("run_id", *contract.stamps) if name in named]
    cursor.execute(
        f"""set session scalar_subquery_error_on_multiple_rows = false;
        create or replace temp table matched as {_matched(query, tonight.columns, earlier, stamps)}"""
    )
    order = ", ".join(moving) or "all"
    rows = f"from (select unnest({NEW}[1]) from matched where {NEW} is not null) order by {order}"
    copy(cursor, f"select *, {key} from ({rows})", new, PACKED)
    rows = f"select * exclude ({NEW}) from matched where {NEW} is null order by 1"
    copy(cursor, rows, folder / f"{contract.name}.kept.parquet", WHOLE)
    cursor.execute("drop table matched")


def _matched(query: str, columns: list[str], earlier: Pieces, stamps: list[str]) -> str:
    """For each of the query's rows, its row of the kept file or else, in a list, the row itself."""
    now, then = '":tonight"', '":stored"'
    moving = [identifier(name) for name in _moving(columns)]
    contents = [name for name in map(identifier, columns) if name not in (*moving, *stamps)]
    rows = (f"row({', '.join(f'{side}.{name}' for name in contents)})" for side in (now, then))
    moves = {name: f"({now}.{name} - {then}.{name})" for name in moving}
    # In floating point, a difference does not always lead back.
    is_exact = (f"{then}.{c} + {move} is not distinct from {now}.{c}" for c, move in moves.items())
    is_kept = " and ".join([f"{KEY} is not null", *is_exact])
    kept = [KEY, *(f"{move} as {c}" for c, move in moves.items()), *(f"{now}.{c}" for c in stamps)]
    # A single join is a left join that takes any one of the rows that match. A null list takes no room.
    return f"""select {", ".join(kept)}, if({is_kept}, null, [{now}]) as {NEW}
        from ({query}) as {now}
        join by (type single) ({earlier.as_stored}) as {then} on {" is not distinct from ".join(rows)}"""


def _can_build_on(
    cursor: duckdb.DuckDBPyConnection, earlier: Pieces, tonight: duckdb.DuckDBPyRelation
) -> bool:
    stored = cursor.sql(f"select * exclude ({KEY}) from {_read([earlier.new])}")
    has_same_columns = (stored.columns, stored.types) == (tonight.columns, tonight.types)
    return has_same_columns and len(earlier.earlier) + 1 < MAX_PIECES


def copy(cursor: duckdb.DuckDBPyConnection, query: str, file: Path, how: str = PARQUET) -> None:
    cursor.execute(f"copy ({query}) to {literal(str(file))} ({how})")

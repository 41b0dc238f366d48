"""Reading a run's tables in today's form, whichever way they were stored."""

from contextlib import nullcontext, suppress
from dataclasses import dataclass
from typing import Any

import duckdb

from wardhouse.sql import read_parquet, rows_of
from wardhouse.store import contracts, older
from wardhouse.store.contracts import Stored
from wardhouse.store.history import FORMAT, Damage, StudyHistory
from wardhouse.store.pieces import Change, Pieces
from wardhouse.store.runs import Run


@dataclass(frozen=True)
class StoredTables:
    """Each method raises `Damage` if a file that it needs is not as it was written."""

    cursor: duckdb.DuckDBPyConnection
    history: StudyHistory
    is_forgiving: bool = False  # then a damaged table counts as absent

    def query(self, run: Run | None, table: str) -> str | None:
        """SQL for a table that this run stored. None if it has none."""
        with suppress(Damage) if self.is_forgiving else nullcontext():
            return self._query(run, table) if run else None
        return None

    def _query(self, run: Run, table: str) -> str | None:
        if run.format < FORMAT:
            return older.query(self.history, run, table)
        if pieces := self.pieces(run, table):
            return pieces.rows
        file = self.history.file(run.run_id, table)
        return f"from {read_parquet([file])}" if file else None

    def typed(self, run: Run | None, table: str) -> str:
        """The same with each column of today's contract, and with no rows in place of None."""
        queries = [contracts.tables()[table].no_rows, self.query(run, table)]
        return " union all by name ".join(f"({query})" for query in queries if query)

    def rows(self, run: Run | None, table: str) -> list[dict[str, Any]]:
        return rows_of(self.cursor, self.typed(run, table))

    def pieces(self, run: Run | None, table: str) -> Pieces | None:
        if run and run.format == FORMAT and contracts.tables()[table].in_pieces:
            with suppress(Damage) if self.is_forgiving else nullcontext():
                return Pieces.of(self.cursor, self.history, run.run_id, table)
        return None

    def change(self, run: Run, table: str, *, since: str | None) -> Change | None:
        """Since the run with that id. None if it is quicker, or only right, to read the table whole."""
        with suppress(Damage):
            if since in self.history.run_ids and (now := self.pieces(run, table)):
                before = self.pieces(self.history.run(since), table)
                return now.change_from(self.cursor, before) if before else None
        return None

    def holders(self, run: Run, *kinds: Stored) -> set[str]:
        """The runs that have the files of those tables."""
        tables = (self.pieces(run, contract.name) for contract in contracts.stored_by(*kinds))
        return {run.run_id}.union(*(pieces.earlier for pieces in tables if pieces))

"""A study's extract, whatever it comes from, as a table that stands still while it is read."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import duckdb

from wardhouse import environment
from wardhouse.errors import StudyError, unreadable
from wardhouse.readers import files, load
from wardhouse.readers.columns import ExtractTable
from wardhouse.spec.extract import Extract
from wardhouse.sql import identifier


@dataclass
class Source:
    cursor: duckdb.DuckDBPyConnection
    relation: str
    meta: dict[str, Any]
    # Where a copy goes, if it is no table of the build database.
    schema: str
    copy: str
    name: str | None = None  # of an extract to score

    @contextmanager
    def named(self) -> Iterator[None]:
        """Says in any message that it is of the extract to score."""
        try:
            yield
        except StudyError as error:
            if not self.name:
                raise
            message = f"in `{self.name}`, the extract to score, {error}"
            raise StudyError(message, check=error.check, variable=error.variable) from None

    @cached_property
    def settings(self) -> Extract:
        return Extract.of(self.meta)

    @cached_property
    def paths(self) -> list[Path]:
        return files.find(self.settings.path, environment.project()) if self.settings.path else []

    @cached_property
    def _key(self) -> str | None:
        if self.paths:
            return load.fingerprint(self.paths, self.settings)
        return None if self.settings.server else load.Loaded.of(self.cursor, self.relation).key

    def fingerprint(self) -> str | None:
        """Of the files that it comes from, without parsing them. None if it is not from files."""
        with self.named():
            return self._key

    def open(self, main: ExtractTable | None = None) -> ExtractTable:
        """`main` is the study's own extract, if this one is to score."""
        [(database,)] = self.cursor.execute("select current_database()").fetchall()
        relation = ".".join(map(identifier, (database, self.schema, self.copy)))
        try:
            if self.paths or self.settings.server:
                load.load(self.cursor, relation, self.paths, self.settings, key=self._key)
            elif load.comment_on(self.cursor, self.relation) is None:
                # A view or another kind of database is read once, in one order.
                self.cursor.execute(f"create or replace table {relation} as from {self.relation}")
            else:
                relation = self.relation
            table = ExtractTable(self.cursor, relation, self.settings, main)
        except duckdb.CatalogException:
            raise unreadable(
                f"the table {self.relation} does not exist. Build it, or give a file's `extract.path`."
            ) from None
        except duckdb.Error as error:
            # Only a refusal that the user's model or our macros raise on purpose is safe to repeat.
            refusal = str(error).partition("wardhouse: ")[2].splitlines()
            cause = refusal[0] if refusal else f"Query it to see the {type(error).__name__}."
            raise unreadable(f"its extract cannot be read. {cause}") from None
        if load.PROBLEM in table.columns:
            raise unreadable(table.one(identifier(load.PROBLEM))[0])
        if not main and not self.cursor.execute(f"select 1 from {relation} limit 1").fetchall():
            raise unreadable("its extract has no rows. Export it again.")
        return table

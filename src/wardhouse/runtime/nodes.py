"""Running a step for each study, as a Python model. Nothing heavy is imported until a study needs it."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property, partial
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, NamedTuple

import duckdb

from wardhouse.errors import Stops
from wardhouse.runtime import work
from wardhouse.sql import literal, rows_of, typed_rows
from wardhouse.store import contracts

if TYPE_CHECKING:
    import pandas as pd

    from wardhouse.modelling.model import Model
    from wardhouse.readers.columns import ExtractTable
    from wardhouse.runtime.plan import Plan
    from wardhouse.spec.study import Study

Relation = duckdb.DuckDBPyRelation
Row = dict[str, Any]


@dataclass
class Inputs:
    """One study's plan, and its share of the models that a Python model refers to."""

    cursor: work.Cursor
    plan: "Plan"
    refs: dict[str, Relation]

    @property
    def name(self) -> str:
        return self.plan.study

    @property
    def study(self) -> "Study":
        return self.plan.block

    def rows(self, ref: str) -> str:
        """A subquery for its rows of a table that all studies share."""
        return f"(from ({self.refs[ref].sql_query()}) where study = {literal(self.name)})"

    def written(self, table: str) -> str:
        """The same, of a table that an earlier Python model wrote beside its own."""
        return f"(from {work.SCHEMA}.{table} where study = {literal(self.name)})"

    def row(self, ref: str) -> Row | None:
        """Of a model that has at most one for each study."""
        return next(iter(rows_of(self.cursor, f"from {self.rows(ref)}")), None)

    def wide(self, ref: str) -> str:
        """The name of its own table, of a model that makes one for each study."""
        return self.cursor.execute(f"select relation from {self.rows(ref)}").fetchall()[0][0]

    @cached_property
    def extract(self) -> "ExtractTable":
        """With every column that it was delivered with."""
        from wardhouse.runtime.recipe import extract_of

        return extract_of(self.cursor, self.plan)

    @cached_property
    def in_service(self) -> "Model | None":
        """The model that serves unless one is fitted tonight."""
        if not (key := self.plan.served_model):
            return None
        from wardhouse.service import stored, versions

        return stored.load(versions.definition_of(self.plan.stored(self.cursor), *key))

    @cached_property
    def served_inputs(self) -> set[str]:
        return self.in_service.inputs() if self.in_service else set()

    def at_stake(self, variable: str) -> Stops:
        """What a fault in that variable can make wrong. The list rests only on what its model uses."""
        if variable in self.study.inputs:
            is_used = not self.plan.can_serve or variable in self.served_inputs
            return "both" if is_used else "training"
        of_evidence = ("outcome", "time", "days", self.study.site, *self.study.subgroups)
        return "training" if variable in of_evidence else "both"

    def frame(self, query: str) -> "pd.DataFrame":
        import pandas as pd
        import pyarrow as pa

        table = self.cursor.sql(query).to_arrow_table()
        return table.to_pandas(
            types_mapper=lambda t: pd.ArrowDtype(t) if pa.types.is_map(t) else None
        )


class TableRows(NamedTuple):
    table: str
    rows: Any  # a frame, a list of rows, or columns and constants by name
    stamps: Row  # each fills its column, if the table has one


def stamped(tables: Iterable[tuple[str, Any]], **stamps: Any) -> list[TableRows]:
    return [TableRows(table, rows, stamps) for table, rows in tables]


@dataclass(frozen=True)
class Output:
    """What a step gives for one study. Nothing is written unless it returns."""

    rows: list[Row] = field(default_factory=list)  # of its node
    tables: list[TableRows] = field(default_factory=list)  # that go beside it


@dataclass(frozen=True)
class Node:
    step: str  # a module of `steps`, whose `run` takes `Inputs` and gives an `Output`
    stops: Stops  # if it fails
    columns: str  # after `study`
    writes: tuple[str, ...] = ()
    line: Stops | None = None  # whose faults make it pass a study over, if not the same

    def run(self, session: work.Cursor, studies: Relation, **refs: Relation) -> Relation:
        work.forget_problems(session, self.step)
        with session.cursor() as cursor:
            tables = (contracts.tables()[name] for name in self.writes)
            creating = (
                f"create or replace table {work.SCHEMA}.{t.name} ({t.definition});" for t in tables
            )
            cursor.execute(f"begin; {''.join(creating)} commit")
        listed = {study for (study,) in studies.select("study").fetchall()}
        rows: list[Row] = []
        for study in sorted(
            listed - (work.stopped(session, self.line or self.stops) if listed else set())
        ):
            task = partial(self._run_one, study, refs | {"studies": studies})
            rows += work.attempt(session, study, self.step, self.stops, task) or []
        return session.sql(typed_rows(rows, f"study varchar, {self.columns}".rstrip(", ")))

    def _run_one(self, study: str, refs: dict[str, Relation], cursor: work.Cursor) -> list[Row]:
        from wardhouse.runtime.plan import Plan

        inputs = Inputs(cursor, Plan.of(cursor, study), refs)
        output: Output = resolve_name(f"wardhouse.steps.{self.step}:run")(inputs)
        if output.tables:
            from wardhouse.runtime import results

            stamps = {"study": study, "run_id": inputs.plan.listing.run_id}
            results.write(cursor, output.tables, stamps)
        return [row | {"study": study} for row in output.rows]

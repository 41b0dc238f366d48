"""Filling the marts' tables with the runs that they do not have yet."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

import duckdb

from wardhouse.sql import identifier, literal, read_parquet, typed_rows
from wardhouse.store import contracts, views, worklists
from wardhouse.store.contracts import Contract, MartColumn, Stored
from wardhouse.store.history import Damage, History, StudyHistory
from wardhouse.store.pieces import Change
from wardhouse.store.runs import Run, Standing
from wardhouse.store.tables import StoredTables

RUN_AT = MartColumn("run_at", "timestamp", "When that run ended, in UTC.")
# The parts of a study's results, which move apart, with the kinds of table that each is made of.
PARTS: dict[Stored, tuple[Stored, ...]] = {
    "evaluation": ("fit", "evaluation"),
    "data": ("data", "attempt"),
    "service": ("service",),
}
# Of the latest fit, but they also say what is in service. The first three have its rows too.
OF_THE_SERVED = ("stored_models", "performance", "model_checks")
WITH_SERVICE = (*OF_THE_SERVED, "leaderboard", "challengers")
SOURCES = Contract(
    "_sources",
    "The run that each part of each study's results was loaded from.",
    tuple(MartColumn(name, "varchar", f"The {name}.") for name in ("study", "part", "source")),
    "derived",
)


class Diverged(Exception):
    """The marts hold runs that the history no longer has, or in another order."""


@dataclass
class Showing:
    """What `studies.sql` needs to know of a study, beyond `runs`."""

    study: str
    run_id: str | None = None
    evaluation_run_id: str | None = None
    fault: str | None = None
    is_list_lost: bool = False


@dataclass
class Move:
    """The parts of one study that have newer results, and a query for each table that changes."""

    standing: Standing
    parts: set[Stored] = field(default_factory=set)
    queries: dict[str, str | None] = field(default_factory=dict)  # None empties it
    changes: dict[str, Change] = field(default_factory=dict)  # in place of one, if most rows stand


def _table_of(mart: Contract) -> Contract:
    if mart.name != "patient_values":
        return mart
    description = (
        "The rows of `patient_values` that are not in a `_cohort_` table. Query that view."
    )
    return replace(mart, name=views.CELLS, description=description)


def _result_tables() -> Iterator[tuple[Contract, str, str]]:
    """Each mart that runs store, its table, and what is true of its rows unless a failed attempt gave them."""
    for mart in contracts.marts().values():
        if mart.stored != "derived":
            yield mart, _table_of(mart).name, "is_published" if mart.stored == "attempt" else "true"


def _run_of_study(run_ids: dict[str, str]) -> str:
    cases = (f"when {literal(study)} then {literal(run_id)}" for study, run_id in run_ids.items())
    return f"case study {' '.join(cases)} else run_id end"


def restamp(connection: duckdb.DuckDBPyConnection, run_ids: dict[str, str]) -> None:
    """Every row has the id of its study's latest good run, whichever run stored it."""
    if run_ids:
        changes = (  # in half the time of an update
            f"alter table {table} alter run_id type varchar using if({is_current}, {_run_of_study(run_ids)}, run_id)"
            for _, table, is_current in _result_tables()
        )
        connection.execute(";".join(changes))


class Loader:
    def __init__(self, connection: duckdb.DuckDBPyConnection, history: History):
        self.connection, self.marts = connection, contracts.marts()
        self.histories = {study: history.of(study) for study in history.studies()}
        self.stacked = [table for table in contracts.tables().values() if table.history]
        self.warnings: list[str] = []

    def create_tables(self) -> None:
        tables = [SOURCES, *(_table_of(m) for m in self.marts.values() if m.name != views.LISTS)]
        for mart in self.stacked:
            about = f"The rows of `{mart.name}` from every run that computed them."
            about = mart.description if mart.is_private else about
            tables.append(Contract(mart.history or "", about, (*mart.columns, RUN_AT), "derived"))
        for table in tables:
            comments = views.comments("table", table.name, table.description, table.columns)
            self.connection.execute(f"create table {table.name} ({table.definition}); {comments}")
        views.create_worklist_history(self.connection)

    def catch_up(self, stamped: dict[str, str]) -> None:
        """`stamped` is what `restamp` has been given since the marts were published."""
        fresh = self._fresh_runs()
        self._add_runs(fresh)
        self._add_versions([run for run in fresh if run.status == "fitted"])
        shown = dict(self._rows("select study, run_id from studies"))
        states = {study: Showing(study, shown.get(study)) for study in self.histories}
        moves = {study: move for study, state in states.items() if (move := self._move(state))}
        run_ids, stamps = (
            {s: state.run_id for s, state in states.items() if state.run_id},
            shown | stamped,
        )
        restamp(self.connection, {s: run for s, run in run_ids.items() if run != stamps.get(s)})
        self._replace_results(moves, run_ids)
        self._replace_failures({run.study: run for run in fresh})
        listed = json.dumps([asdict(state) for state in states.values()])
        self.connection.execute(
            f"set variable states = {literal(listed)}; {_script('studies')}; {_script('model_versions')}"
        )
        views.create_patient_values(self.connection, {s: states[s].run_id for s in states})

    def _rows(self, query: str) -> list[tuple]:
        return self.connection.execute(query).fetchall()

    def _insert(self, table: str, queries: Iterable[str | None], selection: str = "*") -> None:
        """By name, so that a column added since a run was stored is null for that run."""
        if rows := " union all by name ".join(f"({query})" for query in queries if query):
            self.connection.execute(
                f"insert into {table} by name select {selection} from ({rows}) as stored"
            )

    def _delete(self, table: str, rows: str | None, grain: list[str]) -> None:
        if rows:
            names = map(identifier, grain)
            is_same = " and ".join(f"shown.{n} is not distinct from gone.{n}" for n in names)
            self.connection.execute(
                f"delete from {table} as shown using ({rows}) as gone where {is_same}"
            )

    def _leave_out(self, history: StudyHistory, damage: Damage) -> None:
        self.warnings.append(
            f"{history.study}: {damage.cause}, so the marts lack its rows. Restore it from a backup."
        )

    def _fresh_runs(self) -> list[Run]:
        """Those that `runs` lacks, each study's oldest first."""
        known = dict(self._rows("select study, list(run_id order by rowid) from runs group by all"))
        for study in known.keys() - self.histories.keys():
            raise Diverged(f"history/{study} is gone, so the marts no longer have that study.")
        shown = "select study, run_id from runs where is_withdrawn and run_id = data_run_id"
        withdrawn = {
            (study, run_id) for study in known for run_id in self.histories[study].withdrawn
        }
        if withdrawn - {*self._rows(shown)}:
            raise Diverged("A run was withdrawn, so the marts were made again.")
        fresh = []
        for study, history in self.histories.items():
            had, runs = known.get(study, []), []
            is_known = set(had)
            for run_id in (run_id for run_id in history.run_ids if run_id not in is_known):
                try:
                    runs.append(history.run(run_id))
                except Damage as damage:
                    self._leave_out(history, damage)
            readable = is_known | {run.run_id for run in runs}
            if [run_id for run_id in history.run_ids if run_id in readable][: len(had)] != had:
                raise Diverged(
                    f"history/{study} has lost or regained runs, so the marts were made again from "
                    "it. If you did not restore it, check it against a backup."
                )
            fresh += runs
        return fresh

    def _stored_by(self, runs: Iterable[Run], table: str) -> str | None:
        """A query for these runs' files of a table, as they were written."""
        files: list[Path] = []
        for run in runs:
            history = self.histories[run.study]
            try:
                files += filter(None, [history.file(run.run_id, table)])
            except Damage as damage:
                self._leave_out(history, damage)
        return f"from {read_parquet(files)}" if files else None

    def _add_runs(self, runs: list[Run]) -> None:
        rows = [
            run.model_dump(mode="json", include={c.name for c in self.marts["runs"].columns})
            | {"as_of": str(run.as_of), "time_zone": run.clock and run.clock.zone}
            | {"is_pruned": self.histories[run.study].is_pruned(run.run_id)}
            | {"is_withdrawn": self.histories[run.study].is_withdrawn(run)}
            for run in runs
        ]
        self._insert("runs", [typed_rows(rows, self.marts["runs"].definition)])
        run_at = (
            "(select finished_at from runs where (study, run_id) = (stored.study, stored.run_id))"
        )
        computed = [run for run in runs if run.status in ("fitted", "scored")]
        for mart in self.stacked:
            stored = self._stored_by(computed, mart.name)
            self._insert(mart.history or "", [stored], f"*, {run_at} as run_at")

    def _add_versions(self, fits: list[Run]) -> None:
        models, summaries = (self._stored_by(fits, t) for t in ("stored_models", "fitted_models"))
        if models and summaries:
            self.connection.execute(
                f"""insert into model_versions by name
                select study, run_id, analysis, model, runs.version, runs.finished_at as fitted_at,
                    fitted.n_patients, fitted.verdict, runs.is_withdrawn
                from ({summaries}) as fitted
                semi join ({models}) as stored using (study, run_id, analysis, model)
                inner join runs using (study, run_id)
                order by study, runs.version, analysis, model"""
            )

    def _move(self, state: Showing) -> Move | None:
        """A part that is damaged stays as it was, and the others move without it."""
        tables = StoredTables(self.connection, self.histories[state.study])
        of_study = f"study = {literal(state.study)}"
        loaded = dict(self._rows(f"select part, source from _sources where {of_study}"))
        state.evaluation_run_id = loaded.get("evaluation")
        try:
            standing = tables.history.standing()
        except Damage as damage:
            self._note(state, damage, is_list_lost=True)
            return None
        if standing is None:
            return None
        move = Move(standing)
        for part, kinds in PARTS.items():
            source = standing.source_of(part)
            if source and source.run_id != loaded.get(part):
                try:
                    move.queries |= {
                        table.name: tables.query(standing.source_of(table.stored), table.name)
                        for table in contracts.stored_by(*kinds)
                    }
                except Damage as damage:
                    self._note(state, damage, is_list_lost=part == "service")
                    continue
                for name in (t.name for t in contracts.stored_by(*kinds) if t.grain):
                    if change := tables.change(source, name, since=loaded.get(part)):
                        del move.queries[name]
                        move.changes[name] = change
                move.parts.add(part)
                loaded[part] = source.run_id
        if move.parts:
            rows = [{"study": state.study, "part": p, "source": run} for p, run in loaded.items()]
            self.connection.execute(f"delete from _sources where {of_study}")
            self._insert(SOURCES.name, [typed_rows(rows, SOURCES.definition)])
            try:
                self._add_context(move, tables, loaded)
            except Damage as damage:
                self._note(state, damage, is_list_lost=False)
        if loaded:
            state.run_id, state.evaluation_run_id = standing.latest.run_id, loaded.get("evaluation")
        return move if move.parts else None

    def _note(self, state: Showing, damage: Damage, *, is_list_lost: bool) -> None:
        if not state.fault:
            self.warnings.append(f"{state.study}: {damage}")
        state.fault = state.fault or str(damage)
        state.is_list_lost |= is_list_lost

    def _add_context(self, move: Move, tables: StoredTables, loaded: dict[str, str]) -> None:
        """What the parts that moved are shown with: the evidence of the version in service, and the
        patients behind the design."""
        standing, queries = move.standing, move.queries
        if not standing.evaluation or loaded.get("evaluation") != standing.evaluation.run_id:
            return
        if move.parts & {"evaluation", "data"}:
            queries["design_terms"] = tables.query(standing.evaluation, "design_terms")
            if loaded.get("data") != standing.evaluation.run_id:
                queries[views.FITTED] = tables.query(standing.evaluation, "cohort")
        if not move.parts & {"evaluation", "service"}:
            return
        evidence = {name: [tables.query(standing.evaluation, name)] for name in WITH_SERVICE}
        for served in tables.rows(standing.service, "service"):
            is_earlier = served["version"] not in (None, standing.evaluation.version)
            version = tables.history.version(served["version"]) if is_earlier else None
            its_rows = " and ".join(
                f"{key} = {literal(served[key])}" for key in ("analysis", "model")
            )
            if version and not version.is_withdrawn:
                for name in OF_THE_SERVED:
                    rows = tables.typed(version.evaluation, name)
                    evidence[name].append(f"from ({rows}) where {its_rows}")
        for name, parts in evidence.items():
            queries[name] = (
                " union all by name ".join(f"({rows})" for rows in parts if rows) or None
            )
        queries["prospective_checks"] = tables.query(standing.service, "prospective_checks")

    def _replace_results(self, moves: dict[str, Move], run_ids: dict[str, str]) -> None:
        if not moves:
            return
        run_id = _run_of_study(run_ids)
        with_models = [study for study, move in moves.items() if "stored_models" in move.queries]
        views.drop_macros(self.connection, with_models)
        for mart, table, is_current in _result_tables():
            stamps = f"{run_id} as run_id" + ", true as is_published" * (mart.stored == "attempt")
            if replaced := [literal(s) for s, move in moves.items() if mart.name in move.queries]:
                among = f"study in ({', '.join(replaced)})"
                self.connection.execute(f"delete from {table} where {is_current} and {among}")
            queries = [move.queries.get(mart.name) for move in moves.values()]
            for move in moves.values():
                if change := move.changes.get(mart.name):
                    self._delete(table, change.gone, ["study", *mart.grain])
                    queries.append(change.added)
            self._insert(table, queries, f"* replace ({stamps})")
        if with_models:
            checks = contracts.tables()["prospective_checks"]
            self.connection.execute(f"create or replace temp table checks ({checks.definition})")
            queries = [moves[study].queries.get(checks.name) for study in with_models]
            self._insert("checks", queries, f"* replace ({run_id} as run_id)")
            self.connection.execute(
                f"set variable moved = [{', '.join(map(literal, with_models))}]; {_script('in_service')}"
            )
        for study, move in moves.items():
            self._create_views(study, move)

    def _create_views(self, study: str, move: Move) -> None:
        self.connection.execute(f"create schema if not exists {identifier(study)}")
        if "stored_models" in move.queries:
            views.create_macros(self.connection, study)
        if cohort := move.queries.get("cohort"):
            views.create_cohort(self.connection, study, cohort)
        if change := move.changes.get("cohort"):
            self._delete(views.table_of("cohort", study), change.gone, [":source_row"])
            self._insert(views.table_of("cohort", study), [change.added])
        if "design_terms" in move.queries:
            views.create_design(self.connection, study, move.queries, "evaluation" in move.parts)
        if "evaluation" in move.parts:
            views.create_design_sets(self.connection, study, move.queries["design_sets"])
        if move.queries.get("worklists") and move.standing.service:
            worklists.create_view(self.connection, study, move.standing.service.block)

    def _replace_failures(self, latest: dict[str, Run]) -> None:
        """The checks, attrition and refused values of each study whose latest extract was refused."""
        refused = [run for run in latest.values() if run.failed_step and not run.stores("data")]
        for table in contracts.stored_by("attempt") if latest else ():
            among = f"study in ({', '.join(map(literal, latest))})"
            self.connection.execute(f"delete from {table.name} where not is_published and {among}")
            self._insert(table.name, [self._stored_by(refused, table.name)])


def _script(name: str) -> str:
    return Path(__file__).with_name(f"{name}.sql").read_text(encoding="utf-8")

"""Filling the marts' tables with the runs that they do not have yet."""

import json
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import duckdb

from wardhouse.sql import identifier, literal, read_parquet
from wardhouse.store import contracts, views, worklists
from wardhouse.store.contracts import Column, Mart
from wardhouse.store.history import Damage, History, Run, StudyHistory

RUN_AT = Column("run_at", "timestamp", "When that run ended, in UTC.")


class Diverged(Exception):
    """The marts hold runs that the history no longer has, or in another order."""


def _table_of(mart: Mart) -> Mart:
    if mart.name != "patient_values":
        return mart
    description = (
        "The rows of `patient_values` that are not in a `_cohort_` table. Query that view."
    )
    return replace(mart, name=views.CELLS, description=description)


class Loader:
    def __init__(self, connection: duckdb.DuckDBPyConnection, history: History):
        self.connection, self.marts = connection, contracts.marts()
        self.histories = {study: history.of(study) for study in history.studies()}
        self.warnings: list[str] = []

    def create_tables(self) -> None:
        tables = [_table_of(mart) for mart in self.marts.values()]
        for mart in self.marts.values():
            if mart.history:
                about = f"The rows of `{mart.name}` from every run that computed them."
                tables.append(Mart(mart.history, about, (*mart.columns, RUN_AT), "derived"))
        for table in tables:
            comments = views.comments("table", table.name, table.description, table.columns)
            self.connection.execute(f"create table {table.name} ({table.definition}); {comments}")

    def catch_up(self) -> None:
        fresh = self._fresh_runs()
        self._add_runs(fresh)
        self._add_versions([run for run in fresh if run.status == "fitted"])
        published = dict(self._rows("select study, run_id from studies where run_id is not null"))
        moved, files, damage = self._moved_studies(published)
        self._replace_results(moved, files)
        self._replace_failures({run.study: run for run in fresh})
        published |= moved
        states = [
            {"study": study, "run_id": published.get(study), "damage": damage.get(study)}
            for study in self.histories
        ]
        query, update = (
            Path(__file__).with_name(name).read_text(encoding="utf-8")
            for name in ("studies.sql", "model_versions.sql")
        )
        self.connection.execute(
            f"set variable states = {literal(json.dumps(states))}; "
            f"delete from studies; insert into studies by name {query}; {update}"
        )
        views.create_patient_values(self.connection, published)

    def _rows(self, query: str) -> list[tuple]:
        return self.connection.execute(query).fetchall()

    def _insert(self, table: str, files: list[Path], selection: str = "*") -> None:
        """By name, so that a column added since a run was stored is null for that run."""
        if files:
            source = f"{read_parquet(files)} as stored"
            self.connection.execute(f"insert into {table} by name select {selection} from {source}")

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
            had, own = known.get(study, []), []
            is_known = set(had)
            for run_id in (run_id for run_id in history.run_ids if run_id not in is_known):
                try:
                    own.append(history.run(run_id))
                except Damage as damage:
                    self._leave_out(history, damage)
            readable = is_known | {run.run_id for run in own}
            if [run_id for run_id in history.run_ids if run_id in readable][: len(had)] != had:
                raise Diverged(
                    f"history/{study} has lost or regained runs, so the marts were made again from "
                    "it. If you did not restore it, check it against a backup."
                )
            fresh += own
        return fresh

    def _stored_by(self, run: Run, table: str) -> list[Path]:
        history = self.histories[run.study]
        try:
            return [file] if (file := history.file(run.run_id, table)) else []
        except Damage as damage:
            self._leave_out(history, damage)
            return []

    def _add_runs(self, runs: list[Run]) -> None:
        shown = {column.name for column in self.marts["runs"].columns}
        rows = [
            run.model_dump(mode="json", include=shown)
            | {"is_pruned": (self.histories[run.study].folder_of(run.run_id) / "pruned").exists()}
            | {"is_withdrawn": self.histories[run.study].is_withdrawn(run)}
            for run in runs
        ]
        typed = f"{literal(json.dumps(rows))}::json::struct({self.marts['runs'].definition})[]"
        self.connection.execute(f"insert into runs select unnest({typed}, max_depth := 2)")
        run_at = (
            "(select finished_at from runs where (study, run_id) = (stored.study, stored.run_id))"
        )
        computed = [run for run in runs if run.status in ("fitted", "scored")]
        for mart in self.marts.values():
            if mart.history:
                files = [file for run in computed for file in self._stored_by(run, mart.name)]
                self._insert(mart.history, files, f"*, {run_at} as run_at")

    def _add_versions(self, fits: list[Run]) -> None:
        models, summaries = (
            [file for run in fits for file in self._stored_by(run, table)]
            for table in ("stored_models", "fitted_models")
        )
        if models and summaries:
            self.connection.execute(
                f"""insert into model_versions by name
                select study, run_id, analysis, model, runs.version, runs.finished_at as fitted_at,
                    fitted.n_patients, fitted.verdict, runs.is_withdrawn
                from {read_parquet(summaries)} as fitted
                semi join {read_parquet(models)} as stored using (study, run_id, analysis, model)
                inner join runs using (study, run_id)
                order by study, runs.version, analysis, model"""
            )

    def _moved_studies(
        self, published: dict[str, str]
    ) -> tuple[dict[str, str], dict[str, dict[str, Path]], dict[str, str]]:
        """Each study's newer good run; its files, if it has other rows; and why one cannot move."""
        moved, files, damage = {}, {}, {}
        for study, run_id, has_same_rows in self._rows(
            """select study, good.run_id, good.data_run_id = shown.data_run_id
            from (
                from runs where status <> 'failed' and not is_withdrawn
                qualify row_number() over (partition by study order by rowid desc) = 1
            ) as good
            left join (from runs semi join studies using (study, run_id)) as shown using (study)"""
        ):
            history = self.histories[study]
            try:
                if not has_same_rows and (run := history.last_good()):
                    tables = history.tables_of(run).items()
                    found = {table: history.file(source, table) for table, source in tables}
                    files[study] = {table: file for table, file in found.items() if file}
                if run_id != published.get(study):
                    moved[study] = run_id
            except Damage as error:
                damage[study] = str(error)
                self.warnings.append(f"{study}: {error}")
        return moved, files, damage

    def _replace_results(self, moved: dict[str, str], files: dict[str, dict[str, Path]]) -> None:
        """Every row is stamped with its study's latest good run, whichever run stored it."""
        if not moved:
            return
        cases = " ".join(f"when {literal(study)} then {literal(moved[study])}" for study in moved)
        run_id, standing = f"case study {cases} end", moved.keys() - files.keys()
        views.drop_macros(self.connection, list(files))
        for mart in (mart for mart in self.marts.values() if mart.stored != "derived"):
            table, stamps = _table_of(mart).name, f"{run_id} as run_id"
            own = "study in"
            if mart.stored == "attempt":  # these also hold the rows of a later attempt that failed
                own, stamps = "is_published and study in", f"{stamps}, true as is_published"
            if standing:
                listed = ", ".join(map(literal, standing))
                self.connection.execute(
                    f"update {table} set run_id = {run_id} where {own} ({listed})"
                )
            if files:
                listed = ", ".join(map(literal, files))
                self.connection.execute(f"delete from {table} where {own} ({listed})")
            stored = [tables[mart.name] for tables in files.values() if mart.name in tables]
            self._insert(table, stored, f"* replace ({stamps})")
        self.connection.execute(
            "delete from first_scores where (study, scored_by) in "
            "(select (study, run_id) from runs where is_withdrawn)"
        )
        for study, own_files in files.items():
            views.create_study_schema(self.connection, study, own_files)
            worklists.create_view(self.connection, study, own_files.get("worklist"))

    def _replace_failures(self, latest: dict[str, Run]) -> None:
        """The checks, attrition and refused values of each study whose latest attempt failed."""
        files: dict[str, list[Path]] = defaultdict(list)
        attempts = [name for name, mart in self.marts.items() if mart.stored == "attempt"]
        for run in (run for run in latest.values() if run.status == "failed"):
            for table in attempts:
                files[table] += self._stored_by(run, table)
        for table in attempts if latest else ():
            own = f"study in ({', '.join(map(literal, latest))})"
            self.connection.execute(
                f"delete from {identifier(table)} where not is_published and {own}"
            )
            self._insert(table, files[table])

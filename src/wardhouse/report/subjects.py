"""Which version a page or a manuscript is about, and that version's evidence."""

import json
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import duckdb

from wardhouse.disclosure import record
from wardhouse.report import nightly, status
from wardhouse.report.blocks import Nightly, Section
from wardhouse.spec.study import Study
from wardhouse.sql import literal, rows_of
from wardhouse.store import evidence
from wardhouse.store.history import Damage, StudyHistory
from wardhouse.store.runs import Run

if TYPE_CHECKING:
    from wardhouse.report.results import Results

Row = dict[str, Any]


@dataclass(frozen=True)
class Subject:
    run: Run  # whose evidence it is
    block: Study  # as it was then, in today's words
    model: Row | None = (
        None  # the `analysis` and `model` to lead with, in place of the one in service
    )
    is_frozen: bool = False  # it says nothing of the nights since


@dataclass
class PublishedStudy:
    marts: duckdb.DuckDBPyConnection
    history: StudyHistory
    state: Row  # its row of `studies`
    latest: Run  # the last that judged the latest fit
    service: Row | None

    @classmethod
    def all_in(
        cls, marts: duckdb.DuckDBPyConnection, warehouse: Path, among: str = "true"
    ) -> dict[str, "PublishedStudy"]:
        """Those that have a fit to show."""
        judged = "(select study, source from _sources where part = 'evaluation')"
        services = {row["study"]: row for row in rows_of(marts, f"from service where {among}")}
        studies = {}
        for state in rows_of(
            marts, f"from studies inner join {judged} using (study) where {among} order by study"
        ):
            history = StudyHistory(warehouse, name := state["study"])
            with suppress(Damage):  # which the marts have told of
                studies[name] = cls(
                    marts, history, state, history.run(state["source"]), services.get(name)
                )
        return studies

    def rows(self, mart: str, condition: str = "true") -> list[Row]:
        of_study = f"study = {literal(self.state['study'])}"
        return rows_of(self.marts, f"from {mart} where {of_study} and {condition} order by all")

    @cached_property
    def failure(self) -> status.Failure | None:
        return status.failure(self.marts, self.state, self.service)

    def in_service(self) -> Subject:
        """The latest fit stands in if nothing serves, or if an earlier release pruned that version's evidence."""
        number = self.service and self.service["version"]
        if number in (None, self.latest.version):
            return self.latest_fit()
        version = self.history.version(number or 0)
        if version and evidence.is_whole(self.history, version.evaluation):
            return Subject(version.evaluation, self._reworded(version.evaluation))
        return self.latest_fit({"analysis": None})

    def latest_fit(self, model: Row | None = None) -> Subject:
        return Subject(self.latest, self._reworded(self.latest), model)

    def versions(self) -> Iterator[Subject]:
        """Each that was ever approved, as it was fitted; and the latest, if another one is in service."""
        approved = self.rows("model_versions", "approved_at is not null and not is_withdrawn")
        by_number = {
            row["version"]: row for row in sorted(approved, key=lambda row: row["approved_at"])
        }
        if self.service and self.service["version"] not in (None, self.latest.version):
            by_number.setdefault(self.latest.version, {"analysis": None})
        limit = {"min_cell_count": Study.model_validate_json(self.state["settings"]).min_cell_count}
        for model in by_number.values():
            run = self.history.run(model["run_id"]) if "run_id" in model else self.latest
            if evidence.is_whole(self.history, run):
                lead = {key: model.get(key) for key in ("analysis", "model")}
                yield Subject(run, run.block.model_copy(update=limit), lead, is_frozen=True)

    def _reworded(self, run: Run) -> Study:
        """Only words may change. A later `per`, say, would misname the ratios that were stored."""
        now, block = (
            Study.model_validate_json(self.state["settings"]),
            json.loads(run.block.to_json()),
        )
        edits = run.edits_since(now, self.history.run(self.state["run_id"]).templates)
        for name in block["predictors"].keys() - edits.predictors:
            block["predictors"][name] |= now.predictors[name].model_dump(include={"label", "unit"})
        block["outcome"] |= {} if edits.meaning else {"label": now.outcome.label}
        serve = now.serve if run.block.outcome.time else None
        return Study.model_validate(block | {"min_cell_count": now.min_cell_count}).model_copy(
            update={"serve": serve}
        )

    def nightly(self, subject: Subject, name: str) -> Nightly:
        block, service, limit = subject.block, self.service or {}, subject.block.min_cell_count
        parts: dict[str, Callable[[], Iterable[Any]]] = {
            "drift": lambda: [nightly.drift(self.rows("drift", "is_shifted"), block)],
            "record": lambda: [
                nightly.record(
                    record.of_served(self.rows("prospective_performance"), service, limit)
                )
            ],
            "months": lambda: nightly.months(
                record.by_month(self.rows("monitoring"), service, limit), block
            ),
            "effect": lambda: (
                nightly.effect(record.effect(row, limit), block)
                for row in self.rows("intervention_effects")
            ),
        }
        return Nightly(name, Section("", "", list(parts[name]())).blocks)

    @contextmanager
    def results(self, subject: Subject) -> Iterator["Results"]:
        from wardhouse.disclosure.step import Disclosed  # slow to import
        from wardhouse.report.results import Results

        run = subject.run
        fit = self.history.run(run.fit_run_id or run.run_id)
        about = {
            "study": run.study,
            "description": run.description if subject.is_frozen else self.state["description"],
            "fitted_at": fit.finished_at,
            "versions": fit.versions,
            "version": run.version,
            "evidence_run_id": run.run_id,
            "latest_version": self.latest.version,
            "failure": None if subject.is_frozen else self.failure,
        }
        with evidence.of_run(self.marts, self.history, run, is_frozen=subject.is_frozen) as cursor:
            service = None if subject.is_frozen else self.service
            disclosed = Disclosed(cursor, run, subject.block)
            yield Results(
                disclosed,
                about,
                subject.block,
                service,
                subject.model,
                partial(self.nightly, subject),
            )

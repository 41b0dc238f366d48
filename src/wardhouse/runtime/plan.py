"""What is known of a study before its extract is cleaned. Every Python node after `int_plans` gets it."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from functools import cached_property
from typing import Any, Literal

from pydantic import BaseModel

from wardhouse import environment, fingerprints
from wardhouse.clock import Clock
from wardhouse.runtime import work
from wardhouse.service import versions
from wardhouse.service.choice import Candidate
from wardhouse.service.schedule import Occasion, SinceTheFit, occasion_to_train
from wardhouse.spec.edits import Edits, Templates
from wardhouse.spec.study import Study
from wardhouse.sql import literal
from wardhouse.store.contracts import Stored
from wardhouse.store.history import StudyHistory
from wardhouse.store.runs import Run, Standing
from wardhouse.store.tables import StoredTables


class Listing(BaseModel):
    """A row of `stg_studies`."""

    study: str
    run_id: str
    build_started_at: datetime
    description: str | None
    defined_in: str
    relation: str | None
    meta: str  # as YAML
    score_relation: str | None
    score_meta: str
    dictionaries: str  # as YAML: the `relation` and `meta` of each, by its name
    lineage: list[str] | None  # the ids of its node and of all that it is built from
    node_checksum: str | None
    problem: str | None
    is_shrinkage_accepted: bool | None
    is_change_accepted: bool | None
    is_acceptance_standing: bool | None
    is_full_refresh: bool


class ExtractFacts(BaseModel):
    """Of the study's own extract."""

    relation: str
    n_passed_over: int
    ends_in_line_break: bool | None
    n_invalid_stays: int | None
    n_undated_events: int | None
    undated_events: str  # in words
    doubts: dict[str, str]  # what is wrong, by each name that `stg_rows.doubt` can hold


class Plan(BaseModel):
    listing: Listing
    clock: Clock
    started_at: datetime
    settings: str | None = None  # None if the block cannot be used
    templates: Templates = {}
    input_fingerprint: str | None = None
    settings_fingerprint: str | None = None
    files_fingerprint: str | None = None
    checks_fingerprint: str | None = None
    standing: Standing | None = None  # None if the study has no good run
    next_version: int | None = None  # None if its history cannot be read
    can_serve: bool = False  # there is a list to make, even if nothing is fitted tonight
    served_model: tuple[int, str, str] | None = None  # that list's version, analysis and model
    extract: ExtractFacts | None = None  # None if it is unchanged, or cannot be read

    @classmethod
    def of(cls, cursor: work.Cursor, study: str) -> "Plan":
        query = f"select plan from {work.PLANS} where study = {literal(study)}"
        return cls.model_validate_json(cursor.execute(query).fetchall()[0][0])

    @property
    def study(self) -> str:
        return self.listing.study

    @cached_property
    def block(self) -> Study:
        return Study.model_validate_json(self.settings or "")

    @cached_property
    def history(self) -> StudyHistory:
        return StudyHistory(environment.output(), self.study)

    def stored(self, cursor: work.Cursor) -> StoredTables:
        """A full refresh does without whatever is damaged."""
        return StoredTables(cursor, self.history, is_forgiving=self.listing.is_full_refresh)

    def source_of(self, kind: Stored | Literal["accepted"]) -> Run | None:
        """The run whose tables of that kind stand."""
        return self.standing.source_of(kind) if self.standing else None

    def edits_since(self, run: Run | None) -> Edits:
        return run.edits_since(self.block, self.templates) if run else Edits()

    @property
    def latest_version(self) -> int | None:
        """Before tonight."""
        return judged.version if (judged := self.source_of("evaluation")) else None

    def candidates(
        self, cursor: work.Cursor, tonights: Sequence[dict[str, Any]] = ()
    ) -> list[Candidate]:
        """The models that could serve. `tonights` are the rows of `merits`, if any were judged tonight."""
        fresh = [versions.candidate_of(row, self.block) for row in tonights]
        earlier = versions.candidates(
            self.stored(cursor), self.standing, self.block, self.templates
        )
        objections = {(c.analysis, c.model, c.version): c.objection for c in earlier}
        return [
            *(
                replace(c, objection=objections.get((c.analysis, c.model, c.version)))
                for c in fresh
            ),
            *(c for c in earlier if not fresh or c.version != fresh[0].version),
        ]

    def occasion_to_train(self, training_fingerprint: str | None) -> Occasion | None:
        """Given that of tonight's rows with an outcome."""
        since, standing, block = None, self.standing, self.block
        if standing and standing.fit and (judged := standing.evaluation):
            edits, approved = self.edits_since(judged), block.approved_version
            has_new_files = judged.files_fingerprint not in (None, self.files_fingerprint)
            # Challengers are set against the version in service.
            has_new_rival = approved not in (None, judged.version, standing.latest.served_version)
            since = SinceTheFit(
                fitted_on=standing.fit.as_of.date(),
                has_fit_edit=edits.fit or has_new_files,
                has_changes=edits.evidence
                or judged.training_fingerprint != training_fingerprint
                or judged.code_fingerprint != fingerprints.code(),
                has_failed_since=bool(standing.latest.alarm and not standing.fit.alarm),
                has_new_question=has_new_rival
                or (edits.evidence and self.edits_since(standing.latest).evidence),
            )
        today, is_full_refresh = self.clock.local.date(), self.listing.is_full_refresh
        return occasion_to_train(block.refit_policy, today, since, is_full_refresh=is_full_refresh)

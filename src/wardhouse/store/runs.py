"""The record of a run, and the runs that a study's results are made of."""

from dataclasses import dataclass
from datetime import date, datetime
from functools import cached_property
from typing import Literal

from pydantic import BaseModel

from wardhouse.clock import Clock
from wardhouse.spec import edits
from wardhouse.spec.study import Study
from wardhouse.store.contracts import Stored

Step = Literal["training", "scoring"]


class Pulse(BaseModel):
    """What the nights so far have shown of one sign that the feed is alive."""

    mark: str  # changes when the data move
    moved_on: date
    intake: str | None = None  # changes when they grow, which a correction does not
    deliveries: list[date] = []  # the latest days on which they did
    least_lag_days: int | None = None  # from the latest time in the data to the build that saw it
    usual_gap_days: int | None = None  # between the days that are in the data


class Run(BaseModel):
    """`run.json`. The `runs` mart shows most of it."""

    format: int = 1  # which said nothing of itself
    study: str
    run_id: str
    status: Literal["fitted", "scored", "unchanged", "failed"]  # failed: it stored no result
    failed_step: Step | None = None
    reason: str | None = None
    has_list: bool = False  # it made that night's list, or saw that the last one still held
    alarm: str | None = None  # fails the build, though the run is published
    parting_alarm: str | None = None  # the same, once, of a version that this run replaced
    target: str | None = None
    clock: Clock | None = None
    version: int | None = None  # of the latest fit
    last_version: int = 0  # the highest given so far, which is more if a fit was withdrawn
    served_version: int | None = None
    is_change_accepted: bool = False
    is_shrinkage_accepted: bool = False
    ends_in_line_break: bool | None = None  # its extract, if that is text
    started_at: datetime
    finished_at: datetime
    duration_seconds: float | None = None
    fit_seconds: float | None = None
    # The runs that hold this one's models, their evidence, its patients and its list: itself, unless
    # they stood. The last is the latest whose patients passed every check against earlier nights.
    fit_run_id: str | None = None
    evaluation_run_id: str | None = None
    data_run_id: str | None = None
    service_run_id: str | None = None
    accepted_run_id: str | None = None
    n_rows: int | None = None
    n_eligible: int | None = None
    n_patients: int | None = None
    n_events: int | None = None
    n_people: int | None = None
    patients_a_day: float | None = None
    n_scored: int | None = None
    description: str | None = None
    settings: str | None = None
    templates: edits.Templates = {}
    pulses: dict[str, Pulse] = {}
    input_fingerprint: str | None = None  # of its files and block, if they alone decide its rows
    data_fingerprint: str | None = None
    training_fingerprint: str | None = None
    fit_fingerprint: str | None = None  # of all that can change a fit
    settings_fingerprint: str | None = None
    files_fingerprint: str | None = None  # of the files that its analyses read
    checks_fingerprint: str | None = None
    code_fingerprint: str | None = None
    versions: str | None = None

    @cached_property
    def block(self) -> Study:
        return Study.model_validate_json(self.settings or "")

    def edits_since(self, block: Study, templates: edits.Templates) -> edits.Edits:
        then = edits.rendered_again(self.settings or "", self.templates, templates)
        return edits.between(then, block)

    @property
    def as_of(self) -> datetime:
        """Locally. A run from before there was a clock was for the time at which it began."""
        return self.clock.local if self.clock else self.started_at

    def stores(self, kind: Stored) -> bool:
        if kind == "attempt":
            return self.status != "unchanged"
        return getattr(self, f"{kind}_run_id", None) == self.run_id


@dataclass(frozen=True)
class Standing:
    """A study's last good run, and the runs that hold its results. None of them is withdrawn."""

    latest: Run
    fit: Run | None
    evaluation: Run | None
    data: Run | None
    service: Run | None
    accepted: Run | None

    def source_of(self, kind: Stored | Literal["accepted"]) -> Run | None:
        return self.data if kind == "attempt" else getattr(self, kind)


@dataclass(frozen=True)
class Version:
    """The run that fitted it, and the last that judged it."""

    fit: Run
    evaluation: Run
    is_withdrawn: bool

"""`warehouse/history/`: a folder for each attempt at each study, never changed once written.

docs/history.md describes the format. A change to it needs a new FORMAT and a migration.
"""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel

from wardhouse.errors import StudyError
from wardhouse.store import folder

FORMAT = 1


class Run(BaseModel):
    """A row of the `runs` mart."""

    study: str
    run_id: str
    status: Literal["fitted", "scored", "unchanged", "failed"]
    reason: str | None = None
    started_at: datetime
    finished_at: datetime
    duration_seconds: float | None = None
    fit_seconds: float | None = None
    # The runs whose files hold this one's patients and models: itself, unless they were unchanged.
    data_run_id: str | None = None
    fit_run_id: str | None = None
    n_rows: int | None = None
    n_eligible: int | None = None
    n_patients: int | None = None
    n_events: int | None = None
    n_scored: int | None = None
    description: str | None = None
    settings: str | None = None
    data_fingerprint: str | None = None
    training_fingerprint: str | None = None
    settings_fingerprint: str | None = None
    checks_fingerprint: str | None = None
    code_fingerprint: str | None = None
    versions: str | None = None
    is_pruned: bool = False


class Column(BaseModel):
    name: str
    data_type: str
    description: str


class Mart(BaseModel):
    """A mart's contract, from the YAML beside its model."""

    name: str
    description: str
    columns: list[Column]
    # fit: stored when models are fitted. data: whenever any row changed. attempt: failures too.
    # runs: made from the run records.
    stored: Literal["fit", "data", "attempt", "runs"]
    history: str | None = None  # the name of a table that stacks this mart over all runs


def check_name(study: str) -> None:
    """A study's name is also that of a folder, a report and a schema."""
    reserved = (
        "index",
        "marts",
        "memory",
        "temp",
        "system",
        "information_schema",
        "pg_catalog",
        "every_study",
    )
    if not re.fullmatch(r"\w[\w-]*", study) or study.lower() in reserved:
        raise StudyError(
            f"a study's name has only letters, digits, `_` and `-`, and is none of "
            f"{', '.join(reserved)}. Rename it."
        )


class History:
    def __init__(self, warehouse: Path):
        self.warehouse, self.root = warehouse, warehouse / "history"
        self._about = self.root / "format.json"
        if self._about.exists() and (found := self._read_about()["format"]) > FORMAT:
            raise StudyError(
                f"{self.root} has format {found}, from a newer Wardhouse; this one reads format "
                f"{FORMAT}. Upgrade Wardhouse."
            )

    def _read_about(self) -> dict[str, Any]:
        return json.loads(self._about.read_bytes())

    @property
    def marts(self) -> list[Mart]:
        return [Mart(**mart) for mart in self._read_about()["marts"]]

    def describe(self, marts: list[Mart]) -> None:
        """Keep the contracts beside the runs, so that the history alone rebuilds the marts."""
        about = {"format": FORMAT, "marts": [mart.model_dump() for mart in marts]}
        folder.write_text(self.warehouse, self._about, json.dumps(about, indent=1))

    def studies(self) -> list[str]:
        return sorted({path.parent.name for path in self.root.glob("*/*") if path.is_dir()})

    def _folders(self, study: str) -> list[Path]:
        # Numbered, since a clock can be set back.
        found = (self.root / study).glob("*_*/run.json")
        return sorted((path.parent for path in found), key=lambda p: int(p.name.split("_")[0]))

    def runs(self, study: str) -> list[Run]:
        """Oldest first."""
        return [_read_run(path) for path in self._folders(study)]

    def last_good(self, study: str) -> Run | None:
        return first_good(map(_read_run, reversed(self._folders(study))))

    @cached_property
    def _paths(self) -> dict[tuple[str, str], Path]:
        return {(p.parent.name, p.name.partition("_")[2]): p for p in self.root.glob("*/*_*")}

    def folder_of(self, study: str, run_id: str | None) -> Path | None:
        return self._paths.get((study, run_id or ""))

    def file(self, study: str, run_id: str | None, mart: str) -> Path | None:
        """A mart with no rows in a run has no file."""
        run = self.folder_of(study, run_id)
        return run / f"{mart}.parquet" if run and (run / f"{mart}.parquet").exists() else None

    @contextmanager
    def adding(self, run: Run) -> Iterator[Path]:
        """A folder for the run's files. It joins the history whole, or not at all."""
        earlier = self._folders(run.study)
        number = int(earlier[-1].name.split("_")[0]) + 1 if earlier else 1
        with folder.draft(self.warehouse) as files:
            yield files
            (files / "run.json").write_text(
                run.model_dump_json(indent=1, exclude={"is_pruned"}), encoding="utf-8"
            )
            folder.move_into_place(files, self.root / run.study / f"{number:06}_{run.run_id}")
        vars(self).pop("_paths", None)


def first_good(runs: Iterable[Run]) -> Run | None:
    return next((run for run in runs if run.status != "failed"), None)


def _read_run(path: Path) -> Run:
    run = Run.model_validate_json((path / "run.json").read_bytes())
    return run.model_copy(update={"is_pruned": (path / "pruned").exists()})

"""`warehouse/history/`: a folder for each attempt at each study, never changed once written.

docs/history.md describes the format. A change to it needs a new FORMAT and a migration.
"""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from functools import cached_property
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, TypeAdapter

from wardhouse import fingerprints
from wardhouse.errors import StudyError
from wardhouse.store import folder, migration
from wardhouse.store.contracts import Stored, marts

FORMAT = 2
RUN_FOLDER = re.compile(r"(\d{6,})_([\w-]+)")
TEXTS = TypeAdapter(dict[str, str])
# What a run stores besides its rows of the marts.
PRIVATE_TABLES: dict[str, Stored] = {
    "cohort": "data",
    "design_terms": "data",
    "design_sets": "data",
    "worklist": "data",
    "fits": "fit",
}
RESERVED = (
    "index",
    "marts",
    "memory",
    "temp",
    "system",
    "information_schema",
    "pg_catalog",
    "every_study",
)


class Run(BaseModel):
    """`run.json`. The `runs` mart shows most of it."""

    format: int = 1  # which said nothing of itself
    study: str
    run_id: str
    status: Literal["fitted", "scored", "unchanged", "failed"]
    reason: str | None = None
    alarm: str | None = None  # fails the build, though the run is published
    parting_alarm: str | None = None  # the same, once, of a version that this run replaced
    target: str | None = None
    version: int | None = None  # of its models
    last_version: int = 0  # the highest given so far, which is more if a fit was withdrawn
    is_change_accepted: bool = False
    is_shrinkage_accepted: bool = False
    ends_in_line_break: bool | None = None  # its extract, if that is text
    started_at: datetime
    finished_at: datetime
    duration_seconds: float | None = None
    fit_seconds: float | None = None
    # The runs that hold this one's patients, models and evaluation: itself, unless they stood.
    data_run_id: str | None = None
    fit_run_id: str | None = None
    evaluation_run_id: str | None = None
    n_rows: int | None = None
    n_eligible: int | None = None
    n_patients: int | None = None
    n_events: int | None = None
    n_scored: int | None = None
    description: str | None = None
    settings: str | None = None
    input_fingerprint: str | None = None  # of its files and block, if they alone decide its rows
    data_fingerprint: str | None = None
    training_fingerprint: str | None = None
    fit_fingerprint: str | None = None  # of all that can change a fit
    settings_fingerprint: str | None = None
    checks_fingerprint: str | None = None
    code_fingerprint: str | None = None
    versions: str | None = None

    def source_of(self, stored: Stored) -> str:
        """The run that stored this one's marts of that kind."""
        sources = {"fit": self.fit_run_id, "evaluation": self.evaluation_run_id or self.fit_run_id}
        return sources.get(stored, self.data_run_id) or self.run_id


class Damage(StudyError):
    """A file of one study's history cannot be trusted."""

    def __init__(self, study: str, cause: str):
        self.cause = cause
        super().__init__(
            f"{cause}. Restore it from a backup or, to fit afresh without it, build once with "
            f"--full-refresh --vars '{{studies: [{study}]}}'.",
            check="history_is_whole",
        )


def check_name(study: str) -> None:
    """A study's name is also that of a folder, a report and a schema."""
    if not is_storable(study):
        raise StudyError(
            f"a study's name has only letters, digits, `_` and `-`, and is none of "
            f"{', '.join(RESERVED)}. Rename it."
        )


def is_storable(study: str) -> bool:
    return bool(re.fullmatch(r"\w[\w-]*", study)) and study.lower() not in RESERVED


class History:
    def __init__(self, warehouse: Path):
        """Refuses a newer format. An older one is marked as ours, and migrated run by run."""
        self.warehouse, self.root = warehouse, warehouse / "history"
        found = 0
        with suppress(OSError, ValueError, KeyError, TypeError):  # each run says its format too
            found = int(json.loads((self.root / "format.json").read_bytes())["format"])
        if found > FORMAT:
            raise _newer(self.root, found)
        if found < FORMAT:
            folder.write_text(warehouse, self.root / "format.json", json.dumps({"format": FORMAT}))

    def studies(self) -> list[str]:
        names = sorted(path.name for path in self.root.iterdir() if path.is_dir())
        return [name for name in names if is_storable(name)]

    def of(self, study: str) -> "StudyHistory":
        return StudyHistory(self.warehouse, study)


class StudyHistory:
    """One study's runs. Only what is asked for is read, and each file is checked as it is."""

    def __init__(self, warehouse: Path, study: str):
        self.warehouse, self.study, self.root = warehouse, study, warehouse / "history" / study
        names = [path.name for path in self.root.iterdir()] if self.root.is_dir() else []
        # Numbered, since a clock can be set back.
        runs = sorted((int(m[1]), m[2], m[0]) for m in map(RUN_FOLDER.fullmatch, names) if m)
        # Of two with one number, the longer name is a copy.
        firsts = (next(same) for _, same in groupby(runs, key=itemgetter(0)))
        self._names = {run_id: name for _, run_id, name in firsts}
        self._next_number = runs[-1][0] + 1 if runs else 1
        self._checksums: dict[str, dict[str, str]] = {}
        self.strays = [self.root / name for name in sorted({*names} - {*self._names.values()})]

    @property
    def run_ids(self) -> list[str]:
        """Oldest first."""
        return list(self._names)

    def folder_of(self, run_id: str) -> Path:
        if run_id not in self._names:
            raise self.damage(self.root / f"*_{run_id}")
        return self.root / self._names[run_id]

    def damage(self, path: Path, fault: str = "") -> Damage:
        fault = fault or ("is damaged" if path.exists() else "is missing")
        return Damage(self.study, f"{path.relative_to(self.warehouse)} {fault}")

    def run(self, run_id: str) -> Run:
        path = self.folder_of(run_id) / "run.json"
        try:
            run = Run.model_validate_json(path.read_bytes())
        except (OSError, ValueError):
            raise self.damage(path) from None
        if run.format > FORMAT:
            raise _newer(path.parent, run.format)
        if (run.study, run.run_id) != (self.study, run_id):
            raise self.damage(path, "is the record of another run")
        if run.format == 1 and run.status != "failed":
            run.version = run.last_version = self._format_1_version(run)
        return run

    def _format_1_version(self, run: Run) -> int:
        """It had no versions, so its fits are numbered in order, once and for good."""
        path = self.folder_of(run.fit_run_id or run.run_id) / "version"
        if not path.exists():
            earlier = self.run_ids[: self.run_ids.index(run.fit_run_id or run.run_id)]
            number = 1 + sum(migration.was_fitted(self.folder_of(own)) for own in earlier)
            folder.write_text(self.warehouse, path, str(number))
        if not path.read_text(errors="replace").isdecimal():
            raise self.damage(path)
        return int(path.read_text())

    @cached_property
    def withdrawn(self) -> set[str]:
        """The mark is an empty file, so there is nothing in it to damage."""
        return {
            own for own, name in self._names.items() if (self.root / name / "withdrawn").exists()
        }

    def withdraw(self, run_ids: list[str]) -> None:
        """The latest first, so that a kill leaves no run standing on a withdrawn one."""
        for run_id in (own for own in reversed(self.run_ids) if own in run_ids):
            folder.write_text(self.warehouse, self.folder_of(run_id) / "withdrawn", "")
            self.withdrawn.add(run_id)

    def is_withdrawn(self, run: Run) -> bool:
        """A run that found nothing changed goes with the one that it stood on."""
        return run.data_run_id in self.withdrawn

    def good_runs(self) -> Iterator[Run]:
        """The latest first."""
        runs = map(self.run, reversed(self.run_ids))
        return (run for run in runs if run.status != "failed" and not self.is_withdrawn(run))

    def last_good(self) -> Run | None:
        return next(self.good_runs(), None)

    def readable_runs(self) -> Iterator[Run]:
        """The latest first, without those whose record is damaged."""
        for run_id in reversed(self.run_ids):
            with suppress(Damage):
                yield self.run(run_id)

    def next_version(self) -> int:
        """No number is given twice, so a record that cannot be read counts as a fit."""
        number = 1
        for run_id in reversed(self.run_ids):
            try:
                if (run := self.run(run_id)).status != "failed":
                    return number + run.last_version
            except Damage:
                number += 1
        return number

    def checksums(self, run_id: str) -> dict[str, str]:
        """By the name of each file that the run stored. A mart with no rows has no file."""
        if run_id not in self._checksums:
            self._checksums[run_id] = self._read_checksums(run_id)
        return self._checksums[run_id]

    def _read_checksums(self, run_id: str) -> dict[str, str]:
        path = self.folder_of(run_id) / "files.json"
        if not path.exists() and (run := self.run(run_id)).format == 1:
            found, is_whole = migration.checksums(path.parent, run.status, bool(run.n_scored))
            if is_whole:  # otherwise the files may yet be restored
                folder.write_text(self.warehouse, path, json.dumps(found, indent=1))
            return found
        try:
            return TEXTS.validate_json(path.read_bytes())
        except (OSError, ValueError):
            raise self.damage(path) from None

    def file(self, run_id: str, table: str) -> Path | None:
        """A table that a run stored, once its checksum is seen to hold."""
        name, checksums = f"{table}.parquet", self.checksums(run_id)
        if name not in checksums:
            return None
        path = self.folder_of(run_id) / name
        with suppress(OSError):
            if fingerprints.checksum(path) == checksums[name]:
                return path
        raise self.damage(path)

    def tables_of(self, run: Run) -> dict[str, str]:
        """Each table that a good run's results are made of, with the run that stored it."""
        kinds = PRIVATE_TABLES | {name: mart.stored for name, mart in marts().items()}
        return {name: run.source_of(kind) for name, kind in kinds.items() if kind != "derived"}

    def unlisted(self, run_id: str) -> list[Path]:
        """Files in a run's folder that the run did not store. Nothing reads them."""
        known = {
            *self.checksums(run_id),
            "run.json",
            "files.json",
            "pruned",
            "withdrawn",
            "version",
        }
        return [path for path in self.folder_of(run_id).iterdir() if path.name not in known]

    @contextmanager
    def adding(self, run: Run) -> Iterator[Path]:
        """A folder for the run's files. It joins the history whole, or not at all."""
        with folder.draft(self.warehouse) as files:
            yield files
            listed = {path.name: fingerprints.checksum(path) for path in sorted(files.iterdir())}
            (files / "files.json").write_text(json.dumps(listed, indent=1), encoding="utf-8")
            (files / "run.json").write_text(run.model_dump_json(indent=1), encoding="utf-8")
            name = f"{self._next_number:06}_{run.run_id}"
            folder.move_into_place(files, self.root / name)
        self._names[run.run_id], self._next_number = name, self._next_number + 1


def _newer(path: Path, found: int) -> StudyError:
    return StudyError(
        f"{path} has format {found}, from a newer Wardhouse; this one reads format {FORMAT}. "
        "Upgrade Wardhouse."
    )

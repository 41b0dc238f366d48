"""`warehouse/history/`: a folder for each attempt at each study, never changed once written.

docs/history.md describes the format. A change to it needs a new FORMAT and a migration.
"""

import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property, lru_cache
from itertools import groupby
from operator import itemgetter
from pathlib import Path

from pydantic import TypeAdapter

from wardhouse import fingerprints
from wardhouse.errors import StudyError
from wardhouse.store import folder, migration
from wardhouse.store.runs import Run, Standing, Version

FORMAT = 3
RUNS_SKIPPED = 16
RUN_FOLDER = re.compile(r"(\d{6,})_([\w-]+)")
TEXTS = TypeAdapter(dict[str, str])
MARKS = ("run.json", "files.json", "pruned", "withdrawn", "version")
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
        """Refuses a newer format. An older one is marked as ours, and its runs are read as they are."""
        self.warehouse, self.root = warehouse, warehouse / "history"
        written = 0
        with suppress(OSError, ValueError, KeyError, TypeError):  # each run says its format too
            written = int(json.loads((self.root / "format.json").read_bytes())["format"])
        if written > FORMAT:
            raise _newer(self.root, written)
        if written < FORMAT:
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
        self.next_number = runs[-1][0] + 1 if runs else 1
        self._runs: dict[str, Run] = {}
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

    def numbered(self, number: int) -> str:
        """The id of the run whose folder has that number."""
        if number not in self._ids_by_number:
            raise self.damage(self.root / f"{number:06}_*")
        return self._ids_by_number[number]

    @cached_property
    def _ids_by_number(self) -> dict[int, str]:
        return {int(name.partition("_")[0]): run_id for run_id, name in self._names.items()}

    def run(self, run_id: str) -> Run:
        if run_id not in self._runs:
            self._runs[run_id] = self._read_run(run_id)
        return self._runs[run_id]

    def _read_run(self, run_id: str) -> Run:
        path = self.folder_of(run_id) / "run.json"
        try:
            run = _parsed(path.read_bytes())
        except (OSError, ValueError):
            raise self.damage(path) from None
        if run.format > FORMAT:
            raise _newer(path.parent, run.format)
        if (run.study, run.run_id) != (self.study, run_id):
            raise self.damage(path, "is the record of another run")
        return run if run.format == FORMAT else migration.upgraded(self, run)

    def is_pruned(self, run_id: str) -> bool:
        return (self.folder_of(run_id) / "pruned").exists()

    @cached_property
    def withdrawn(self) -> set[str]:
        """The mark is an empty file, so there is nothing in it to damage."""
        marks = ((run_id, f"{self.root}/{name}/withdrawn") for run_id, name in self._names.items())
        return {run_id for run_id, mark in marks if os.path.exists(mark)}

    def withdraw(self, run_ids: list[str]) -> None:
        """The latest first, so that a kill leaves no run standing on a withdrawn one."""
        for run_id in reversed(self.run_ids):
            if run_id in run_ids:
                folder.write_text(self.warehouse, self.folder_of(run_id) / "withdrawn", "")
                self.withdrawn.add(run_id)

    def is_withdrawn(self, run: Run) -> bool:
        """A run that took in no patients goes with the one that did."""
        return run.data_run_id in self.withdrawn

    def good_runs(self, before: str | None = None) -> Iterator[Run]:
        """The latest first."""
        run_ids = self.run_ids[: self.run_ids.index(before)] if before else self.run_ids
        runs = map(self.run, reversed(run_ids))
        return (run for run in runs if run.status != "failed" and not self.is_withdrawn(run))

    def last_good(self) -> Run | None:
        return next(self.good_runs(), None)

    def standing(self) -> Standing | None:
        return self.standing_on(latest) if (latest := self.last_good()) else None

    def standing_on(self, latest: Run) -> Standing:
        kinds = ("evaluation", "data", "service", "accepted")
        evaluation, data, service, accepted = (self._source(latest, kind) for kind in kinds)
        fit = evaluation and self._source(evaluation, "fit")
        return Standing(latest, fit, evaluation, data, service, accepted)

    def _source(self, run: Run | None, kind: str) -> Run | None:
        """The run that it points to or, if that one was withdrawn since, what stood before."""
        while run and (run_id := getattr(run, f"{kind}_run_id")):
            if not self.is_withdrawn(source := self.run(run_id)):
                return source
            run = next(self.good_runs(before=run_id), None)
        return None

    def readable_runs(self, n_runs: int | None = None) -> Iterator[Run]:
        """The latest first, without those whose record is damaged. Given a number, only of so many of the oldest."""
        for run_id in reversed(self.run_ids[:n_runs]):
            with suppress(Damage):
                yield self.run(run_id)

    def version(self, number: int) -> Version | None:
        judged = (
            None  # later patients or a new subgroup may have changed its evidence since the fit
        )
        for run in self.readable_runs(self._up_to_version(number)):
            if run.version == number and run.stores("evaluation"):
                judged = judged or (None if self.is_withdrawn(run) else run)
                if run.stores("fit"):
                    return Version(run, judged or run, self.is_withdrawn(run))
        return None

    def _up_to_version(self, number: int) -> int:
        """A number of runs after which none judged that version. It spares reading years of nights."""
        run_ids = self.run_ids
        for place in range(0, len(run_ids), RUNS_SKIPPED):
            with suppress(Damage):
                # Only the latest fit is judged again, and an older one is that again only after a withdrawal.
                if not self.withdrawn and self.run(run_ids[place]).last_version > number:
                    return place
        return len(run_ids)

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
            return migration.list_files(self, run)
        try:
            return TEXTS.validate_json(path.read_bytes())
        except (OSError, ValueError):
            raise self.damage(path) from None

    def file(self, run_id: str, table: str) -> Path | None:
        """A file that a run stored and still has, once its checksum is seen to hold."""
        name, checksums = f"{table}.parquet", self.checksums(run_id)
        path = self.folder_of(run_id) / name
        if name not in checksums or (not path.exists() and self.is_pruned(run_id)):
            return None
        with suppress(OSError):
            status = path.stat()
            if _checksum(path, status.st_ino, status.st_ctime_ns) == checksums[name]:
                return path
        raise self.damage(path)

    def unlisted(self, run_id: str) -> list[Path]:
        """Files in a run's folder that the run did not store. Nothing reads them."""
        known = {*self.checksums(run_id), *MARKS}
        return [path for path in self.folder_of(run_id).iterdir() if path.name not in known]

    @contextmanager
    def adding(self, run: Run) -> Iterator[Path]:
        """A folder for the run's files. It joins the history whole, or not at all."""
        with folder.draft(self.warehouse) as files:
            yield files
            listed = {path.name: fingerprints.checksum(path) for path in sorted(files.iterdir())}
            (files / "files.json").write_text(json.dumps(listed, indent=1), encoding="utf-8")
            (files / "run.json").write_text(
                run.model_dump_json(indent=1, exclude_none=True), encoding="utf-8"
            )
            name = f"{self.next_number:06}_{run.run_id}"
            folder.move_into_place(files, self.root / name)
        self._names[run.run_id], self._ids_by_number[self.next_number] = name, run.run_id
        self.next_number += 1


@lru_cache(maxsize=10_000)
def _parsed(record: bytes) -> Run:
    return Run.model_validate_json(record)


@lru_cache(maxsize=10_000)
def _checksum(path: Path, *unless_changed: int) -> str:
    """Several nodes of a build read one file."""
    return fingerprints.checksum(path)


def _newer(path: Path, written: int) -> StudyError:
    return StudyError(
        f"{path} has format {written}, from a newer Wardhouse; this one reads format {FORMAT}. "
        "Upgrade Wardhouse."
    )

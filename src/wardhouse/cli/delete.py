"""`wardhouse remove` and `wardhouse prune`: the only two things that delete history."""

import sys
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

from wardhouse import environment
from wardhouse.cli import project
from wardhouse.errors import StudyError, nearest
from wardhouse.report import pages
from wardhouse.store import contracts, folder, marts
from wardhouse.store.history import Damage, History, StudyHistory


def remove(study: str, yes: bool) -> None:
    history, [study] = _open(study)
    _confirm(
        f"Delete all {len(history.of(study).run_ids)} runs of {study}, its results and its report?",
        yes,
    )
    folder.remove(history.warehouse, history.root / study)
    _republish(history)
    print(f"Removed {study}.")
    if study in (name.split(".")[-1] for name in project.listed(project.find())):
        print("It is still in the `studies` var, so the next build will start it afresh.")


def prune(study: str | None, older_than: int, yes: bool) -> None:
    """Each run keeps its record, and the coefficients, performance and drift that history shows."""
    if older_than < 0:
        raise StudyError("--older-than must be 0 or more days.")
    history, studies = _open(study)
    before = datetime.now(UTC).replace(tzinfo=None) - timedelta(days=older_than)
    files = [file for name in studies for file in _prunable(history.of(name), before)]
    if not files:
        print("Nothing to prune.")
        return
    size = (
        f"{sum(file.stat().st_size for file in files) / 1e6:,.1f} MB from "
        f"{len({f.parent for f in files})} runs"
    )
    _confirm(f"Delete {size}?", yes)
    for file in files:
        (file.parent / "pruned").touch()
        file.unlink()
    _republish(history)
    print(f"Deleted {size}.")


def _prunable(history: StudyHistory, before: datetime) -> Iterator[Path]:
    """A run whose record is damaged stays. It can stand only on its own files and the last good's."""
    runs = []
    for run_id in history.run_ids:
        with suppress(Damage):
            runs.append(history.run(run_id))
    good = [run for run in runs if run.status != "failed"][-1:]
    in_use = {
        *history.run_ids[-1:],
        *(own for run in good for own in history.tables_of(run).values()),
    }
    kept = {name for name, mart in contracts.marts().items() if mart.history}
    for run in runs:
        if run.finished_at < before and run.run_id not in in_use:
            stored = history.folder_of(run.run_id).glob("*.parquet")
            yield from (file for file in stored if file.stem not in kept)


def _open(study: str | None) -> tuple[History, list[str]]:
    warehouse = environment.warehouse(project.find())
    if not (warehouse / "history").is_dir():
        raise StudyError(f"{warehouse} has no history. Is WARDHOUSE_DIR set as it is for builds?")
    folder.claim(warehouse)
    history = History(warehouse)
    if study is None:
        return history, history.studies()
    if (study := study.split(".")[-1]) not in history.studies():
        raise StudyError(f"no study `{study}` has been built.{nearest(study, history.studies())}")
    return history, [study]


def _confirm(question: str, yes: bool) -> None:
    if not yes and not sys.stdin.isatty():
        raise StudyError(f"{question} Pass --yes to confirm. Nothing was deleted.")
    if not yes and input(f"{question} [y/N] ").strip().lower() not in ("y", "yes"):
        raise StudyError("nothing was deleted.")


def _republish(history: History) -> None:
    """Afresh, since a copy of the old file would keep deleted rows in its free space."""
    for problem in [*marts.refresh(history, afresh=True), *pages.refresh(history.warehouse)]:
        print(problem, file=sys.stderr)

"""The commands that change the history. Each, if it is killed, is finished by running it again."""

import os
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path

from wardhouse import environment
from wardhouse.cli import project
from wardhouse.errors import StudyError, nearest
from wardhouse.report import pages
from wardhouse.steps.publish import republish
from wardhouse.store import build_database, deleting, folder, owner, worklists
from wardhouse.store.history import History, StudyHistory
from wardhouse.store.runs import Run


def remove(study: str, yes: bool) -> None:
    history, study = _open(), study.split(".")[-1]
    # No study has such a name. The folder goes last, so that until then this can be run again.
    removed = history.root / f"{study}.removed"
    if study in history.studies() or not removed.is_dir():
        n_runs = len(_of(history, study).run_ids)
        _confirm(f"Delete all {n_runs} runs of {study}, its results and its report?", yes)
        if delivery := worklists.destination(history.of(study)):
            print(
                f"Its delivered table, {delivery.table}, will not be marked stale again. Drop it."
            )
        if removed.is_dir():
            folder.remove(history.warehouse, removed)
        os.replace(history.root / study, removed)
    worklists.remove_files(history.warehouse, study)
    pages.remove(history.warehouse, study)
    _republish(history)
    _purge(history.warehouse)
    folder.remove(history.warehouse, removed)
    print(f"Removed {study}.")
    if study in (name.split(".")[-1] for name in project.listed(project.find())):
        print("It is still in the `studies` var, so the next build will start it afresh.")


def prune(study: str | None, older_than: int, yes: bool) -> None:
    if older_than < 0:
        raise StudyError("--older-than must be 0 or more days.")
    history = _open()
    studies = [_of(history, study)] if study else map(history.of, history.studies())
    before = datetime.now(UTC).replace(tzinfo=None) - timedelta(days=older_than)
    files = [file for of_study in studies for file in deleting.prunable(of_study, before)]
    size = (
        f"{sum(file.stat().st_size for file in files) / 1e6:,.1f} MB from "
        f"{len({file.parent for file in files})} runs"
    )
    if files:
        _confirm(f"Delete {size}?", yes)
    for file in files:
        (file.parent / "pruned").touch()
        file.unlink()
    # Also with nothing to delete, since the last call may have been killed here.
    _republish(history)
    _purge(history.warehouse)
    print(f"Deleted {size}." if files else "Nothing to prune.")


def withdraw(study: str, runs: list[str], yes: bool) -> None:
    history = _open()
    of_study = _of(history, study)
    # The latest even if it is withdrawn, so that a second call takes back no more than the first.
    latest = next((run for run in of_study.readable_runs() if run.status != "failed"), None)
    if not (
        chosen := [_run_named(of_study, name) for name in runs] or list(filter(None, [latest]))
    ):
        raise StudyError(f"{of_study.study} has no published run to withdraw.")
    run_ids = deleting.to_withdraw(of_study, chosen)
    if is_done := of_study.withdrawn.issuperset(run_ids):
        print("That run was withdrawn already. To withdraw an earlier one, name it.")
    else:
        what = f"{', '.join(run_ids)} of {of_study.study}"
        _confirm(f"Withdraw {what}, with its scores and any models it fitted?", yes)
    of_study.withdraw(run_ids)
    _republish(history, of_study.study)
    standing = of_study.last_good()
    outcome = f"The marts hold run {standing.run_id}." if standing else "No run stands."
    print(outcome if is_done else f"Withdrawn. {outcome}")


def _run_named(history: StudyHistory, name: str) -> Run:
    if name not in history.run_ids:
        raise StudyError(f"{history.study} has no run `{name}`. The `runs` mart lists them.")
    if (run := history.run(name)).status == "failed":
        raise StudyError(f"run {name} failed, so it published nothing.")
    return run


def assign(target: str) -> None:
    warehouse = _open().warehouse
    owner.assign(warehouse, target)
    print(
        f"{warehouse} belongs to the target {target}. Others publish to folders in {warehouse / 'targets'}."
    )


def _open() -> History:
    warehouse = environment.warehouse(project.find())
    if not (warehouse / "history").is_dir():
        raise StudyError(f"{warehouse} has no history. Is WARDHOUSE_DIR set as it is for builds?")
    folder.claim(warehouse)
    return History(warehouse)


def _of(history: History, study: str) -> StudyHistory:
    if (study := study.split(".")[-1]) not in history.studies():
        raise StudyError(f"no study `{study}` has been built.{nearest(study, history.studies())}")
    return history.of(study)


def _confirm(question: str, yes: bool) -> None:
    if not yes and not sys.stdin.isatty():
        raise StudyError(f"{question} Pass --yes to confirm. Nothing was changed.")
    if not yes and input(f"{question} [y/N] ").strip().lower() not in ("y", "yes"):
        raise StudyError("nothing was changed.")


def _republish(history: History, *delivered: str) -> None:
    """Afresh, since a copy of the old file would keep deleted rows in its free space."""
    warnings, unwritten = republish(history.warehouse, list(delivered), afresh=True)
    for warning in warnings:
        print(warning, file=sys.stderr)
    if unwritten:
        raise StudyError(" ".join(unwritten.values()))


def _purge(warehouse: Path) -> None:
    if kept := build_database.purge(warehouse):
        print(f"The build database keeps {', '.join(kept)}, which no build would make again.")

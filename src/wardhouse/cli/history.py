"""The commands that change the history. Only `remove` and `prune` delete from it."""

import sys
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path

from wardhouse import environment
from wardhouse.cli import project
from wardhouse.errors import StudyError, nearest
from wardhouse.report import pages
from wardhouse.store import contracts, folder, marts, owner
from wardhouse.store.history import History, Run, StudyHistory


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
    """Each run keeps its record, its models, and what the history marts show."""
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


def withdraw(study: str, runs: list[str], yes: bool) -> None:
    history, [study] = _open(study)
    own = history.of(study)
    published = own.last_good()
    chosen = [_run_named(own, name) for name in runs] or [run for run in [published] if run]
    if not chosen:
        raise StudyError(f"{study} has no published run to withdraw.")
    named = {run.data_run_id or run.run_id for run in chosen}
    # A later run that kept a withdrawn fit has the same training rows, and would go on serving it.
    chosen += [run for run in own.good_runs() if run.fit_run_id in named]
    run_ids = list(dict.fromkeys(run.data_run_id or run.run_id for run in chosen))
    standing = next((run for run in own.good_runs() if run.data_run_id not in run_ids), None)
    sources = set(own.tables_of(standing).values()) if standing else set()
    if any((own.folder_of(source) / "pruned").exists() for source in sources):
        raise StudyError(
            "the run before was pruned, so nothing could stand. Build from mended data first."
        )
    _confirm(
        f"Withdraw {', '.join(run_ids)} of {study}, with its scores and any models it fitted?", yes
    )
    own.withdraw(run_ids)
    _republish(history)
    print("Withdrawn.", f"The marts hold run {standing.run_id}." if standing else "No run stands.")


def _run_named(history: StudyHistory, name: str) -> Run:
    if name not in history.run_ids:
        raise StudyError(f"{history.study} has no run `{name}`. The `runs` mart lists them.")
    if (run := history.run(name)).status == "failed":
        raise StudyError(f"run {name} failed, so it published nothing.")
    return run


def assign(target: str) -> None:
    warehouse = _open(None)[0].warehouse
    owner.assign(warehouse, target)
    print(
        f"{warehouse} belongs to the target {target}. Others publish to folders in {warehouse / 'targets'}."
    )


def _prunable(history: StudyHistory, before: datetime) -> Iterator[Path]:
    """A run whose record is damaged stays. It can stand only on its own files and the last good's."""
    runs = list(history.readable_runs())
    good = [run for run in runs if run.status != "failed"]
    good = good[:1] + [run for run in good if not history.is_withdrawn(run)][:1]
    in_use = {
        *history.run_ids[-1:],
        *(own for run in good for own in history.tables_of(run).values()),
    }
    kept = {name for name, mart in contracts.marts().items() if mart.history}
    kept |= {"stored_models", "fitted_models"}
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
        raise StudyError(f"{question} Pass --yes to confirm. Nothing was changed.")
    if not yes and input(f"{question} [y/N] ").strip().lower() not in ("y", "yes"):
        raise StudyError("nothing was changed.")


def _republish(history: History) -> None:
    """Afresh, since a copy of the old file would keep deleted rows in its free space."""
    for problem in [*marts.refresh(history, afresh=True), *pages.refresh(history.warehouse)]:
        print(problem, file=sys.stderr)

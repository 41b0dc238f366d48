"""What a study's history means for tonight: the run to build on, and the sizes to hold it to."""

from contextlib import suppress
from datetime import timedelta
from typing import Any

from wardhouse import log
from wardhouse.spec import edits
from wardhouse.spec.study import Study
from wardhouse.store.history import Damage, Run, StudyHistory

Row = dict[str, Any]
SIZE_MEMORY = timedelta(days=31)


def last_good(history: StudyHistory, *, is_forgiving: bool) -> tuple[Run | None, dict[str, str]]:
    """The run that tonight builds on, and its files, each seen to be as it was written."""
    run, files = None, {}

    def forgive(damage: Damage) -> None:
        if not is_forgiving:
            raise damage
        log.warning(f"{history.study}: {damage.cause}, so this run does without it.")

    try:
        run = history.last_good()
    except Damage as damage:
        forgive(damage)
    sources = history.tables_of(run) if run else {}
    for source in set(sources.values()):
        try:
            history.strays += history.unlisted(source)
        except Damage as damage:
            forgive(damage)
            sources = {table: own for table, own in sources.items() if own != source}
    for table, source in sources.items():
        try:
            if file := history.file(source, table):
                files[table] = str(file)
        except Damage as damage:
            forgive(damage)
    for stray in history.strays:
        path = stray.relative_to(history.warehouse)
        log.warning(
            f"{history.study}: {path} is no part of the history, and is ignored. Move it elsewhere."
        )
    return run, files


def settings_of(run: Run) -> Study:
    return Study.model_validate_json(run.settings or "")


def since(previous: Run, study: Study) -> Row:
    """What the user has edited, so that what follows from it is not taken for a change in the data."""
    then = settings_of(previous)
    # Scores of another outcome, or under other ids, say nothing of this one.
    has_same_outcome = edits.has_same_outcome(then, study) and then.id == study.id
    if then.id and previous.n_scored and not has_same_outcome:
        log.warning(
            f"{previous.study}: `id` or `outcome` was edited, so `first_scores` starts afresh."
        )
    return {
        "has_same_outcome": has_same_outcome,
        "edits": {
            "predictors": sorted(edits.edited_predictors(then, study)),
            "id": then.id != study.id,
            "outcome": edits.has_edited_outcome(then, study),
            "rows": (then.where, then.score) != (study.where, study.score),
        },
    }


def peaks(history: StudyHistory, study: Study) -> Row:
    """The most rows, and eligible rows, in the last good run's month, and since a loss was accepted."""
    runs: list[Run] = []
    with suppress(Damage):
        for run in history.good_runs():
            if runs and run.finished_at < runs[0].finished_at - SIZE_MEMORY:
                break
            runs.append(run)
            if run.is_shrinkage_accepted or run.is_change_accepted:
                break
    wheres = {
        text: Study.model_validate_json(text).where for text in {r.settings or "" for r in runs}
    }
    alike = [run for run in runs if wheres[run.settings or ""] == study.where]
    return {
        "peak_n_rows": max((run.n_rows or 0 for run in runs), default=None),
        "peak_n_eligible": max((run.n_eligible or 0 for run in alike), default=None),
    }


def format_1_runs(history: StudyHistory) -> list[Row]:
    """Its first scores say only when they were given. These say by which run and version."""
    runs = (run for run in history.readable_runs() if run.status in ("fitted", "scored"))
    return [
        run.model_dump(mode="json", include={"run_id", "finished_at", "version"}) for run in runs
    ]

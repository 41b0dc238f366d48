"""Finding an earlier version of a model in the history, and seeing that it still scores as it did."""

import re
from contextlib import suppress
from typing import Any

import duckdb
from pydantic import BaseModel

from wardhouse.errors import StudyError, nearest
from wardhouse.modelling.model import Model
from wardhouse.registry import stored
from wardhouse.spec import edits
from wardhouse.spec.study import Study
from wardhouse.sql import read_parquet, rows_of
from wardhouse.store.history import Run, StudyHistory


class Held(BaseModel):
    """An earlier fit's model: the one that `serve` names or, without it, last night's in service."""

    analysis: str
    model: str
    version: int
    verdict: str  # when it was last validated
    headline: float | None  # its AUC or concordance then
    definition: str
    macro_sql: str | None


def held(
    cursor: duckdb.DuckDBPyConnection, history: StudyHistory, study: Study, service_file: str | None
) -> Held | None:
    if study.serve and study.serve.model and study.serve.version:
        try:
            return _find(cursor, history, study, study.serve.model, study.serve.version)
        except StudyError as error:
            place = f"`serve` names version {study.serve.version} of `{study.serve.model}`"
            raise StudyError(f"{place}, but {error}", check="served_model_is_whole") from None
    for row in rows_of(cursor, f"from {read_parquet([service_file])}") if service_file else ():
        with suppress(StudyError):  # it is only there to fall back on
            return row["model"] and _find(cursor, history, study, row["model"], row["version"])
    return None


def named(name: str, study: Study, rows: list[dict[str, Any]]) -> dict[str, Any]:
    """The one of these stored models with that name. A search's also answers to its analysis's."""
    searches = [key for key, settings in study.chosen.items() if settings.is_search]
    found = [row for row in rows if name == row["model"] or name == row["analysis"] in searches]
    if len(found) > 1:
        raise StudyError("two analyses have a model of that name. Rename the formula.")
    if not found:
        names = sorted(row["model"] for row in rows)
        raise StudyError(f"that fit's models are {', '.join(names)}.{nearest(name, names)}")
    return found[0]


def _find(
    cursor: duckdb.DuckDBPyConnection, history: StudyHistory, study: Study, name: str, version: int
) -> Held:
    runs = [run for run in history.readable_runs() if run.version == version]
    run = next((run for run in runs if run.status == "fitted"), None)
    if run is None:
        raise StudyError(
            "this output folder has no such version. Choose one from `model_versions`."
        )
    if history.is_withdrawn(run):
        raise StudyError("the run that fitted it was withdrawn. Choose another version.")
    # Later patients or a new subgroup may have changed its verdict since it was fitted.
    judged_by = next(own for own in runs if not history.is_withdrawn(own)).source_of("evaluation")
    models = history.file(run.run_id, "stored_models")
    verdicts, figures = (history.file(judged_by, own) for own in ("fitted_models", "performance"))
    if not (models and verdicts and figures):
        raise StudyError("release 0.1.0's `prune` deleted its models. Choose another version.")
    rows = rows_of(
        cursor,
        f"""select stored.*, fitted.verdict as last_verdict, figures.estimate as headline
        from {read_parquet([models])} as stored
        inner join {read_parquet([verdicts])} as fitted using (analysis, model)
        inner join {read_parquet([figures])} as figures using (analysis, model)
        where figures.is_headline and figures.metric in ('auc', 'concordance')""",
    )
    then = Study.model_validate_json(run.settings or "")
    row = named(name, then, [row for row in rows if row.get("model_version", version) == version])
    model = stored.load_unchanged(row["definition"])
    _require_same_meaning(model, run, then, study)
    _require_own_values(model, study)
    return Held(**row | {"version": version, "verdict": row["last_verdict"]})


def _require_same_meaning(model: Model, run: Run, then: Study, now: Study) -> None:
    remedy = f"Undo that edit (`runs.settings` of run {run.run_id} has the block as it was), or"
    remedy += " remove `version`, build, and approve a new one."
    if not edits.has_same_outcome(then, now):
        raise StudyError(f"it predicts the `outcome` as it was before an edit. {remedy}")
    if changed := sorted(edits.edited_predictors(then, now) & model.inputs()):
        names = ", ".join(f"`{name}`" for name in changed)
        raise StudyError(
            f"the block no longer cleans {names} as it did, so scores would move. {remedy}"
        )


def _require_own_values(model: Model, study: Study) -> None:
    """A rank or a mean over other patients would move a score whenever their records do."""
    own_rows = "|".join(re.escape(key) for key in (study.id, study.patient) if key) or "(?!)"
    window = rf"""(?i)\bover\s*\((?!\s*partition\s+by\s+"?({own_rows})(?!\w))"""
    for name in sorted(model.inputs()):
        if re.search(window, study.inputs[name].expression or ""):
            raise StudyError(
                f"the `expression` of `{name}` looks at other patients' rows, so scores would move. "
                "Use fixed numbers in it, remove `version`, build, and approve a new one."
            )

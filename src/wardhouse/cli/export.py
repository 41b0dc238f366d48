"""`wardhouse export`: a study's model as a file that may leave the hospital."""

from importlib.metadata import version
from pathlib import Path

import duckdb
import pandas as pd

from wardhouse import environment
from wardhouse.cli import project
from wardhouse.data.imputation import rounded_outwards
from wardhouse.errors import StudyError, nearest
from wardhouse.modelling.learner import Row
from wardhouse.modelling.model import Model
from wardhouse.registry import stored, versions
from wardhouse.registry.exchange import ModelFile, Provenance, Summary
from wardhouse.report.disclosure import is_small, to_hide
from wardhouse.spec.study import Study
from wardhouse.sql import identifier, literal, rows_of
from wardhouse.store.marts import open_marts


def export(study: str, directory: str, model: str | None) -> None:
    name = study.split(".")[-1]
    with open_marts(environment.warehouse(project.find())) as marts:
        blocks = dict(
            marts.sql("select study, settings from studies where run_id is not null").fetchall()
        )
        if name not in blocks:
            raise StudyError(f"no study `{name}` has been published.{nearest(name, blocks)}")
        settings = Study.model_validate_json(blocks[name])
        row = _chosen(marts, name, settings, model)
        found = stored.load(row["definition"])
        patients = _training_patients(marts, name, row["model_version"])
        file = ModelFile.of(
            found,
            _provenance(marts, settings, row, patients),
            _population(settings, found, patients),
        )
    path = Path(directory) / "model.json"
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.exists() and path.read_text(encoding="utf-8") != file.to_json():
        raise StudyError(f"{path} holds another model. Remove it, or name another folder.")
    path.write_text(file.to_json(), encoding="utf-8")
    print(
        f"Wrote {path}: version {row['model_version']} of {row['model']}. Its verdict is: {row['verdict']}."
    )


def _chosen(marts: duckdb.DuckDBPyConnection, name: str, study: Study, model: str | None) -> Row:
    """The model in service or, if one is named, that of the latest fit."""
    rows = rows_of(marts, f"from stored_models where study = {literal(name)}")
    if model:
        latest = max(row["model_version"] for row in rows)
        row = versions.named(model, study, [row for row in rows if row["model_version"] == latest])
    elif serving := [row for row in rows if row["is_in_service"]]:
        [row] = serving
    else:
        raise StudyError(f"{name} has no model in service. Name one with --model.")
    if row["analysis"] == "existing":
        raise StudyError(f"`{row['model']}` was not fitted here. Name one that was with --model.")
    return row


def _training_patients(marts: duckdb.DuckDBPyConnection, name: str, number: int) -> pd.DataFrame:
    """Those whom that version saw, as their records stand today."""
    return marts.sql(
        f"""from main.{identifier(f"_cohort_{name}")} where ":part" = 'train' and ":source_row" in (
            select source_row from patients where study = {literal(name)} and first_version <= {number})"""
    ).df()


def _provenance(
    marts: duckdb.DuckDBPyConnection, study: Study, row: Row, patients: pd.DataFrame
) -> Provenance:
    own = " and ".join(f"{key} = {literal(row[key])}" for key in ("study", "analysis", "model"))
    [fit] = rows_of(marts, f"from model_versions where {own} and version = {row['model_version']}")
    [headline] = rows_of(
        marts,
        f"""select validation, metric, estimate from performance_history
        where {own} and run_id = {literal(fit["run_id"])} and is_headline and metric in ('auc', 'concordance')""",
    )
    n_events = int(patients[":outcome"].sum())
    is_hidden = is_small(study.min_cell_count, n_events, len(patients) - n_events)
    return Provenance(
        **{key: fit[key] for key in ("study", "model", "version", "n_patients")},
        **headline,
        fitted_at=f"{fit['fitted_at']:%Y-%m-%d}",
        wardhouse=version("wardhouse"),
        outcome=study.outcome.label or study.outcome.column or "the event",
        verdict=row["verdict"],
        share_with_event=None
        if is_hidden or patients.empty
        else round(n_events / len(patients), 3),
    )


def _population(study: Study, model: Model, patients: pd.DataFrame) -> dict[str, Summary]:
    summaries, limit = {}, study.min_cell_count
    for variable in (own for own in model.encoder.scalars if own.name in model.inputs()):
        values = patients[variable.name].dropna()
        summary = summaries[variable.name] = Summary(unit=study.predictors[variable.name].unit)
        if variable.levels:
            counts = values.value_counts()
            hidden = to_hide(counts.tolist(), limit)
            shown = (item for number, item in enumerate(counts.items()) if number not in hidden)
            summary.shares = {
                level: round(n / len(values), 3) for level, n in shown if level in variable.levels
            }
            if len(model.variables()) == 1 and is_small(
                limit, *pd.crosstab(values, patients[":outcome"]).to_numpy().flat
            ):
                raise StudyError(
                    "a model of one predictor restates its counts, and some are small. It is not exported."
                )
        elif len(values) >= limit:
            summary.mean, summary.sd = (
                float(f"{own:.4g}") for own in (values.mean(), values.std())
            )
            summary.usual = rounded_outwards(*values.quantile([0.01, 0.99]))
    return summaries

"""`wardhouse export`: what may leave the hospital: a study's model as a file, and a manuscript."""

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
from wardhouse.report.disclosure import blur, is_small
from wardhouse.report.manuscript import Manuscript
from wardhouse.report.results import Results
from wardhouse.report.subjects import PublishedStudy
from wardhouse.service import choice, stored, versions
from wardhouse.service.exchange import ModelFile, Provenance, Summary
from wardhouse.spec.study import Study
from wardhouse.sql import identifier, literal, rows_of
from wardhouse.store.marts import open_marts


def export(study: str, directory: str, model: str | None) -> None:
    name, folder = study.split(".")[-1], Path(directory)
    if (folder / "manuscript.docx").exists() or (folder / "model.json").exists():
        raise StudyError(
            f"{folder} holds an earlier export, which someone may have edited. Name another folder."
        )
    warehouse = environment.warehouse(project.find())
    with open_marts(warehouse) as marts:
        studies = PublishedStudy.all_in(marts, warehouse)
        if name not in studies:
            raise StudyError(f"no study `{name}` has been published.{nearest(name, studies)}")
        published = studies[name]
        row = _chosen(published, model)
        with published.results(
            published.latest_fit(row) if model else published.in_service()
        ) as results:
            Manuscript(results).save(folder)
            print(f"Wrote {folder / 'manuscript.docx'} and {folder / 'figures'}.")
            try:
                file = _model_file(marts, results, row)
            except StudyError as error:
                raise StudyError(f"there is no model.json: {error}") from None
    (folder / "model.json").write_text(file.to_json(), encoding="utf-8")
    about = file.provenance
    print(
        f"Wrote {folder / 'model.json'}: version {about.version} of {about.model}. Its verdict is: {about.verdict}."
    )


def _chosen(study: PublishedStudy, model: str | None) -> Row | None:
    """The model in service or, if one is named, that of the latest fit."""
    if not model:
        return next(iter(study.rows("stored_models", "is_in_service")), None)
    rows = study.rows("stored_models", f"model_version = {study.latest.version}")
    candidates = [versions.candidate_of(row, study.latest.block) for row in rows]
    return rows[candidates.index(choice.named(model, candidates))]


def _model_file(marts: duckdb.DuckDBPyConnection, results: Results, row: Row | None) -> ModelFile:
    study = results.settings
    if row is None:
        raise StudyError("no model is in service. Name one with --model.")
    if row["analysis"] == "existing":
        raise StudyError(f"`{row['model']}` was not fitted here. Name one that was with --model.")
    model = stored.load(row["definition"])
    if results.restates_counts(row, model):
        raise StudyError(
            "this model restates a table of counts, and some are small. It is not exported."
        )
    patients = _training_patients(marts, row["study"], row["model_version"])
    return ModelFile.of(
        model, _provenance(marts, study, row, patients), _population(study, model, patients)
    )


def _training_patients(marts: duckdb.DuckDBPyConnection, name: str, number: int) -> pd.DataFrame:
    """Those whom that version saw, as their records stand today."""
    return marts.sql(
        f"""from main.{identifier(f"_cohort_{name}")} where ":part" = 'train' and ":source_row" in (
            select source_row from patients where study = {literal(name)} and first_version <= {number})"""
    ).df()


def _provenance(
    marts: duckdb.DuckDBPyConnection, study: Study, row: Row, patients: pd.DataFrame
) -> Provenance:
    of_model = " and ".join(
        f"{key} = {literal(row[key])}" for key in ("study", "analysis", "model")
    )
    [fit] = rows_of(
        marts, f"from model_versions where {of_model} and version = {row['model_version']}"
    )
    [headline] = rows_of(
        marts,
        f"""select validation, metric, estimate from performance_history
        where {of_model} and run_id = {literal(fit["run_id"])} and is_headline and metric in ('auc', 'concordance')""",
    )
    n_events = int(patients[":outcome"].sum())
    is_hidden = is_small(study.min_cell_count, n_events, len(patients) - n_events)
    return Provenance(
        **{key: fit[key] for key in ("study", "model", "version", "n_patients")},
        **headline
        | {"estimate": headline["estimate"] and round(headline["estimate"], 2 if is_hidden else 4)},
        fitted_at=f"{fit['fitted_at']:%Y-%m-%d}",
        wardhouse=version("wardhouse"),
        outcome=study.outcome.label or study.outcome.column or "the event",
        verdict=row["verdict"],
        share_with_event=None
        if is_hidden or patients.empty
        else round(study.sampling.prevalence if study.sampling else n_events / len(patients), 3),
    )


def _population(study: Study, model: Model, patients: pd.DataFrame) -> dict[str, Summary]:
    summaries, limit = {}, study.min_cell_count
    for variable in (scalar for scalar in model.encoder.scalars if scalar.name in model.inputs()):
        values = patients[variable.name].dropna()
        summary = summaries[variable.name] = Summary(unit=study.predictors[variable.name].unit)
        if variable.levels:
            counts = values.value_counts()
            blurred = zip(counts.index, blur(counts.tolist(), limit), strict=True)
            summary.shares = {
                level: round(n.low / len(values), 3)
                for level, n in blurred
                if n.is_exact and level in variable.levels
            }
        elif len(values) >= limit:
            summary.mean, summary.sd = (
                float(f"{moment:.4g}") for moment in (values.mean(), values.std())
            )
            summary.usual = rounded_outwards(*values.quantile([0.01, 0.99]))
    return summaries

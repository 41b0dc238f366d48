"""A model for another hospital: its parameters as they are, and the statistics beside them made rough."""

from importlib.metadata import version
from typing import Any

import pandas as pd

from wardhouse.data.encoder import Encoder, Variable
from wardhouse.data.imputation import roughly, rounded_outwards
from wardhouse.disclosure.counts import is_small, rough_share
from wardhouse.disclosure.evidence import Evidence, Row
from wardhouse.disclosure.predictors import Predictors
from wardhouse.errors import StudyError
from wardhouse.modelling.model import Model
from wardhouse.service import stored
from wardhouse.service.exchange import ModelFile, Provenance, Summary
from wardhouse.sql import identifier

# The keys of a predictor that say what its values mean, and not where one hospital keeps them.
SHARED_RULES = ("type", "missing", "if_missing", "range", "at_limit", "cuts", "labels", "levels")
REMEDY = (
    "Raise `min_frequency`, merge a small level with another in `levels`, or use fewer `horizons`."
)


def of(evidence: Evidence, predictors: Predictors, row: Row) -> ModelFile:
    if row["analysis"] == "existing":
        raise StudyError(f"`{row['model']}` was not fitted here. Name one that was with --model.")
    model = row["stored"].for_export(evidence.limit)
    if row["withheld"]:
        raise StudyError(f"it is withheld, as {row['withheld']}. {REMEDY}")
    # The file names every level that has a term, and its imputation rests on each one's share.
    model = _without_unread(model)
    if rare := [variable.name for variable in model.encoder.scalars if predictors.rare(variable)]:
        raise StudyError(
            f"it is withheld, as under {evidence.limit} patients have one value of `{rare[0]}`, and the "
            f"file would tell how many. {REMEDY}"
        )
    # An exact mean of whole numbers tells how many it is the mean of. Only a version from 0.1.0 has one.
    starts = model.encoder.imputer.start if model.encoder.imputer else ()
    for variable, start in zip(model.encoder.scalars, starts, strict=False):
        if start != roughly(start) and is_small(evidence.limit, predictors.n_gaps(variable.name)):
            raise StudyError(
                f"it is withheld, as it would tell how few patients lack `{variable.name}`. Export a later fit."
            )
    [fit] = evidence.rows(f"from {evidence.of('fitted_models', row)}")
    bare = _bare(model, fit["n_patients"], evidence.limit)
    return ModelFile(
        provenance=_provenance(evidence, row, fit),
        population=_population(evidence, predictors, model),
        model=bare,
        probe_risks=stored.probe(bare).tolist(),
    )


def _without_unread(model: Model) -> Model:
    """Of a predictor that it never reads, only the place stays, since the others are known by theirs."""
    encoder, inputs = model.encoder, model.inputs()
    unread = {k for k, variable in enumerate(encoder.scalars) if variable.name not in inputs}
    variables = list(encoder.variables)
    for k in unread:
        levels = tuple(map(str, range(len(variables[k].levels))))
        variables[k] = Variable(name=f":unread {k}", levels=levels)
    terms = (
        term.model_copy(update={"name": f":unread {k}"})
        if unread & {f.variable for f in term.factors}
        else term
        for k, term in enumerate(encoder.terms)
    )
    if imputer := encoder.imputer:
        start = tuple(0.0 if k in unread else value for k, value in enumerate(imputer.start))
        imputer = imputer.model_copy(update={"start": start})
    blank = Encoder(
        variables=tuple(variables), terms=tuple(terms), imputer=imputer, is_folded=encoder.is_folded
    )
    return model.model_copy(update={"encoder": blank})


def _provenance(evidence: Evidence, row: Row, fit: Row) -> Provenance:
    study, limit, n = evidence.settings, evidence.limit, fit["n_patients"]
    [first] = evidence.rows(
        f"from {evidence.of('model_versions', row)} where version = {row['model_version']}"
    )
    share = rough_share(fit["n_events"] / n, n, limit)
    is_near_all = is_small(limit, evidence.n_patients - n)
    return Provenance(
        **{key: row[key] for key in ("model", "verdict", "validation", "metric")},
        study=evidence.run.study,
        version=row["model_version"],
        n_patients=evidence.n_patients if is_near_all else n,
        estimate=row["estimate"] and round(row["estimate"], 4),
        fitted_at=f"{first['fitted_at']:%Y-%m-%d}",
        wardhouse=version("wardhouse"),
        outcome=study.outcome.label or study.outcome.column or "the event",
        share_with_event=study.prevalence or (None if study.survey else share),
    )


def _population(evidence: Evidence, predictors: Predictors, model: Model) -> dict[str, Summary]:
    """Of those whom that version saw, as their records stand today."""
    run = evidence.run
    patients = evidence.frame(
        f"""from marts.main.{identifier(f"_cohort_{run.study}")} where ":part" = 'train' and ":source_row" in (
            select source_row from {evidence.of("marts.main.patients")} where first_version <= {run.version})"""
    )
    return {
        variable.name: _summary(evidence, variable, patients[variable.name].dropna(), predictors)
        for variable in model.encoder.scalars
        if variable.name in model.inputs()
    }


def _summary(
    evidence: Evidence, variable: Variable, values: pd.Series, predictors: Predictors
) -> Summary:
    summary = Summary(unit=evidence.settings.predictors[variable.name].unit)
    if variable.name in predictors.masked:
        return summary
    if variable.levels:
        summary.shares = {
            str(level): rough_share(share, len(values), evidence.limit)
            for level, share in values.value_counts(normalize=True).items()
            if level in variable.levels
        }
    elif len(values) >= evidence.limit:
        summary.mean, summary.sd = roughly(values.mean()), roughly(values.std())
        summary.usual = rounded_outwards(*values.quantile([0.01, 0.99]))
    return summary


def _bare(model: Model, n_patients: int, limit: int) -> Model:
    """Without SQL, the names of rare levels, the ends of the patients' values, or how many have each code."""

    def variable(original: Variable) -> Variable:
        if feature := original.feature:  # its limits are round already
            share = rough_share(feature.share, n_patients, limit)
            return original.model_copy(update={"feature": feature._replace(share=share)})
        rules = {key: original.cleaning[key] for key in SHARED_RULES if key in original.cleaning}
        low, high = (end / original.unit for end in original.seen)
        changes = {"merged": (), "unlike": (), "cleaning": rules, "low": low, "high": high}
        return original.model_copy(update=changes | {"mean": roughly(original.mean)})

    encoder = model.encoder
    changes: dict[str, Any] = {
        "variables": tuple(map(variable, encoder.variables)),
        "terms": tuple(term.model_copy(update={"sql": None}) for term in encoder.terms),
        "idle": (),
    }
    return model.model_copy(update={"encoder": encoder.model_copy(update=changes)})

"""What the `fit` step needs beside the learners: the fits' fingerprint, their storage, and their challenge."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from pkgutil import resolve_name

import numpy as np
import pandas as pd

from wardhouse import fingerprints, log
from wardhouse.data.cohort import Cohort
from wardhouse.errors import StudyError
from wardhouse.evaluation import comparison
from wardhouse.evaluation.analysis import Analysis
from wardhouse.evaluation.leaderboard import Judged
from wardhouse.modelling.learner import Predictions, Row
from wardhouse.modelling.model import Model
from wardhouse.modelling.validation import Fit
from wardhouse.runtime.cohort import clean_values
from wardhouse.runtime.nodes import Inputs
from wardhouse.spec.analysis import RECALIBRATED_IN_SERVICE, RECALIBRATION
from wardhouse.sql import literal, rows_of


@contextmanager
def naming(analysis: str) -> Iterator[None]:
    """Says in any message which analysis it is of."""
    try:
        yield
    except StudyError as error:
        raise StudyError(f"{analysis}: {error}", check=error.check) from None


def fingerprint(cohort: Cohort, analyses: dict[str, Analysis]) -> str:
    """Of all that a learner is given, and of the code that it runs."""
    data, study = cohort.raw_training, cohort.study
    site = None if cohort.site is None else cohort.site.codes[cohort.training_rows]
    digest = hashlib.sha256(data.encoder.model_dump_json().encode())
    digest.update(study.model_dump_json(include={"analyses", "missing", "seed"}).encode())
    for name, analysis in analyses.items():
        with naming(name):
            digest.update(analysis.fingerprint().encode())
    for buffer in (*data.buffers(), b"none" if site is None else site.tobytes()):
        digest.update(buffer)
    return fingerprints.text(digest.hexdigest() + fingerprints.fitting_code())


def rows_of_fits(fits: list[Fit]) -> list[Row]:
    return [{"definition": json.dumps(fit.model_dump(), default=np.generic.item)} for fit in fits]


def fits_of(rows: list[Row], analysis: str) -> list[Fit]:
    definitions = (row["definition"] for row in rows if row["analysis"] == analysis)
    return [Fit.model_validate(json.loads(definition)) for definition in definitions]


def warn_of_treatment(inputs: Inputs) -> None:
    """Nothing can allow for what was done to patients before the study had a list."""
    treated = f"from {inputs.rows('cohort')} where part = 'train' and is_treated and trial_weight is null limit 1"
    if inputs.study.outcome.treated and rows_of(inputs.cursor, treated):
        log.warning(
            f"{inputs.name}: some training patients were treated, and not from this study's list. Its risks "
            "are those under that care."
        )


def recalibration(
    inputs: Inputs, cohort: Cohort, stored_fits: list[Row] | None
) -> dict[str, Analysis]:
    """That analysis, if the approved version has drifted. Fits that are only judged again keep the one they had."""
    plan, keys, about, original = inputs.plan, ("version", "analysis", "model"), Row(), None
    is_free = RECALIBRATED_IN_SERVICE not in cohort.study.model_names()
    if stored_fits is None and is_free and cohort.study.approved_version and plan.served_model:
        about, original = dict(zip(keys, plan.served_model, strict=True)), inputs.in_service
    for fit in fits_of(stored_fits or [], RECALIBRATION):
        about, original = fit.fitted.details, getattr(fit.fitted.model, "original", None)
    if not original or original.gives_points:
        return {}
    scores = inputs.frame(
        f"""select patient_id, risk, epoch(coalesce(predicted_at, scored_at)) / 86400 as day
        from {inputs.rows("first_scores")}
        where is_prospective and (model_version, analysis, model) = ({", ".join(literal(about[k]) for k in keys)})
        order by patient_id, horizon_days"""
    )
    n_horizons = max(1, len(original.horizons))
    patients, risks = scores[::n_horizons], scores["risk"].to_numpy().reshape(-1, n_horizons)
    rows = pd.Index(cohort.patient_id).get_indexer(patients["patient_id"])
    order = np.argsort(rows)[(rows < 0).sum() :]
    if not len(order):
        return {}
    settings, first_scores = (
        cohort.study.possible[RECALIBRATION],
        Predictions("prospective", rows[order], risks[order]),
    )
    analysis = resolve_name(settings.analysis)(
        settings, cohort, original, about, first_scores, patients["day"].to_numpy()[order]
    )
    return {RECALIBRATION: analysis} if stored_fits is not None or analysis.is_called_for else {}


def challenges(
    inputs: Inputs, cohort: Cohort, judged: list[Judged], model: Model, version: int
) -> Iterator[Row]:
    """Rows of `challengers`: each of tonight's models against one of an earlier version."""
    served = _on_unseen(inputs, cohort, model, version) if cohort.study.id else None
    for challenger in judged if served else ():
        about = {"analysis": challenger.analysis, "model": challenger.evaluation.name}
        # Each patient has one held-out risk: from a fold or, if they are later, from the whole fit.
        for validation in ("cross_validation", "later", "external"):
            if served and (tested := challenger.evaluation.tested.get(validation)):
                for row in comparison.challenge(tested, served, model.horizons):
                    yield row | about | {"validation": validation}


def _on_unseen(inputs: Inputs, cohort: Cohort, model: Model, version: int) -> Predictions | None:
    """A version's risks for the people with an outcome of whom it never saw a row."""
    unseen = f"""(
        from {inputs.rows("cohort")} where part in ('train', 'later') and coalesce(first_version > {version}, true)
        and coalesce(person not in (
            select person from {inputs.rows("cohort")} where first_version <= {version} and person is not null
        ), true)
    )"""
    ids = inputs.frame(f"select patient_id from {unseen} order by source_row")["patient_id"]
    clean = clean_values(inputs, unseen, model)
    is_complete = clean[sorted(model.inputs())].notna().all(axis=1) | bool(model.encoder.imputer)
    is_scored = (is_complete & model.refusals(clean).isna()).to_numpy()
    rows = pd.Index(cohort.patient_id).get_indexer(ids[is_scored])
    if not len(rows):
        return None
    order, risks = np.argsort(rows), model.predict(clean[is_scored])
    return Predictions("unseen", rows[order], risks[order], are_points=model.gives_points)

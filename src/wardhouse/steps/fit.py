"""Fitting and judging one study's models. Fits that nothing has changed come from the history."""

import hashlib
import json
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import combinations
from pkgutil import resolve_name

import numpy as np
from threadpoolctl import threadpool_limits

from wardhouse import fingerprints, log
from wardhouse.data.cohort import Cohort
from wardhouse.errors import StudyError
from wardhouse.evaluation import comparison, tables
from wardhouse.evaluation.analysis import Analysis
from wardhouse.evaluation.evaluate import Evaluation, evaluate
from wardhouse.evaluation.leaderboard import Judged
from wardhouse.evaluation.metrics import Tested
from wardhouse.modelling import validation
from wardhouse.modelling.learner import Row
from wardhouse.modelling.validation import Fit
from wardhouse.sql import read_parquet
from wardhouse.steps import serving, work
from wardhouse.steps.inputs import Inputs, read_cohort
from wardhouse.steps.results import Results


def run(inputs: Inputs, plan: Row) -> Row:
    """Writes the study's results, and returns its row of the `fit` model."""
    started, held = time.monotonic(), serving.held_in(plan)
    # BLAS gets one thread: on small matrices more are far slower, and results would depend on
    # their number. The folds use the cores.
    with threadpool_limits(1):
        cohort = read_cohort(inputs, json.loads(plan["recipe"])["readings"][0]["numbered_rows"])
        for suspect in cohort.suspects[:1]:
            log.warning(f"{inputs.name}: {suspect.message}")
        analyses = {
            name: resolve_name(own.analysis)(own, cohort)
            for name, own in cohort.study.chosen.items()
        }
        fingerprint = _fingerprint(cohort, analyses)
        is_refitted = fingerprint != plan["previous_fit_fingerprint"] or plan["is_full_refresh"]
        fits = {} if is_refitted else _stored_fits(inputs, plan["previous_files"]["fits"])
        version = plan["next_version"] if is_refitted else json.loads(plan["previous"])["version"]
        results, judged = Results(inputs.name, plan["run_id"], version), []
        prospective = serving.records(inputs, cohort, held)
        for name, analysis in analyses.items():
            with _named(name):
                if is_refitted:
                    log.info(f"{inputs.name}: fitting {name}")
                    fits[name] = analysis.fit()
                judged += _judge(name, analysis, fits[name], prospective, results)
        results.add([("model_comparisons", _across_analyses(cohort, judged))])
        alarms = serving.run(inputs, cohort, judged, held, prospective, results)
        if cohort.is_imputed:
            results.add(tables.imputed_values(cohort))
    seconds = time.monotonic() - started
    results.write(inputs.cursor)
    if is_refitted:
        _store_fits(inputs, fits)
    else:
        log.info(f"{inputs.name}: nothing that can change a fit has changed, so it is not refitted")
    return alarms | {
        "is_refitted": is_refitted,
        "fit_fingerprint": fingerprint,
        "fit_seconds": seconds,
        "version": version,
    }


@contextmanager
def _named(analysis: str) -> Iterator[None]:
    try:
        yield
    except StudyError as error:
        raise StudyError(f"{analysis}: {error}", check=error.check) from None


def _fingerprint(cohort: Cohort, analyses: dict[str, Analysis]) -> str:
    """Of all that a learner is given, and of the code that it runs."""
    data, study = cohort.raw_training, cohort.study
    site = None if cohort.site is None else cohort.site.codes[cohort.training_rows]
    digest = hashlib.sha256(data.encoder.model_dump_json().encode())
    digest.update(study.model_dump_json(include={"analyses", "missing", "seed"}).encode())
    for name, analysis in analyses.items():
        with _named(name):
            digest.update(analysis.fingerprint().encode())
    for buffer in (*data.buffers(), b"none" if site is None else site.tobytes()):
        digest.update(buffer)
    return fingerprints.text(digest.hexdigest() + fingerprints.fitting_code())


def _store_fits(inputs: Inputs, fits: dict[str, list[Fit]]) -> None:
    for name, own in fits.items():
        for fit in own:
            definition = json.dumps(fit.model_dump(), default=np.generic.item)
            row = [inputs.name, name, definition]
            inputs.cursor.execute(f"insert into {work.SCHEMA}.fits values (?, ?, ?)", row)


def _stored_fits(inputs: Inputs, file: str) -> dict[str, list[Fit]]:
    fits: dict[str, list[Fit]] = {}
    query = f"select analysis, definition from {read_parquet([file])}"
    for name, definition in inputs.cursor.execute(query).fetchall():
        fits.setdefault(name, []).append(Fit.model_validate(json.loads(definition)))
    return fits


def _judge(
    name: str,
    analysis: Analysis,
    fits: list[Fit],
    prospective: dict[serving.Key, Tested],
    results: Results,
) -> list[Judged]:
    cohort, evaluations, rivals = analysis.cohort, [], []
    learners = analysis.learners()
    for learner, fit in zip(learners, fits, strict=True):
        predictions = analysis.predict(learner, fit)
        own = learner.tables(cohort, fit.fitted, predictions)
        results.add(own, analysis=name, model=fit.fitted.name)
        if record := prospective.get((name, fit.fitted.name, results.stamps["model_version"])):
            predictions.append(record.predictions)
        evaluations.append(evaluate(cohort, fit.fitted, predictions))
        for rival in fit.fitted.rivals:
            apparent = [validation.apparent(cohort, rival.model)] if rival.model else []
            rivals.append(evaluate(cohort, rival, apparent))
    pairs = comparison.compare(cohort, combinations(evaluations, 2))
    selection = analysis.choose(evaluations, pairs)
    if selection.allowance and cohort.headline == "cross_validation":
        evaluations = [
            _allowing(cohort, own, selection.allowance) if own.name == selection.name else own
            for own in evaluations
        ]
    results.add(
        [("model_comparisons", pairs)], analysis_a=name, analysis_b=name, is_against_existing=False
    )
    results.add(analysis.tables(fits), analysis=name)
    for evaluation in [*evaluations, *rivals]:
        results.add(
            tables.of_model(cohort, evaluation, selection), analysis=name, model=evaluation.name
        )
    return [
        Judged(
            name,
            learner.name,
            evaluation,
            evaluation.name == selection.name,
            selection.reason_for(evaluation.name),
        )
        for learner, evaluation in zip(learners, evaluations, strict=True)
    ]


def _across_analyses(cohort: Cohort, judged: list[Judged]) -> list[Row]:
    """Each pair of models of different analyses. Those of our best against what is in use are marked."""
    best = serving.best_of_our_own(judged)
    pairs = [(a, b) for a, b in combinations(judged, 2) if a.analysis != b.analysis]
    rows = []
    for family in dict.fromkeys((a.analysis, b.analysis) for a, b in pairs):
        own = [(a.evaluation, b.evaluation) for a, b in pairs if (a.analysis, b.analysis) == family]
        in_use = {
            b.name for a, b in own if best and a is best.evaluation and b.headline == "external"
        }
        for row in comparison.compare(cohort, own):
            is_ours = bool(best and row["model_a"] == best.evaluation.name and row["is_headline"])
            about = {"is_against_existing": is_ours and row["model_b"] in in_use}
            rows.append(row | about | dict(zip(("analysis_a", "analysis_b"), family, strict=True)))
    return rows


def _allowing(cohort: Cohort, evaluation: Evaluation, allowance: float) -> Evaluation:
    """Judged again, with a headline that allows for its having been chosen."""
    predictions = {name: own.predictions for name, own in evaluation.tested.items()}
    predictions[cohort.headline] = replace(predictions[cohort.headline], allowance=allowance)
    return evaluate(cohort, evaluation.fitted, list(predictions.values()))

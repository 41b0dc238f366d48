"""Fitting and judging one study's models. Fits that nothing has changed come from the history."""

import time
from contextlib import suppress
from pkgutil import resolve_name

from threadpoolctl import threadpool_limits

from wardhouse import log
from wardhouse.data.cohort import Cohort
from wardhouse.errors import StudyError
from wardhouse.evaluation import alerts, judging, leaderboard, tables
from wardhouse.evaluation.leaderboard import Judged
from wardhouse.modelling import cluster
from wardhouse.modelling.learner import Tables
from wardhouse.runtime import training, work
from wardhouse.runtime.cohort import read_cohort
from wardhouse.runtime.nodes import Inputs, Output, stamped
from wardhouse.service import stored, versions
from wardhouse.service.choice import choose_version


# BLAS gets one thread: on small matrices more are far slower, and results would depend on their
# number. The folds use the cores.
@threadpool_limits.wrap(limits=1)
@cluster.released()
def run(inputs: Inputs) -> Output:
    work.make_room(inputs.cursor)
    started, plan, cohort = time.monotonic(), inputs.plan, read_cohort(inputs)
    for suspect in cohort.suspects[:1]:
        log.warning(f"{inputs.name}: {suspect.message}")
    training.warn_of_treatment(inputs)
    chosen = cohort.study.chosen.items()
    analyses = {
        name: resolve_name(settings.analysis)(settings, cohort) for name, settings in chosen
    }
    fingerprint, last_fit = (
        training.fingerprint(cohort, analyses),
        plan.source_of("fit"),
    )
    is_refitted = (
        plan.listing.is_full_refresh or not last_fit or last_fit.fit_fingerprint != fingerprint
    )
    if is_refitted and (inputs.row("studies") or {})["occasion"] == "judge_again":
        log.info(
            f"{inputs.name}: its data have moved on, so its evidence changes at the next refit"
        )
        return Output()
    version = last_fit.version if last_fit and not is_refitted else plan.next_version
    stored_fits = [] if is_refitted else plan.stored(inputs.cursor).rows(last_fit, "fits")
    judged, rows = [], []
    analyses |= training.recalibration(inputs, cohort, None if is_refitted else stored_fits)
    for name, analysis in analyses.items():
        about = {"analysis": name, "model_version": version}
        with training.naming(name):
            if is_refitted:
                log.info(f"{inputs.name}: fitting {name}")
                fits = analysis.fit()
                rows += stamped([("fits", training.rows_of_fits(fits))], **about)
            else:
                fits = training.fits_of(stored_fits, name)
            models, batches = judging.judge(name, analysis, fits)
            judged += models
            rows += [row for batch, shared in batches for row in stamped(batch, **about | shared)]
    assert version
    rows += stamped(_of_the_study(inputs, cohort, judged, version), model_version=version)
    if not is_refitted:
        log.info(f"{inputs.name}: nothing that can change a fit has changed, so it is not refitted")
    facts = {"is_refitted": is_refitted, "fit_fingerprint": fingerprint, "version": version}
    return Output([facts | {"fit_seconds": time.monotonic() - started}], rows)


def _of_the_study(inputs: Inputs, cohort: Cohort, judged: list[Judged], version: int) -> Tables:
    """The tables that span its analyses."""
    yield "model_comparisons", list(judging.across_analyses(cohort, judged))
    yield "leaderboard", list(leaderboard.rows(judged))
    if cohort.moments:
        yield "alerts", list(alerts.rows(cohort, judged))
    yield "merits", (merits := list(judging.merits(judged)))
    for model, merit in zip(judged, merits, strict=True):
        assert model.evaluation.fitted.model
        row = stored.row(cohort.name, cohort.study, model.learner, model.evaluation.fitted.model)
        yield (
            "stored_models",
            [row | {k: merit[k] for k in ("analysis", "model", "is_selected", "verdict")}],
        )
    if cohort.is_imputed:
        yield from tables.imputed_values(cohort)

    served = None
    with suppress(StudyError):  # the `serve` step says what is wrong with `serve`
        tonights = [merit | {"model_version": version} for merit in merits]
        candidates = inputs.plan.candidates(inputs.cursor, tonights)
        served = choose_version(candidates, cohort.study.serve, version).served
    if served and served.version != version:
        key = served.version, served.analysis, served.model
        rival = stored.load(versions.definition_of(inputs.plan.stored(inputs.cursor), *key))
        about = {"served_model": served.model, "served_version": served.version}
        rows = training.challenges(inputs, cohort, judged, rival, served.version)
        yield "challengers", [row | about for row in rows]

"""Whether the data can carry the model, and whether its form suits them."""

from collections.abc import Iterator

import numpy as np

from wardhouse.data.cohort import Cohort
from wardhouse.data.dataset import Dataset
from wardhouse.evaluation.checks.verdict import ALPHA, Check
from wardhouse.evaluation.metrics import Tested
from wardhouse.modelling.learner import Fitted
from wardhouse.modelling.model import Model
from wardhouse.spec.study import MAX_TERMS
from wardhouse.stats import adequacy, calibration, clusters, refitting, splines
from wardhouse.stats.linear import standardise

MAX_INFLATION = 10
MIN_TESTED_EVENTS = 100
MIN_BEND = 0.1  # in log-odds or log rate, as a root mean square over the patients
NOISE_LIMITS = (0.4, 0.8)  # the share of a penalised model's scores, for a caution and a failure
MAX_CELLS = 5_000_000  # of the design that inflation and linearity are checked on
ADVICE = {
    "passed": "That is enough.",
    "caution": "Expect some risks to be off; add patients if you can.",
    "failed": "That is too small to rely on. Add patients or use fewer predictors.",
}


def sample_size(cohort: Cohort, fitted: Fitted, held_out: Tested | None) -> Check:
    """By Riley's minimum or, since that is for unpenalised fits, by how much the folds disagree."""
    if fitted.is_penalised and held_out and held_out.predictions.fold_scores is not None:
        return _stability(
            refitting.noise_share(held_out.predictions.fold_scores, is_by_choices=fitted.is_short)
        )
    data, is_timed = cohort.raw_training, bool(fitted.model and fitted.model.horizons)
    # Where nearly all have a timed event, it is their number that counts, and not their share.
    prevalence = float(min(data.event.mean(), 0.5) if is_timed else data.event.mean())
    r2 = 0.0
    if held_out and not is_timed and data.weight is None:
        r2 = adequacy.cox_snell(held_out.event, held_out.predictions.risks[:, 0])
    needed = adequacy.riley_minimum(fitted.n_candidates, prevalence, r2)
    n = round(len(data) / clusters.design_effect(data.event - data.event.mean(), data.clusters))
    size = f"{n:,}" if n == len(data) else f"{len(data):,} rows, which tell as much as {n:,} people"
    status = "passed" if n >= needed else "caution" if 2 * n >= needed else "failed"
    facts = (
        f"With {fitted.n_candidates:,} candidate parameter{'s' * (fitted.n_candidates != 1)}, "
        f"about {needed:,} patients are needed, and it was fitted on {size}."
    )
    return Check("sample_size", status, f"{facts} {ADVICE[status]}", n, needed)


def tested_on_enough(held_out: Tested) -> Check:
    """For a model from elsewhere. The usual rule asks for 100 patients with each outcome."""
    n_rarer = (
        held_out.event.sum()
        if held_out.horizons
        else min(held_out.event.sum(), (~held_out.event).sum())
    )
    if n_rarer >= MIN_TESTED_EVENTS:
        return Check(
            "sample_size", "passed", "It was tested on enough patients.", n_rarer, MIN_TESTED_EVENTS
        )
    message = f"Under {MIN_TESTED_EVENTS} of those it was tested on have one of the outcomes, so its figures are rough."
    return Check("sample_size", "caution", message, n_rarer, MIN_TESTED_EVENTS)


def _stability(noise: float) -> Check:
    status = (
        "passed"
        if noise <= NOISE_LIMITS[0]
        else "caution"
        if noise <= NOISE_LIMITS[1]
        else "failed"
    )
    facts = (
        f"Going by how its folds disagree, about {noise:.0%} of the differences between patients' "
        "scores would change with other training patients."
    )
    advice = "It is stable enough." if status == "passed" else ADVICE[status]
    return Check("sample_size", status, f"{facts} {advice}", noise, NOISE_LIMITS[0])


def convergence(fitted: Fitted) -> Check:
    if fitted.status == "fitted":
        return Check("convergence", "passed", "The fit converged.")
    advice = "Remove rare or redundant predictors."
    return Check(
        "convergence", "failed", f"The fit did not converge, so do not use its numbers. {advice}"
    )


def separation(fitted: Fitted) -> Check:
    if fitted.method == "firth":
        message = (
            "Some predictors split the outcome perfectly in these patients, so Firth's correction "
            "keeps the estimates finite. Make sure none gives the outcome away, and merge rare levels."
        )
        return Check("separation", "caution", message)
    if fitted.method == "maximum_likelihood":
        return Check("separation", "passed", "No set of predictors splits the outcome perfectly.")
    return Check("separation", "not_applicable", "Separation does not upset this kind of fit.")


def form(cohort: Cohort, model: Model, *, is_penalised: bool, is_short: bool) -> Iterator[Check]:
    terms = model.linear_terms()
    if terms is not None and len(terms) >= min(len(cohort.training) - 4, MAX_TERMS):
        why = f"It applies to a regression with fewer terms than patients, and under {MAX_TERMS:,}."
        yield from (
            Check(name, "not_applicable", why) for name in ("variance_inflation", "linearity")
        )
        return
    # Rows are in the order of a hash, so the first are a random sample.
    sample = cohort.training.take(slice(max(MAX_CELLS // len(model.encoder.terms), 20_000)))
    sample = (sample.simply_filled() if is_short else sample).until(model.until)
    if is_penalised:
        yield Check(
            "variance_inflation",
            "not_applicable",
            "A penalty shares an effect among terms that are alike.",
        )
    else:
        yield _inflation(sample, model)
    yield from _linearity(sample, model, is_short=is_short)


def _inflation(sample: Dataset, model: Model) -> Check:
    # A product or a bend is collinear with its own factors, harmlessly.
    encoder, name = model.encoder, "variance_inflation"
    singles = set(encoder.main_terms())
    main = [term for term in model.linear_terms() or () if term in singles]
    if not main:
        return Check(name, "not_applicable", "It applies to a regression with some terms.")
    design = standardise(sample.matrix(main))
    inflation = adequacy.variance_inflation(design.z)
    worst = float(inflation.max(initial=1))
    if worst <= MAX_INFLATION:
        return Check(name, "passed", "No term repeats the others.", worst, MAX_INFLATION)
    names = encoder.names(main[j] for j in design.kept[inflation > MAX_INFLATION])
    message = (
        f"These terms largely repeat others: {', '.join(names[:10])}{' and more' * (len(names) > 10)}. "
        "Risks are unharmed, but do not read their separate effects; keep one of each kind."
    )
    return Check(name, "caution", message, worst, MAX_INFLATION)


def _linearity(sample: Dataset, model: Model, *, is_short: bool) -> Iterator[Check]:
    """Of every number, since one whose effect is U-shaped is the first that a selection drops."""
    terms, used = model.linear_terms(), set(model.variables())
    bent = model.encoder.bent_by(terms or ())
    # A model that is no regression can bend what it uses.
    numbers = {
        index: knots
        for index, variable in enumerate(model.encoder.scalars)
        if not variable.levels and index not in bent and (terms is not None or index not in used)
        if index in used or not is_short
        if len(knots := splines.knots_for(sample.values[:, index], sample.event.sum())) >= 3
    }
    if not numbers:
        yield Check("linearity", "not_applicable", "It takes no number as straight.")
        return
    expected = model.expected_events(sample)
    variance = expected if model.horizons else expected * (1 - expected)
    columns = calibration.log_odds(expected)[:, None] if terms is None else sample.matrix(terms)
    bases = (
        np.column_stack([sample.values[:, index], splines.bends(sample.values[:, index], knots)])
        for index, knots in numbers.items()
    )
    residual, units = sample.event - expected, sample.clusters
    if (counts := sample.counts) is not None:
        residual, variance = counts * residual, counts * variance
        units = np.arange(len(sample)) if units is None else units
    tests = adequacy.bend_tests(standardise(columns).z, residual, variance, bases, units)
    limit = ALPHA / len(numbers)
    for index, (p_value, size) in zip(numbers, tests, strict=True):
        name = model.encoder.variables[index].name
        status, message = "passed", f"The effect of {name} is not shown to bend enough to matter."
        if p_value < limit and size > MIN_BEND:
            status, fault = "caution", "takes it as straight" if index in used else "leaves it out"
            message = (
                f"The effect of {name} bends, and the model {fault}, so some risks are off. Give it "
                f"a spline: rcs({name}, 4) in a `logit` formula, or the `additive` model of `prediction`."
            )
        yield Check("linearity", status, message, p_value, limit, name)

"""Whether to rely on a model: a row per check, in plain words, and the verdict they add up to.

Sentences reach the report, so they hold no count that could be small.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from wardhouse.data.cohort import Cohort
from wardhouse.modelling.learner import Fitted, Row
from wardhouse.stats import adequacy, calibration
from wardhouse.stats.linear import standardise
from wardhouse.stats.tables import fisher

MAX_INFLATION = 10
MAX_OPTIMISM = 0.05
SLOPE_BAND = (0.8, 1.25)
SHIFT_BAND = (-0.2, 0.2)  # log-odds
ALPHA = 0.05
MAX_CELLS = 5_000_000  # of the design that inflation and linearity are checked on

# What a failure of each check makes of the verdict.
FAILURES = {
    "convergence": "did not converge",
    "sample_size": "too small to rely on",
    "beats_chance": "no better than chance",
    "calibration": "poorly calibrated",
}


@dataclass(frozen=True)
class Check:
    check_name: str
    status: str  # passed, caution, failed or not_applicable
    message: str
    observed: float | None = None
    threshold: float | None = None
    variable: str | None = None
    horizon_days: int | None = None


def verdict(fitted: Fitted, checks: list[Check]) -> str:
    if fitted.model is None:
        return "not fitted"
    failed = {check.check_name for check in checks if check.status == "failed"}
    if failed:
        return "; ".join(words for name, words in FAILURES.items() if name in failed)
    if any(c.check_name == "beats_chance" and c.status == "not_applicable" for c in checks):
        return "not validated"
    return "use with caution" if any(c.status == "caution" for c in checks) else "no concerns found"


def check(cohort: Cohort, fitted: Fitted, metrics: list[Row]) -> list[Check]:
    if fitted.model is None:
        return [Check("convergence", "not_applicable", fitted.note or "It could not be fitted.")]
    headline = [row for row in metrics if row["validation"] == cohort.headline]
    checks = [_sample_size(cohort, fitted), _convergence(fitted), _separation(fitted)]
    if not headline:
        why = "This candidate was not tested on new patients. Use the selected model."
        return [*checks, Check("beats_chance", "not_applicable", why)]
    apparent = next(row for row in metrics if row["validation"] == "apparent")
    return [
        *checks,
        _beats_chance(headline[0]),
        _optimism(apparent, headline[0]),
        *_calibration(headline),
        *_regression_checks(cohort, fitted),
        *_rare_levels(cohort, fitted),
        *_study_design(cohort, fitted),
        *(Check(name, "caution", message) for name, message in fitted.cautions.items()),
    ]


def _sample_size(cohort: Cohort, fitted: Fitted) -> Check:
    event = cohort.raw_training.event
    # Where nearly all have a timed event, it is their number that counts, and not their share.
    prevalence = min(event.mean(), 0.5) if fitted.model and fitted.model.horizons else event.mean()
    needed = adequacy.riley_minimum(fitted.n_candidates, float(prevalence))
    facts = (
        f"With {fitted.n_candidates:,} candidate parameter{'s' * (fitted.n_candidates != 1)}, "
        f"about {needed:,} patients are needed, and it was fitted on {len(event):,}."
    )
    if len(event) >= needed:
        status, advice = "passed", "That is enough."
    elif 2 * len(event) >= needed:
        status, advice = (
            "caution",
            "Expect risks to be somewhat too extreme; add patients if you can.",
        )
    else:
        status, advice = (
            "failed",
            "That is too small to rely on. Add patients or use fewer predictors.",
        )
    return Check("sample_size", status, f"{facts} {advice}", len(event), needed)


def _convergence(fitted: Fitted) -> Check:
    if fitted.status == "fitted":
        return Check("convergence", "passed", "The fit converged.")
    advice = (
        "The fit did not converge, so do not use its numbers. Remove rare or redundant predictors."
    )
    return Check("convergence", "failed", advice)


def _separation(fitted: Fitted) -> Check:
    if fitted.method == "firth":
        message = (
            "Some predictors split the outcome perfectly in these patients, so Firth's correction "
            "keeps the estimates finite. Make sure none gives the outcome away, and merge rare levels."
        )
        return Check("separation", "caution", message)
    if fitted.method == "maximum_likelihood":
        return Check("separation", "passed", "No set of predictors splits the outcome perfectly.")
    return Check("separation", "not_applicable", "Separation does not upset this kind of fit.")


def _name(metric: Row) -> str:
    return "AUC" if metric["metric"] == "auc" else "concordance"


def _beats_chance(metric: Row) -> Check:
    if np.isnan(metric["ci_lower"]):
        why = "Too few held-out patients have each outcome to test it. Wait for more outcomes."
        return Check("beats_chance", "not_applicable", why)
    facts = (
        f"On held-out patients its {_name(metric)} is {metric['estimate']:.2f} "
        f"(95% interval {metric['ci_lower']:.2f} to {metric['ci_upper']:.2f}), where a coin gives 0.50."
    )
    if metric["ci_lower"] <= 0.5:
        status, advice = "failed", " It is no better than chance. Do not use it on patients."
    elif metric["estimate"] > 0.99:
        status, advice = (
            "caution",
            " That is almost perfect: make sure no predictor gives the outcome away.",
        )
    else:
        status, advice = "passed", ""
    return Check("beats_chance", status, facts + advice, metric["ci_lower"], 0.5)


def _optimism(apparent: Row, held_out: Row) -> Check:
    gap = apparent["estimate"] - held_out["estimate"]
    if np.isnan(gap):
        return Check("optimism", "not_applicable", "There is no held-out figure to compare.")
    facts = (
        f"Its {_name(apparent)} is {apparent['estimate']:.2f} on the patients it learned from and "
        f"{held_out['estimate']:.2f} on others."
    )
    if gap <= MAX_OPTIMISM:
        return Check("optimism", "passed", facts, gap, MAX_OPTIMISM)
    advice = "Part of what it learned is peculiar to those patients. Quote only the second figure."
    return Check("optimism", "caution", f"{facts} {advice}", gap, MAX_OPTIMISM)


def _calibration(headline: list[Row]) -> Iterator[Check]:
    """Caution when an estimate leaves its band, and failure when its whole interval does."""
    by_horizon: dict[int | None, dict[str, Row]] = {}
    for row in headline:
        if row["metric"].startswith("calibration"):
            by_horizon.setdefault(row["horizon_days"], {})[row["metric"]] = row
    for horizon, rows in by_horizon.items():
        risks = f"Risks at {horizon} days" if horizon else "Risks"
        slope, shift = rows["calibration_slope"], rows["calibration_in_the_large"]
        faults, is_certain = [], False
        for row, (low, high), too_low, too_high in (
            (slope, SLOPE_BAND, "too extreme", "too close to the average"),
            (shift, SHIFT_BAND, "too high on the whole", "too low on the whole"),
        ):
            if row["estimate"] < low or row["estimate"] > high:
                faults.append(too_low if row["estimate"] < low else too_high)
                is_certain |= row["ci_upper"] < low or row["ci_lower"] > high
        if faults:
            status = "failed" if is_certain else "caution"
            message = (
                f"{risks} {'are' if is_certain else 'may be'} {' and '.join(faults)} for held-out "
                "patients. Do not quote a patient's risk as a probability without checking the "
                "calibration curve."
            )
        elif np.isnan(slope["estimate"]):
            status, message = "not_applicable", f"{risks} cannot be checked. {slope['note']}"
        else:
            status, message = "passed", f"{risks} agree with what happened to held-out patients."
        yield Check("calibration", status, message, slope["estimate"], SLOPE_BAND[0], None, horizon)


def _regression_checks(cohort: Cohort, fitted: Fitted) -> Iterator[Check]:
    """Variance inflation, and the linearity of each numeric predictor."""
    assert fitted.model is not None
    terms, encoder = fitted.model.linear_terms(), fitted.model.encoder
    if not terms or len(terms) >= len(cohort.training) - 3:
        why = "It applies to a regression with some terms, and with fewer terms than patients."
        yield from (
            Check(name, "not_applicable", why) for name in ("variance_inflation", "linearity")
        )
        return
    # Rows are in the order of a hash, so the first are a random sample.
    sample = cohort.training.take(slice(max(MAX_CELLS // len(terms), 20_000)))
    # A product is collinear with its own factors, harmlessly.
    main = [term for term in terms if len(encoder.terms[term].factors) == 1]
    design = standardise(sample.matrix(main))
    inflation = adequacy.variance_inflation(design.z)
    worst = float(inflation.max(initial=1))
    if worst > MAX_INFLATION:
        names = encoder.names(main[j] for j in design.kept[inflation > MAX_INFLATION])
        message = (
            "These terms largely repeat others: "
            f"{', '.join(names[:10])}{' and more' * (len(names) > 10)}. "
            "Risks are unharmed, but do not read their separate effects; keep one of each kind."
        )
        yield Check("variance_inflation", "caution", message, worst, MAX_INFLATION)
    else:
        yield Check(
            "variance_inflation", "passed", "No term repeats the others.", worst, MAX_INFLATION
        )

    splines = {}
    for index in fitted.model.variables():
        variable, x = encoder.variables[index], sample.values[:, index]
        if not variable.levels and len(knots := calibration.knots_for(x, sample.event.sum())) >= 3:
            splines[variable.name] = calibration.spline(x, knots)
    expected = fitted.model.expected_events(sample)
    variance = expected if fitted.model.horizons else expected * (1 - expected)
    z = standardise(sample.matrix(terms)).z
    p_values = adequacy.score_tests(z, sample.event - expected, variance, list(splines.values()))
    for name, p_value in zip(splines, p_values, strict=True):
        limit = ALPHA / len(splines)
        status, message = "passed", f"Nothing suggests that the effect of {name} bends."
        if p_value < limit:
            status = "caution"
            message = (
                f"The effect of {name} bends, and the model takes it as straight, so risks may be "
                "off at its extremes. Band it with `cuts`, or transform it with an `expression`."
            )
        yield Check("linearity", status, message, p_value, limit, name)


def _rare_levels(cohort: Cohort, fitted: Fitted) -> Iterator[Check]:
    """A level that the frequency filter put with the reference, though its patients differ."""
    differing: dict[str, float] = {}
    for row in cohort.rare_levels.to_dict("records"):
        events = [row["n_events"], row["n_events_reference"]]
        p_value = fisher(events, [row["n_patients"], row["n_patients_reference"]])[1]
        if p_value < ALPHA:
            differing[row["variable"]] = min(p_value, differing.get(row["variable"], 1))
    for name, p_value in differing.items():
        message = (
            f"A rare level of {name} is counted with the reference, but its patients fare "
            "differently, so their risks will be wrong. `terms` names it. Group it with a like "
            "level in `levels`, or lower `min_frequency`."
        )
        yield Check("rare_levels", "caution", message, p_value, ALPHA, name)
    if not differing:
        yield Check(
            "rare_levels", "passed", "No level that was too rare to fit is shown to differ."
        )


def _study_design(cohort: Cohort, fitted: Fitted) -> Iterator[Check]:
    if cohort.labelled.days is not None and fitted.model and not fitted.model.horizons:
        message = (
            "This model takes no account of time: someone followed only briefly counts as free of "
            "the event. Prefer `time_to_event` for this outcome."
        )
        yield Check("follow_up", "caution", message)
    if not cohort.study.id:
        message = (
            "The study has no `id`, so scores cannot be matched with the outcomes that arrive "
            "later."
        )
        yield Check("prospective", "not_applicable", message)
    person = cohort.labelled.person
    if person is not None and len(np.unique(person)) < len(person):
        message = (
            "Some people have several rows. Intervals assume independent rows, so they are too "
            "narrow."
        )
        yield Check("independent_rows", "caution", message)

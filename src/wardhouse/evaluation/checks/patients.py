"""Whether the patients who were fitted stand for those whom the model will score."""

from collections.abc import Iterator

import numpy as np
from scipy.special import logit, ndtri

from wardhouse.data import leaks
from wardhouse.data.cohort import Cohort
from wardhouse.evaluation.checks.verdict import ALPHA, Check
from wardhouse.modelling.model import Model
from wardhouse.spec import words
from wardhouse.stats import clusters
from wardhouse.stats.tables import fisher

FISHERS_ALPHA = 0.05  # his test of a few patients errs far less often than its level allows
MIN_CASES, MAX_CONTROLS = 200, 4  # from which an exact ratio is seldom chance
MIN_EARLY, EARLY_SHARE = 10, 0.1  # patients who must have entered by that share of the lead horizon
MAX_NAMED = 3  # suspected leaks. One event shows in a feature for each window
SHIFT_LIMITS = (0.1, 0.2)  # of the log-odds or log rate of the event, for a caution and a failure


def checks(cohort: Cohort, model: Model) -> Iterator[Check]:
    yield from _leaks(cohort, model)
    yield from _rare_levels(cohort)
    yield from _out_of_range(cohort)
    for test in cohort.in_two_units:
        yield Check("one_unit", "caution", words.two_units(test), variable=test)
    yield from left_out(cohort, model, is_given=False)


def left_out(cohort: Cohort, model: Model, *, is_given: bool) -> Iterator[Check]:
    """Of what the study leaves out, whoever fitted the model: patients, their follow-up, or who is who."""
    if cohort.dropped.n_patients:
        yield _dropped(cohort, is_timed=bool(model.horizons))
    if cohort.labelled.days is not None and not model.horizons:
        message = (
            "This model takes no account of time: someone followed only briefly counts as free of "
            "the event. Prefer `time_to_event` for this outcome."
        )
        yield Check("follow_up", "caution", message)
    if cohort.labelled.entry is not None and model.horizons:
        yield _early_entry(cohort.labelled.entry, model.lead or model.horizons[0])
    if cohort.person_like:
        message = (
            f"The column `{cohort.person_like}` repeats like a person's id. If it is one, name it as the "
            "study's `patient`: a model that counts one person as many is flattered, and its intervals are "
            "too narrow."
        )
        status = "caution" if is_given else "failed"
        yield Check("independent_rows", status, message, variable=cohort.person_like)
    if cohort.seems_to_be_moments:
        message = (
            "The rows look like repeated moments of one stay, so a share of them is no workload, and the list "
            "would have a patient many times. Name the stay's column as `stay`."
        )
        yield Check("moments", "caution", message)
    if cohort.sampling_fault:
        yield Check("sampling", "failed", cohort.sampling_fault)
    elif cohort.study.sampling is None and (n_controls := _controls_per_case(cohort)):
        message = (
            f"For each patient with the event, exactly {n_controls} had none. If they were chosen so, "
            "every risk is too high: set `sampling: {prevalence: ...}`. If not, set `sampling: false`."
        )
        yield Check("sampling", "caution", message)


def _early_entry(entry: np.ndarray, lead: int) -> Check:
    """Risks run from day 0, so somebody must have been seen then."""
    if (entry <= EARLY_SHARE * lead).sum() >= MIN_EARLY:
        return Check(
            "late_entry", "passed", "Enough patients were under observation from the start."
        )
    message = (
        "Hardly anyone was under observation at the start of `time`, so risks from then are guesses, though hazard "
        "ratios hold. Count `time` and `entry` from a later start, such as the youngest age that many entered at."
    )
    return Check("late_entry", "failed", message)


def _controls_per_case(cohort: Cohort) -> int | None:
    n_events = int(cohort.labelled.event.sum()) + cohort.dropped.n_events
    n_each, n_left = divmod(len(cohort.labelled) + cohort.dropped.n_patients, n_events)
    is_exact = not n_left and n_events >= MIN_CASES and 1 <= n_each - 1 <= MAX_CONTROLS
    return n_each - 1 if is_exact and cohort.labelled.days is None else None


def _leaks(cohort: Cohort, model: Model) -> Iterator[Check]:
    """Of the predictors that it uses and, since they decide who is fitted, of those that are missing."""
    used = {model.encoder.variables[index].predictor for index in model.variables()}
    suspects = [
        suspect
        for suspect in cohort.suspects
        if suspect.predictor in used
        or (suspect.is_missingness and suspect.variable == suspect.predictor)
    ]
    for suspect in suspects[:MAX_NAMED]:
        status = "failed" if suspect.is_grave else "caution"
        yield Check("leak", status, suspect.message, suspect.auc, leaks.MAX_AUC, suspect.variable)
    if not suspects:
        yield Check("leak", "passed", "No predictor alone comes implausibly close to the outcome.")


def _rare_levels(cohort: Cohort) -> Iterator[Check]:
    """A level without a term of its own, whose patients differ from those that it is fitted with."""
    limit = FISHERS_ALPHA / max(1, len(cohort.rare_levels))
    least = cohort.rare_levels.groupby("variable", sort=False)["p_value"].min()
    for name, p_value in least[least < limit].items():
        message = (
            f"A level of {name} is too rare for a term, but its patients fare differently from those "
            "they are fitted with. `terms` names it. Group it with a like level in `levels`, or set "
            "`min_frequency: 0`."
        )
        yield Check("rare_levels", "caution", message, p_value, limit, str(name))
    if not (least < limit).any():
        yield Check(
            "rare_levels", "passed", "No level that was too rare to fit is shown to differ."
        )


def _out_of_range(cohort: Cohort) -> Iterator[Check]:
    limit = FISHERS_ALPHA / max(1, len(cohort.out_of_range))
    for row in cohort.out_of_range.to_dict("records"):
        events, sizes = [row["n_events"], row["n_rest_events"]], [row["n_patients"], row["n_rest"]]
        name, p_value = row["variable"], fisher(events, sizes)[1]
        status, message = (
            "passed",
            f"Patients outside the `range` of {name} are not shown to differ.",
        )
        if p_value < limit:
            more = "more" if events[0] * sizes[1] > events[1] * sizes[0] else "less"
            status = "caution"
            message = (
                f"Patients outside the `range` of {name} have the event {more} often, so those values "
                f"may be real. They were {'imputed' if cohort.is_imputed else 'left out'}, and such "
                "patients get no score. Widen the range."
            )
        yield Check("out_of_range", status, message, p_value, limit, name)


def _dropped(cohort: Cohort, *, is_timed: bool) -> Check:
    """How far leaving out patients with a missing predictor moves the rate of events."""
    kept, dropped = cohort.labelled, cohort.dropped
    n_events = int(kept.event.sum())
    retained, lost = (
        (kept.days_at_risk.sum(), dropped.days) if is_timed else (len(kept), dropped.n_patients)
    )
    kept_rate, rate = n_events / retained, (n_events + dropped.n_events) / (retained + lost)
    scale = np.log if is_timed else logit
    shift = float(scale(rate) - scale(kept_rate))
    # If patients were dropped at random, the whole would differ from its part by this much.
    variance = lost / retained / (n_events + dropped.n_events) / (1 if is_timed else 1 - rate)
    variance *= clusters.design_effect(kept.event - kept.event.mean(), kept.clusters)
    error = float(np.sqrt(variance))
    if abs(shift) <= max(SHIFT_LIMITS[0], -ndtri(ALPHA / 2) * error):
        message = "Leaving out patients with a missing value is not shown to move the rate of events much."
        return Check("dropped_patients", "passed", message, shift, SHIFT_LIMITS[0])
    is_large = bool(abs(shift) - ndtri(0.975) * error > SHIFT_LIMITS[1])
    message = (
        f"Patients who were left out for a missing value have the event {'more' if shift > 0 else 'less'} "
        f"often. With them its {'rate' if is_timed else 'odds'} would be {np.exp(shift):.1f} times as "
        f"high, so risks {'are' if is_large else 'may be'} too {'low' if shift > 0 else 'high'} for the "
        "whole. Set `missing: impute`, say what a blank means with `if_missing`, or drop that predictor."
    )
    status = "failed" if is_large else "caution"
    return Check("dropped_patients", status, message, shift, SHIFT_LIMITS[is_large])

"""Whether risks mean what they say: for all held-out patients, and at each site and in each subgroup."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri, pdtr

from wardhouse.data.cohort import Cohort
from wardhouse.evaluation.checks.verdict import ALPHA, Check
from wardhouse.evaluation.metrics import MIN_EVENTS, AtHorizon, Tested
from wardhouse.names import folded
from wardhouse.stats import clusters

SLOPE_BAND = (0.8, 1.25)
SHIFT_BAND = (-0.2, 0.2)  # log-odds
MAX_NAMED = 8


class Groups(NamedTuple):
    kind: str  # site or subgroup
    variable: str
    tested: dict[str, Tested]  # by level


class Fault(NamedTuple):
    """A measure outside its band."""

    words: str
    estimate: float
    limit: float
    is_shown: bool  # it is not ideal, beyond chance
    is_certain: bool  # it is outside its band, beyond chance


def faults(at: AtHorizon, z: float, widening: float = 1) -> list[Fault]:
    """The worst first. Chance is `z` standard errors."""
    if not at.has_enough_events:
        return list(_shortfall(at, z))
    misses = []
    for name, measure, ideal, (low, high), too_low, too_high in (
        ("calibration-in-the-large", at.calibration.shift, 0, SHIFT_BAND, "too high", "too low"),
        ("slope", at.calibration.slope, 1, SLOPE_BAND, "too extreme", "too close to the average"),
    ):
        if measure.value < low or measure.value > high:
            limit, words = (low, too_low) if measure.value < low else (high, too_high)
            words = "in the wrong order" if ideal and measure.value < 0 else words
            is_beyond = (
                abs(measure.value - mark) > z * widening * measure.std_error
                for mark in (ideal, limit)
            )
            words = f"{words} ({name} {measure.value:.2f}, where {ideal} is ideal)"
            misses.append(Fault(words, measure.value, limit, *is_beyond))
    return sorted(misses, key=lambda fault: (not fault.is_certain, not fault.is_shown))


def _shortfall(at: AtHorizon, z: float) -> Iterator[Fault]:
    """A few events are no basis for judging, unless the risks promised far more. So with non-events."""
    observed, risk, weight = at.known()
    for seen, chance, words, limit in (
        (observed, risk, "far too high", SHIFT_BAND[0]),
        (1 - observed, 1 - risk, "far too low", SHIFT_BAND[1]),
    ):
        if len(seen) and seen.sum() < MIN_EVENTS:
            rows_per_answer = weight.max() * clusters.design_effect(seen - chance, at.known_people)
            n_seen, expected = (weight @ per_row / rows_per_answer for per_row in (seen, chance))
            if pdtr(np.ceil(n_seen), expected * np.exp(SHIFT_BAND[0])) < min(ndtr(-z), 1e-4):
                yield Fault(words, np.nan, limit, True, True)


def _risks(at: AtHorizon) -> str:
    return f"Risks at {at.horizon} days" if at.horizon else "Risks"


def overall(headline: Tested) -> Iterator[Check]:
    """A check at each horizon, allowing for their number. Only the lead one can fail."""
    if headline.predictions.are_points:
        yield Check(
            "calibration",
            "not_applicable",
            "It gives points, and no risks. Its recalibrated version does.",
        )
        return
    z = -ndtri(0.025 / len(headline.outcomes))
    # A miss that chance could explain counts only if the horizon with most events bears it out.
    is_borne_out = bool(faults(max(headline.outcomes, key=lambda at: at.n_events), z))
    for at in headline.outcomes:
        misses, slope = faults(at, z), at.calibration.slope.value
        observed, limit = (
            (misses[0].estimate, misses[0].limit) if misses else (slope, SLOPE_BAND[0])
        )
        advice = (
            "Do not quote a patient's risk as a probability without checking the calibration curve."
        )
        if misses and misses[0].is_certain:
            words = " and ".join(fault.words for fault in misses if fault.is_certain)
            status, message = "failed", f"are {words} for held-out patients. {advice}"
        elif misses and (misses[0].is_shown or (at is headline.leading and is_borne_out)):
            words = " and ".join(fault.words for fault in misses)
            status, message = "caution", f"may be {words} for held-out patients. {advice}"
        elif misses:
            status, message = "not_applicable", "are measured too roughly to judge."
        elif np.isnan(slope):
            status, message = "not_applicable", f"cannot be checked. {at.calibration.why_null}"
        else:
            status, message = "passed", "agree with what happened to held-out patients."
        is_aside = at is not headline.leading and at.horizon != headline.lead
        status, message = (
            "caution" if is_aside and status == "failed" else status,
            f"{_risks(at)} {message}",
        )
        yield Check("calibration", status, message, observed, limit, None, at.horizon, is_aside)


def in_groups(cohort: Cohort, headline: Tested, groups: list[Groups]) -> Iterator[Check]:
    """A check for the site and for each subgroup, allowing for the number of groups in them all."""
    if headline.predictions.are_points:
        return
    if cohort.site is not None and _is_a_predictor(cohort, cohort.study.site or ""):
        # The published model knows each site's own risk, which a model without that site cannot.
        sites = Groups("site", cohort.study.site or "", headline.by(cohort.site))
        groups = [*(grouping for grouping in groups if grouping.kind != "site"), sites]
    outcomes = [tested.leading for grouping in groups for tested in grouping.tested.values()]
    z = -ndtri(ALPHA / 2 / max(1, sum(at.has_enough_events for at in outcomes)))
    for grouping in groups:
        yield _of_groups(cohort, grouping, z)


def _is_a_predictor(cohort: Cohort, site: str) -> bool:
    predictors = cohort.study.predictors.items()
    return any(
        folded(site) in (folded(name), folded(predictor.column or ""))
        for name, predictor in predictors
    )


def _of_groups(cohort: Cohort, groups: Groups, z: float) -> Check:
    name, worst, is_judged = f"{groups.kind}_calibration", {}, False
    for level, tested in groups.tested.items():
        widening = 1.0
        if tested.predictions.validation == "by_site":
            # The other sites' model has an error of its own, which is large if they are small.
            n_all = len(cohort.training_rows)
            widening = np.sqrt(n_all / max(1, n_all - len(tested.event)))
        at = tested.leading
        is_judged |= at.has_enough_events
        if shown := [fault for fault in faults(at, z, widening) if fault.is_shown]:
            worst[level] = shown[0], at
    if not worst:
        status, message = (
            "passed",
            f"No {groups.kind} in {groups.variable} is shown to have wrong risks.",
        )
        if not is_judged:
            status, message = (
                "not_applicable",
                f"Each group in {groups.variable} has too few events to judge.",
            )
        return Check(name, status, message, variable=groups.variable)
    ranked = sorted(
        worst.items(),
        key=lambda item: (not item[1][0].is_certain, -abs(item[1][0].estimate - item[1][0].limit)),
    )
    place = "at the site" if groups.kind == "site" else f"where {groups.variable} is"
    sentences = [
        f"{_risks(at)} are {fault.words} "
        + (
            f"{place} {level}."
            if len(at.risk) >= cohort.study.min_cell_count
            else "in a small group."
        )
        for level, (fault, at) in ranked[:MAX_NAMED]
    ]
    sentences += ["`group_performance` has more."] * (len(ranked) > MAX_NAMED)
    advice = f"Do not use it there as it is. Add {groups.variable} to the model, or fit them apart."
    fault = ranked[0][1][0]
    status = "failed" if fault.is_certain else "caution"
    message = " ".join([*sentences, advice])
    return Check(name, status, message, fault.estimate, fault.limit, groups.variable)

"""Whether a model tells patients apart: held out, and among those that it scored in advance."""

from collections.abc import Collection

import numpy as np

from wardhouse.evaluation.checks import calibration
from wardhouse.evaluation.checks.verdict import Check
from wardhouse.evaluation.metrics import MIN_EVENTS, Tested

MAX_OPTIMISM = 0.05
# Standard errors. The same patients are looked at every night, and some night would pass the usual 2.
EVERY_NIGHT = 3.5
IN_ADVANCE = "patients whom it scored in advance"
FIND_OUT = "Find out what has changed before acting on its scores."


def beats_chance(headline: Tested) -> Check:
    estimate, (lower, upper) = headline.ranking.value, headline.ranking.interval(0, 1)
    if np.isnan(lower):
        why = "Too few held-out patients have each outcome to test it. Wait for more outcomes."
        return Check("beats_chance", "not_applicable", why)
    status, advice = "passed", ""
    if lower <= 0.5:
        status, advice = "failed", " It is no better than chance. Do not use it on patients."
    elif estimate > 0.99:
        status = "caution"
        advice = " That is almost perfect: make sure no predictor gives the outcome away."
    facts = (
        f"On held-out patients its {headline.ranking_name} is {estimate:.2f} "
        f"(95% interval {lower:.2f} to {upper:.2f}), where a coin gives 0.50."
    )
    return Check("beats_chance", status, facts + advice, lower, 0.5)


def optimism(apparent: Tested, held_out: Tested, *, is_tuned: bool) -> Check:
    """A penalised model is expected to have some. Its stability and calibration are judged instead."""
    gap = apparent.ranking.value - held_out.ranking.value
    if np.isnan(gap):
        return Check("optimism", "not_applicable", "There is no held-out figure to compare.")
    facts = (
        f"Its {apparent.ranking_name} is {apparent.ranking.value:.2f} on the patients it learned "
        f"from and {held_out.ranking.value:.2f} on others."
    )
    if is_tuned:
        return Check("optimism", "not_applicable", f"{facts} Quote only the second figure.", gap)
    # Later patients are other patients, so some gap is chance.
    is_chance = held_out.predictions.validation == "later" and gap < 2 * held_out.ranking.std_error
    if gap <= MAX_OPTIMISM or is_chance:
        return Check("optimism", "passed", facts, gap, MAX_OPTIMISM)
    advice = "Part of what it learned is peculiar to those patients. Quote only the second figure."
    return Check("optimism", "caution", f"{facts} {advice}", gap, MAX_OPTIMISM)


def prospective(
    promised: float, tested: Tested, doubted: Collection[int] = (), whom: str = IN_ADVANCE
) -> Check:
    """Its first scores, against the outcomes that have arrived since, and the headline that it promised.

    It promised nothing at the `doubted` horizons.
    """
    faults = [
        fault._replace(
            words=f"its risks{f' at {at.horizon} days' if at.horizon else ''} were {fault.words}"
        )
        for at in tested.risk_outcomes
        if at.horizon not in doubted
        for fault in calibration.faults(at, EVERY_NIGHT)
    ]
    is_judged = tested.event.sum() >= MIN_EVENTS and not np.isnan(tested.ranking.std_error)
    ranking = tested.ranking
    if is_judged and ranking.value < promised - MAX_OPTIMISM:
        best_case = ranking.value + EVERY_NIGHT * ranking.std_error
        words = (
            f"its {tested.ranking_name} was {ranking.value:.2f}, against {promised:.2f} held out"
        )
        limit = promised - MAX_OPTIMISM
        faults.append(
            calibration.Fault(words, ranking.value, limit, best_case < promised, best_case < limit)
        )
    if shown := sorted((f for f in faults if f.is_shown), key=lambda fault: not fault.is_certain):
        message = f"For {whom}, {' and '.join(f.words for f in shown[:2])}. {FIND_OUT}"
        status = "failed" if shown[0].is_certain else "caution"
        return Check("prospective", status, message, shown[0].estimate, shown[0].limit)
    if is_judged:
        return Check("prospective", "passed", "Its scores agree with the outcomes that followed.")
    return Check("prospective", "not_applicable", "Too few events have followed its scores yet.")

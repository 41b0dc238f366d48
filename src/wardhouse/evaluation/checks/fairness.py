"""Whether the threshold finds those who have the event as often in one subgroup as in another."""

from collections.abc import Iterator
from itertools import permutations
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from wardhouse.data.cohort import Cohort
from wardhouse.evaluation.checks.calibration import Groups
from wardhouse.evaluation.checks.verdict import ALPHA, Check
from wardhouse.evaluation.metrics import MIN_EVENTS, Tested
from wardhouse.stats.discrimination import Z_95

MIN_RATIO = 0.8  # of one subgroup's sensitivity to another's


class Sensitivity(NamedTuple):
    """A subgroup's sensitivity, with its interval."""

    level: str
    n_events: int
    share: float
    lower: float
    upper: float

    def is_far_below(self, other: "Sensitivity", z: float) -> bool:
        margin = np.hypot(self.upper - self.share, other.share - other.lower) * z / Z_95
        return bool(self.share < MIN_RATIO * other.share and other.share - self.share > margin)

    def in_words(self, fewest: int) -> str:
        """A share is a count in another form, so one of few patients has no figure."""
        if min(self.share, 1 - self.share) * self.n_events < fewest:
            return "few" if self.share < 0.5 else "most"
        return f"{self.share:.0%}"


def sensitivities(cohort: Cohort, headline: Tested, groups: list[Groups]) -> Iterator[Check]:
    """A check for each of the study's `subgroups`, allowing for the number of pairs in them all.

    It needs a `threshold` that the user chose. At any cut-off, a group at lower risk is found less often.
    """
    lead, threshold = headline.leading, cohort.study.threshold
    if not threshold or headline.predictions.are_points:
        return
    column, fewest = (
        headline.horizons.index(lead.horizon) if lead.horizon else 0,
        max(MIN_EVENTS, cohort.study.min_cell_count),
    )
    by_variable = {
        grouping.variable: [
            Sensitivity(level, at.n_events, *at.share(at.is_flagged(threshold), at.observed == 1))
            for level, tested in grouping.tested.items()
            if (at := tested.outcomes[column]).n_events >= fewest and at.weight.any()
        ]
        for grouping in groups
        if grouping.kind == "subgroup"
    }
    n_pairs = sum(len(levels) * (len(levels) - 1) for levels in by_variable.values())
    z = -ndtri(ALPHA / max(1, n_pairs))
    for variable, levels in by_variable.items():
        gaps = [
            (a.share / b.share, a, b) for a, b in permutations(levels, 2) if a.is_far_below(b, z)
        ]
        if not gaps:
            message = (
                f"The threshold is not shown to miss far more events in one group of {variable}."
            )
            yield Check("subgroup_sensitivity", "passed", message, variable=variable)
            continue
        ratio, low, high = min(gaps)
        message = (
            f"Where {variable} is {low.level}, the threshold finds {low.in_words(fewest)} of those who have "
            f"the event, against {high.in_words(fewest)} where it is {high.level}. Decide whether that gap "
            "in sensitivity is fair, or give each group a cut-off of its own."
        )
        yield Check("subgroup_sensitivity", "caution", message, ratio, MIN_RATIO, variable)

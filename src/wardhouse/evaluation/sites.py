"""What a new hospital should expect, going by the sites that were held out."""

from collections.abc import Iterator

import numpy as np
from scipy.special import expit, logit

from wardhouse.evaluation.checks.calibration import Groups
from wardhouse.evaluation.metrics import Tested
from wardhouse.modelling.learner import Row
from wardhouse.stats import random_effects
from wardhouse.stats.discrimination import Estimate

MIN_SITES = 5
RANKINGS = ("auc", "concordance")  # which are pooled as logits


def pooled(sites: Groups) -> Iterator[Row]:
    """Rows of `pooled_sites`. A site counts for each metric that it has an estimate and an error of."""
    by_metric: dict[tuple[str, int | None], list[Estimate]] = {}
    for tested in sites.tested.values():
        for key, estimate in _estimates(tested):
            if np.isfinite(estimate.value) and estimate.std_error > 0:
                by_metric.setdefault(key, []).append(estimate)
    for (metric, horizon), estimates in by_metric.items():
        if len(estimates) >= MIN_SITES:
            values, errors = np.array([(each.value, each.std_error) for each in estimates]).T
            row: Row = random_effects.pool(values, errors**2)._asdict()
            if metric in RANKINGS:
                row |= {name: expit(value) for name, value in row.items() if name != "between_sd"}
            yield row | {"metric": metric, "horizon_days": horizon, "n_sites": len(estimates)}


def _estimates(tested: Tested) -> Iterator[tuple[tuple[str, int | None], Estimate]]:
    if 0 < (area := tested.ranking.value) < 1:
        error = tested.ranking.std_error / (area * (1 - area))
        yield (tested.ranking_name.lower(), None), Estimate(logit(area), error)
    for at in tested.risk_outcomes:
        yield ("calibration_in_the_large", at.horizon), at.calibration.shift
        yield ("calibration_slope", at.horizon), at.calibration.slope

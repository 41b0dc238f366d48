"""The one judgement of a model: from its predictions and the patients to metrics, checks, verdict."""

from dataclasses import dataclass

import numpy as np

from wardhouse.data.cohort import Cohort
from wardhouse.evaluation import checks
from wardhouse.evaluation.checks.calibration import Groups
from wardhouse.evaluation.checks.verdict import Check, verdict
from wardhouse.evaluation.metrics import Tested
from wardhouse.modelling.learner import Fitted, Predictions, Row


@dataclass(frozen=True)
class Evaluation:
    fitted: Fitted
    tested: dict[str, Tested]  # by validation
    groups: list[Groups]
    metrics: list[Row]
    checks: list[Check]
    verdict: str

    @property
    def name(self) -> str:
        return self.fitted.name

    def metric(self, *names: str, validation: str = "cross_validation") -> Row:
        """The first row of `performance` for one of these metrics."""
        own = (row for row in self.metrics if row["validation"] == validation)
        return next(row for row in own if row["metric"] in names)

    def fails(self, check_name: str) -> bool:
        return any(own.check_name == check_name and own.status == "failed" for own in self.checks)


def evaluate(cohort: Cohort, fitted: Fitted, predictions: list[Predictions]) -> Evaluation:
    """It never asks what kind of model made the predictions."""
    tested, metrics = {}, []
    for own in predictions:
        assert fitted.model is not None
        if not np.isfinite(own.risks).all():
            raise FloatingPointError(f"{fitted.name} gave a risk that is not a number")
        test = tested[own.validation] = Tested(own, cohort.labelled, fitted.model.horizons)
        rows = list(test.metrics())
        rows += [test.counts() | {"metric": k, "estimate": v} for k, v in own.metrics.items()]
        if len(predictions) > 1 and not test.horizons:
            rows += test.at_threshold(cohort.threshold)
        about = {"validation": own.validation, "is_headline": own.validation == cohort.headline}
        metrics += [about | row for row in rows]
    groups = _groups(cohort, tested)
    found = checks.check(cohort, fitted, tested, groups)
    return Evaluation(fitted, tested, groups, metrics, found, verdict(fitted, found))


def _groups(cohort: Cohort, tested: dict[str, Tested]) -> list[Groups]:
    if cohort.headline not in tested:
        return []
    headline = tested[cohort.headline]
    groups = [
        Groups("subgroup", name, headline.by(levels)) for name, levels in cohort.subgroups.items()
    ]
    if cohort.site is not None and "by_site" in tested:
        groups.append(Groups("site", cohort.study.site or "", tested["by_site"].by(cohort.site)))
    return groups

"""The one judgement of a model: from its predictions and the patients to metrics, checks, verdict."""

from dataclasses import dataclass

import numpy as np

from wardhouse.data.cohort import Cohort
from wardhouse.evaluation import checks
from wardhouse.evaluation.metrics import Tested
from wardhouse.modelling.learner import Fitted, Predictions, Row


@dataclass(frozen=True)
class Evaluation:
    fitted: Fitted
    tested: dict[str, Tested]  # by validation
    metrics: list[Row]
    checks: list[checks.Check]
    verdict: str

    @property
    def name(self) -> str:
        return self.fitted.name

    def metric(self, *names: str, validation: str = "cross_validation") -> Row:
        """The first row of `performance` for one of these metrics."""
        own = (row for row in self.metrics if row["validation"] == validation)
        return next(row for row in own if row["metric"] in names)


def evaluate(cohort: Cohort, fitted: Fitted, predictions: list[Predictions]) -> Evaluation:
    """It never asks what kind of model made the predictions."""
    tested, metrics = {}, []
    for own in predictions:
        assert fitted.model is not None
        if not np.isfinite(own.risks).all():
            raise FloatingPointError(f"{fitted.name} gave a risk that is not a number")
        test = tested[own.validation] = Tested(own, cohort.labelled, fitted.model.horizons)
        about = {"validation": own.validation, "is_headline": own.validation == cohort.headline}
        extra = [{"metric": name, "estimate": value} for name, value in own.metrics.items()]
        metrics += [about | test.counts() | row for row in [*test.metrics(), *extra]]
    found = checks.check(cohort, fitted, metrics)
    return Evaluation(fitted, tested, metrics, found, checks.verdict(fitted, found))

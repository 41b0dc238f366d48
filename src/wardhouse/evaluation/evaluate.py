"""The one judgement of a model: from its predictions and the patients to metrics, checks, verdict."""

from dataclasses import dataclass, replace

import numpy as np

from wardhouse.data.cohort import Cohort
from wardhouse.evaluation.checks import battery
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
    headline: str  # the validation to quote

    @property
    def name(self) -> str:
        return self.fitted.name

    @property
    def held_out(self) -> Tested:
        """What models are chosen by. Never the later patients, so that they stay an honest test."""
        return self.tested.get("external") or self.tested["cross_validation"]

    def metric(self, *names: str, validation: str = "cross_validation") -> Row:
        """The first row of `performance` for one of these metrics."""
        rows = (row for row in self.metrics if row["validation"] == validation)
        return next(row for row in rows if row["metric"] in names)

    def fails(self, check_name: str) -> bool:
        return any(
            check.check_name == check_name and check.status == "failed" for check in self.checks
        )


def evaluate(cohort: Cohort, fitted: Fitted, predictions: list[Predictions]) -> Evaluation:
    """It never asks what kind of model made the predictions."""
    tested, metrics = {}, []
    headline = (
        "external"
        if any(predicted.validation == "external" for predicted in predictions)
        else cohort.headline
    )
    for predicted in predictions:
        assert fitted.model is not None
        if not np.isfinite(predicted.risks).all():
            raise FloatingPointError(f"{fitted.name} gave a risk that is not a number")
        model, patients = fitted.model, cohort.labelled
        if predicted.validation == "temporal":  # its model knew nothing of their level
            patients = replace(patients, offset=None)
        test = Tested(predicted, patients, model.horizons, model.lead, model.until)
        tested[predicted.validation] = test
        rows = list(test.metrics())
        rows += [test.counts() | {"metric": k, "estimate": v} for k, v in predicted.metrics.items()]
        if (len(predictions) > 1 or fitted.is_given) and not (
            test.horizons or predicted.are_points
        ):
            rows += test.at_threshold(cohort.threshold)
        about = {
            "validation": predicted.validation,
            "is_headline": predicted.validation == headline,
        }
        metrics += [about | row for row in rows]
    groups = _groups(cohort, tested, tested[headline]) if headline in tested else []
    model_checks = battery.check(cohort, fitted, tested, tested.get(headline), groups)
    return Evaluation(
        fitted, tested, groups, metrics, model_checks, verdict(fitted, model_checks), headline
    )


def _groups(cohort: Cohort, tested: dict[str, Tested], headline: Tested) -> list[Groups]:
    groups = [
        Groups("subgroup", name, headline.by(levels)) for name, levels in cohort.subgroups.items()
    ]
    if cohort.site is not None and (elsewhere := tested.get("by_site") or tested.get("external")):
        groups.append(Groups("site", cohort.study.site or "", elsewhere.by(cohort.site)))
    return groups

"""How a report tells of the tuned models."""

from typing import Any

from wardhouse.learners.prediction import short_report as short
from wardhouse.report.presenter import Presenter
from wardhouse.report.ratios import Wording
from wardhouse.report.results import Row
from wardhouse.report.text import listing

DESCRIPTIONS = {
    "points": "a score of whole points",
    "lasso": "a lasso regression",
    "ridge": "a ridge regression",
    "additive": "an additive model with a penalised curve for each number",
    "boosted": "boosted trees (XGBoost) of depth 3 or, from 400 events, 4",
    "blend": "a blend (a quarter ridge regression, a quarter additive model and half XGBoost's boosted trees)",
}
TUNING = dict.fromkeys(("lasso", "ridge"), "Penalties were tuned in inner folds.") | {
    "points": "The score's bands and points were optimised to reproduce a model of all the predictors.",
    "additive": "The curves' smoothness was chosen by marginal likelihood.",
    "boosted": "The number of trees was tuned in inner folds, whose models were averaged.",
    "blend": "The blend's weights were fixed beforehand.",
}
SHRUNK = (
    "They are shrunk by a penalty, so they have no intervals. The most extreme 1% of each "
    "number count as at its limit."
)


class PredictionPresenter(Presenter):
    def kind(self, model: Row) -> str | None:
        return "a blend of two regressions and boosted trees" if model["model"] == "blend" else None

    def wording(self, model: Row) -> Wording:
        return Wording("Hazard ratio" if model["metric"] == "concordance" else "Odds ratio", SHRUNK)

    def search(self, leader: Row) -> list[Any]:
        is_short = any(self.settings.most_for(model["model"]) for model in self.models)
        return [short.predictor_path(self.results)] if is_short else []

    def card(self) -> list[Any]:
        return [
            b
            for model in self.models
            if model["stored"].card()
            for b in short.card(self.results, model)
        ]

    def equations(self, leader: Row) -> list[Any]:
        return [] if leader["stored"].card() else super().equations(leader)

    def methods(self) -> str:
        families = listing([DESCRIPTIONS[model["model"]] for model in self.models])
        hazards = ""
        if self.results.settings.outcome.time:
            hazards = (
                " Each cause had a piecewise constant baseline hazard, and proportional hazards unless "
                "the slope of its score was shown to change with time."
            )
        tuning = " ".join(dict.fromkeys(TUNING[model["model"]] for model in self.models))
        if most := max(self.settings.most_for(model["model"]) or 0 for model in self.models):
            which = "Each model" if self.settings.max_predictors else "The score"
            tuning += (
                f" {which} had at most {most} predictors, added one at a time inside each fold to reproduce a "
                "penalised model of them all. In it, a missing value counted as the mean or commonest level."
            )
        if len(self.models) == 1:
            return f"The model was {families}.{hazards} {tuning}"
        return (
            f"The candidates were {families}.{hazards} {tuning} The simplest model within half a "
            "standard error of the best held-out likelihood was selected, and its cross-validated "
            "discrimination was lowered by a bootstrap estimate of what that choice had gained."
        )

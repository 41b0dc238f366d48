"""How a report tells of the tuned models."""

from wardhouse.report.presenter import Presenter
from wardhouse.report.ratios import Wording
from wardhouse.report.results import Row
from wardhouse.report.text import listing

DESCRIPTIONS = {
    "lasso": "a lasso regression",
    "ridge": "a ridge regression",
    "additive": "an additive model with a penalised curve for each number",
    "boosted": "boosted trees (XGBoost) of depth 3 or, from 400 events, 4",
    "blend": "a blend (a quarter ridge regression, a quarter additive model and half XGBoost's boosted trees)",
}
TUNING = dict.fromkeys(("lasso", "ridge"), "Penalties were tuned in inner folds.") | {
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

    def methods(self) -> str:
        families = listing([DESCRIPTIONS[model["model"]] for model in self.models])
        hazards = ""
        if self.results.settings.outcome.time:
            hazards = (
                " Each cause had a piecewise constant baseline hazard, and proportional hazards unless "
                "the slope of its score was shown to change with time."
            )
        tuning = " ".join(dict.fromkeys(TUNING[model["model"]] for model in self.models))
        if len(self.models) == 1:
            return f"The model was {families}.{hazards} {tuning}"
        return (
            f"The candidates were {families}.{hazards} {tuning} The simplest model within half a "
            "standard error of the best held-out likelihood was selected, and its cross-validated "
            "discrimination was lowered by a bootstrap estimate of what that choice had gained."
        )

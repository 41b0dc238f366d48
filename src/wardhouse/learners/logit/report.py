"""How a report tells of the user's formulas."""

from typing import Any

from wardhouse.report import models
from wardhouse.report.effects import effects
from wardhouse.report.presenter import Presenter
from wardhouse.report.results import Row
from wardhouse.report.text import listing


class FormulaPresenter(Presenter):
    def name(self, model: Row) -> str:
        return f"“{model['model']}”"

    def model(self, leader: Row, masked: set[str]) -> list[Any]:
        others = [model for model in self.models if model is not leader]
        equations = [models.equation(self.results, m, masked, self.wording(m)) for m in others]
        has_spline = "rcs(" in (leader["label"] or "")
        return [
            *self.equation(leader, masked),
            has_spline and effects(self.results, leader, masked),
            *equations,
        ]

    def methods(self) -> str:
        formulas = "; ".join(f"{m['name']}: {m['label'] or 'all predictors'}" for m in self.models)
        parts = [f"Logistic regression was fitted ({formulas})."]
        if by_firth := [model["name"] for model in self.models if model["method"] == "firth"]:
            parts.append(f"As the data were separated, {listing(by_firth)} used Firth's penalty.")
        if self.results.settings.missing == "impute":
            parts.append(
                "For its coefficients, 20 imputations that included the outcome were pooled by "
                "Rubin's rules."
            )
        return " ".join(parts)

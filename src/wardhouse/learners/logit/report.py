"""How a report tells of the user's formulas."""

from wardhouse.report.presenter import Presenter
from wardhouse.report.results import Row
from wardhouse.report.text import listing


class FormulaPresenter(Presenter):
    def name(self, model: Row) -> str:
        return f"“{super().name(model)}”"

    def kind(self, model: Row) -> str:
        return "a logistic regression"

    def beside(self, leader: Row) -> list[Row]:
        return [model for model in self.models if model is not leader]

    def methods(self) -> str:
        formulas = "; ".join(f"{m['name']}: {m['label']}" for m in self.models if m["label"])
        parts = [
            f"Logistic regression was fitted {f'by formula ({formulas})' if formulas else 'on all predictors'}."
        ]
        if by_firth := [model["name"] for model in self.models if model["method"] == "firth"]:
            parts.append(
                f"As the data were separated, the {listing(by_firth)} model used Firth's penalty, and then had its "
                "intercept fitted again."
            )
        if self.results.settings.missing == "impute":
            parts.append(
                "For its odds ratios, 20 imputations that included the outcome were pooled by Rubin's rules."
            )
        return " ".join(parts)

"""How a report tells of the classifiers."""

from typing import Any

from wardhouse.report.blocks import Table
from wardhouse.report.presenter import Presenter
from wardhouse.report.results import Row
from wardhouse.report.text import capital, listing


class ClassifierPresenter(Presenter):
    def beside(self, leader: Row) -> list[Row]:
        """Only it has ratios and a formula."""
        return [model for model in self.models if model["model"] == "logistic" != leader["model"]]

    def search(self, leader: Row) -> list[Any]:
        return [self._variables_kept()]

    def _variables_kept(self) -> Table:
        results = self.results
        models = results.rows(
            f"""select model, list(variable order by rank, variable) filter (is_kept) as kept
            from {results.of("selected_variables")}
            left join {results.of("variable_importance")} using (model, variable)
            group by all order by model"""
        )
        rows = []
        for row in models:
            kept = [results.variable_name(name) for name in row["kept"] or []]
            rows.append([f"{capital(self.name(row))} ({len(kept)})", listing(kept, 20) or "none"])
        caption = "The predictors that each classifier uses, the most important first."
        return Table(caption, ["Model (how many)", "Predictors"], rows, 2)

    def methods(self) -> str:
        kernel, selection = f"{self.settings.kernel} kernel", "all predictors"
        if any(model["method"].endswith("nystroem") for model in self.models):
            kernel += ", Nyström approximation"
        if self.settings.select:
            selection = (
                "predictors chosen by backward elimination for the first and by sensitivity "
                "analysis for the others"
            )
        return (
            f"Logistic regression, naive Bayes and a support vector machine ({kernel}) were "
            f"compared, with {selection}. The last two were calibrated by a sigmoid. The model with "
            "the fewest predictors that was not shown to be worse than the best was selected."
        )

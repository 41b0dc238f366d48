"""Settings of the `logit` analysis."""

import re
from typing import TYPE_CHECKING

from pydantic import field_validator

from wardhouse.errors import nearest
from wardhouse.learners.logit.formula import parse, products
from wardhouse.spec.analysis import AnalysisSettings, Product
from wardhouse.spec.base import Text

if TYPE_CHECKING:
    from wardhouse.spec.study import Study


class Logit(AnalysisSettings):
    title = "Logistic regression"
    analysis = f"{__package__}.analysis:Formulas"
    presenter = f"{__package__}.report:FormulaPresenter"

    models: dict[Text, Text] | None = None

    @field_validator("models")
    @classmethod
    def _names_are_plain(cls, models: dict[str, str] | None) -> dict[str, str] | None:
        # A model's name is part of the name of its SQL macro, where case does not count.
        taken = {
            "in_service",
            "model_search",
            "log_rate",
            "piecewise_rate",
            "linear_rate",
            "logistic",
        }
        for name in models or {}:
            if not re.fullmatch(r"\w[\w -]*", name) or name.casefold() in taken:
                raise ValueError(
                    f"`{name}` cannot name a model. Use letters, digits and `_`, and a name that "
                    "no other model or analysis has."
                )
            taken.add(name.casefold())
        return models

    def check(self, study: "Study") -> None:
        for model, formula in (self.models or {}).items():
            place = f"the formula of logit model `{model}`"
            try:
                names = {name for product in parse(formula) for name in product}
            except ValueError as error:
                raise ValueError(f"{place} {error}") from None
            for name in sorted(names - set(study.predictors)):
                hint = nearest(name, study.predictors)
                raise ValueError(f"{place} uses `{name}`, which is not a predictor.{hint}")

    def products(self, study: "Study") -> list[Product]:
        formulas = (self.models or {}).values()
        return [own for text in formulas for own in products(text, study) if len(own.parts) > 1]

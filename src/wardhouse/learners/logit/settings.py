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
    takes_weights = True
    title = "Logistic regression"
    analysis = f"{__package__}.analysis:Formulas"
    presenter = f"{__package__}.report:FormulaPresenter"

    models: dict[Text, Text] | None = None

    @field_validator("models")
    @classmethod
    def _names_are_plain(cls, models: dict[str, str] | None) -> dict[str, str] | None:
        for name in models or {}:
            if not re.fullmatch(r"\w[\w -]*", name) or name.casefold() == "in_service":
                raise ValueError(
                    f"`{name}` cannot name a model. Use letters, digits and `_`, and a name that "
                    "no other model or analysis has."
                )
        return models

    def model_names(self) -> list[str]:
        return list(self.models or ["main"])

    def check(self, study: "Study") -> None:
        for model, formula in (self.models or {}).items():
            place = f"the formula of logit model `{model}`"
            try:
                parts = sorted({part for product in parse(formula) for part in product})
            except ValueError as error:
                raise ValueError(f"{place} {error}") from None
            for name, _, _, n_knots in parts:
                if name not in study.predictors:
                    hint = nearest(name, study.predictors)
                    raise ValueError(f"{place} uses `{name}`, which is not a predictor.{hint}")
                if n_knots and study.predictors[name].type != "numeric":
                    raise ValueError(f"{place} has a spline of `{name}`, which is not numeric.")
            in_products = {
                part.variable for product in parse(formula) if len(product) > 1 for part in product
            }
            for name in (name for name in study.sets if name in in_products):
                raise ValueError(f"{place} has a product of `{name}`, which is a set of terms.")

    def products(self, study: "Study") -> list[Product]:
        asked = [
            product for text in (self.models or {}).values() for product in products(text, study)
        ]
        return [product for product in asked if len(product.parts) > 1 or product.parts[0].n_knots]

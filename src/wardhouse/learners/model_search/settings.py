"""Settings of the `model_search` analysis."""

from typing import TYPE_CHECKING, Annotated, Literal

from pydantic import Field

from wardhouse.errors import nearest
from wardhouse.learners.model_search.candidates import count, products
from wardhouse.spec.analysis import AnalysisSettings, Product
from wardhouse.spec.base import Probability, Texts

if TYPE_CHECKING:
    from wardhouse.spec.study import Study

MAX_MODELS = 192


class ModelSearch(AnalysisSettings):
    title = "Model search"
    analysis = f"{__package__}.analysis:FourPhases"
    presenter = f"{__package__}.report:SearchPresenter"
    is_search = True
    takes_sets = False

    alpha: Probability = 0.05
    max_order: Annotated[int, Field(ge=0)] | None = None
    over: Texts | None = None
    criterion: Literal["vote", "aic", "bic"] = "vote"
    centre: bool = True
    hierarchical: bool = False
    max_correlation: Annotated[float, Field(gt=0, le=1)] = 0.95

    def searched(self, study: "Study") -> list[str]:
        """The numeric predictors whose subsets and products are tried, in the study's order."""
        numerics = [name for name, p in study.predictors.items() if p.type == "numeric"]
        return [name for name in numerics if self.over is None or name in self.over]

    def check(self, study: "Study") -> None:
        numerics = [name for name, p in study.predictors.items() if p.type == "numeric"]
        for name in self.over or []:
            if name not in numerics:
                hint = nearest(name, numerics)
                raise ValueError(
                    f"`model_search.over` names `{name}`, which is not a numeric predictor.{hint}"
                )
        n_searched = len(self.searched(study))
        n_models = count(n_searched, self.max_order)
        if n_models > MAX_MODELS:
            size = f"{n_models:,}" if n_models < 1e12 else f"over 10^{len(str(n_models)) - 1}"
            raise ValueError(
                f"a `model_search` over {n_searched} numeric predictors would fit {size} models; "
                f"the limit is {MAX_MODELS}. Name at most 6 in `over` (7 with `max_order: 0`); the "
                "others then enter every model."
            )

    def products(self, study: "Study") -> list[Product]:
        searched = self.searched(study)
        categoricals = [name for name, p in study.predictors.items() if p.type == "categorical"]
        order = len(searched) if self.max_order is None else min(self.max_order, len(searched))
        wanted = products(searched, categoricals, order, is_centred=self.centre)
        return [Product(parts, is_candidate=True) for parts in wanted]

    def model_names(self) -> list[str]:
        return ["model_search"]

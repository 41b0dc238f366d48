"""Settings of the `model_search` analysis."""

from typing import TYPE_CHECKING, Annotated, Literal

from pydantic import Field

from wardhouse.spec.base import Block, Probability, Texts

if TYPE_CHECKING:
    from wardhouse.spec.study import Study


class ModelSearch(Block):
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
        """Raise ValueError if these settings do not suit the study."""

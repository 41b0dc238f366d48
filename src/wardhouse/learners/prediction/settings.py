"""Settings of the `prediction` analysis."""

from typing import TYPE_CHECKING, Annotated, Literal, get_args

from pydantic import BeforeValidator, Field, field_validator

from wardhouse.spec.analysis import AnalysisSettings
from wardhouse.spec.base import Horizons, as_list

if TYPE_CHECKING:
    from wardhouse.spec.study import Study

Family = Literal["points", "lasso", "ridge", "additive", "boosted", "blend"]
FAMILIES: tuple[Family, ...] = get_args(Family)  # the simplest first
USUAL = FAMILIES[1:]
GIVING_WAY = ("points", "blend")  # to a user's model of that name
CARD_ITEMS = 6  # predictors, without `max_predictors`
MAX_SHORT = 100


class Prediction(AnalysisSettings):
    title = "Prediction"
    takes_weights = True
    is_of_a_paper = False
    is_tailored = True
    analysis = f"{__package__}.analysis:BestModel"
    presenter = f"{__package__}.report:PredictionPresenter"

    models: Annotated[tuple[Family, ...], BeforeValidator(as_list), Field(min_length=1)] | None = (
        None
    )
    horizons: Horizons | None = None
    max_predictors: Annotated[int, Field(ge=1, le=MAX_SHORT, strict=True)] | None = None

    @field_validator("models")
    @classmethod
    def _in_order_and_once(cls, listed: tuple[Family, ...] | None) -> tuple[Family, ...] | None:
        return listed and tuple(family for family in FAMILIES if family in listed)

    def is_timed(self, study: "Study") -> bool:
        return study.outcome.time is not None

    def named_horizons(self) -> tuple[int, ...]:
        return self.horizons or ()

    def model_names(self) -> list[str]:
        """Without those that give way, unless no other is asked for."""
        asked = self.models or USUAL
        return [name for name in asked if name not in GIVING_WAY] or list(asked)

    def most_for(self, family: str) -> int | None:
        """The predictors that it may use."""
        return self.max_predictors or (CARD_ITEMS if family == "points" else None)

    def check(self, study: "Study") -> None:
        if self.horizons and not study.outcome.time:
            raise ValueError("`horizons` needs `outcome.time`, the length of follow-up.")

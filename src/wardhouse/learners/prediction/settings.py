"""Settings of the `prediction` analysis."""

from typing import TYPE_CHECKING, Annotated, Literal, get_args

from pydantic import BeforeValidator, Field, field_validator

from wardhouse.spec.analysis import AnalysisSettings
from wardhouse.spec.base import Horizons, as_list

if TYPE_CHECKING:
    from wardhouse.spec.study import Study

Family = Literal["lasso", "ridge", "additive", "boosted", "blend"]
FAMILIES: tuple[Family, ...] = get_args(Family)  # the simplest first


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

    @field_validator("models")
    @classmethod
    def _in_order_and_once(cls, listed: tuple[Family, ...] | None) -> tuple[Family, ...] | None:
        return listed and tuple(family for family in FAMILIES if family in listed)

    def is_timed(self, study: "Study") -> bool:
        return study.outcome.time is not None

    def named_horizons(self) -> tuple[int, ...]:
        return self.horizons or ()

    def model_names(self) -> list[str]:
        """Ours gives way to a user's model that is named `blend`, unless no other is asked for."""
        return [name for name in self.models or FAMILIES if name != "blend"] or ["blend"]

    def check(self, study: "Study") -> None:
        if self.horizons and not study.outcome.time:
            raise ValueError("`horizons` needs `outcome.time`, the length of follow-up.")

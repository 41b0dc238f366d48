"""Settings of the `time_to_event` analysis."""

from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import BeforeValidator, Field, field_validator

from wardhouse.spec.analysis import AnalysisSettings
from wardhouse.spec.base import as_list

if TYPE_CHECKING:
    from wardhouse.spec.study import Study

Form = Literal["log_rate", "piecewise_rate", "linear_rate"]
FORMS: tuple[Form, ...] = ("log_rate", "piecewise_rate", "linear_rate")
Day = Annotated[int, Field(gt=0, le=100_000)]


class TimeToEvent(AnalysisSettings):
    title = "Time to event"
    analysis = f"{__package__}.analysis:Rates"
    presenter = f"{__package__}.report:RatePresenter"
    is_timed = True

    models: Annotated[tuple[Form, ...], BeforeValidator(as_list), Field(min_length=1)] = FORMS
    horizons: (
        Annotated[tuple[Day, ...], BeforeValidator(as_list), Field(min_length=1, max_length=12)]
        | None
    ) = None
    penalty: float | Literal["one_standard_error", "minimum"] = "minimum"
    bin_days: Annotated[float, Field(ge=1)] | None = None

    @field_validator("penalty", mode="before")
    @classmethod
    def _is_a_rule_or_a_number(cls, penalty: Any) -> Any:
        is_number = type(penalty) in (int, float) and 0 <= penalty < float("inf")
        if not is_number and penalty not in ("one_standard_error", "minimum"):
            raise ValueError("expected `one_standard_error`, `minimum`, or a number from 0 up.")
        return penalty

    @field_validator("models", "horizons")
    @classmethod
    def _in_order_and_once(cls, listed: tuple[Any, ...] | None) -> tuple[Any, ...] | None:
        return listed and tuple(
            sorted(set(listed), key=lambda item: FORMS.index(item) if item in FORMS else item)
        )

    def check(self, study: "Study") -> None:
        if not study.outcome.time:
            raise ValueError("`time_to_event` needs `outcome.time`, the length of follow-up.")

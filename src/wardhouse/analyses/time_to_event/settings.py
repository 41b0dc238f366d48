"""Settings of the `time_to_event` analysis."""

from typing import TYPE_CHECKING, Literal

from wardhouse.spec.base import Block

if TYPE_CHECKING:
    from wardhouse.spec.study import Study


class TimeToEvent(Block):
    penalty: float | Literal["auto"] = "auto"
    horizons: tuple[int, ...] = (30, 90, 365)

    def check(self, study: "Study") -> None:
        if not study.outcome.time:
            raise ValueError("`time_to_event` needs `outcome.time`, the days of follow-up.")

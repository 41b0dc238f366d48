"""Settings of the `existing` analysis: scores, equations and models that were not fitted here."""

import json
import re
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated, Self

from pydantic import ConfigDict, Field, model_validator

from wardhouse import environment
from wardhouse.spec.analysis import GIVEN, AnalysisSettings
from wardhouse.spec.base import Block, Text, Texts

if TYPE_CHECKING:
    from wardhouse.spec.study import Study

RECALIBRATED = "_recalibrated"


class ExistingScore(Block):
    score: Text | None = None
    risk: Text | None = None
    file: Text | None = None
    horizon: Annotated[int, Field(gt=0)] | None = None
    same_scale: Texts = Field(default_factory=list)

    @model_validator(mode="after")
    def _is_of_one_kind(self) -> Self:
        if sum(map(bool, (self.score, self.risk, self.file))) != 1:
            raise ValueError("give one of `score`, `risk` and `file`.")
        if self.file and self.horizon:
            raise ValueError("a `file` has its own horizons. Remove `horizon`.")
        if self.same_scale and not self.file:
            raise ValueError("`same_scale` goes with `file`.")
        return self


def _lead_in(file: str) -> int | None:
    """An imported model's lead horizon. What is wrong with a file is said when it is read whole."""
    with suppress(OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError):
        model = json.loads((environment.project() / file).read_bytes())["model"]
        return int(model.get("lead") or model["horizons"][0])
    return None


class Existing(AnalysisSettings):
    """Its keys are the user's own names for them."""

    title = "Existing scores"
    analysis = f"{__package__}.analysis:ExistingScores"
    presenter = f"{__package__}.report:ExistingPresenter"
    needs_predictors = False
    takes_weights = True
    is_of_a_paper = False
    is_fitted_here = False

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, ExistingScore]

    @property
    def entries(self) -> dict[str, ExistingScore]:
        return self.__pydantic_extra__

    def is_timed(self, study: "Study") -> bool:
        return study.outcome.time is not None

    def expressions(self) -> dict[str, str]:
        return {
            GIVEN + name: sql
            for name, settings in self.entries.items()
            if (sql := settings.score or settings.risk)
        }

    def files(self) -> list[str]:
        return [settings.file for settings in self.entries.values() if settings.file]

    def named_horizons(self) -> tuple[int, ...]:
        days = (
            _lead_in(entry.file) if entry.file else entry.horizon for entry in self.entries.values()
        )
        return tuple(filter(None, days))

    def model_names(self) -> list[str]:
        return [name + suffix for name in self.entries for suffix in ("", RECALIBRATED)]

    def check(self, study: "Study") -> None:
        if not self.entries:
            raise ValueError("`existing` must name a score, as in `lace: {score: lace_points}`.")
        for name, settings in self.entries.items():
            if not re.fullmatch(r"\w[\w -]*", name) or name.casefold() == "in_service":
                raise ValueError(
                    f"`{name}` cannot name an existing score. Use letters, digits and `_`."
                )
            if settings.horizon and not study.outcome.time:
                raise ValueError(f"the `horizon` of `{name}` needs `outcome.time`.")
            if settings.risk and study.outcome.time and not settings.horizon:
                raise ValueError(f"`{name}` is the risk by which day? Give it a `horizon`.")


class InService(AnalysisSettings):
    """No block names it. See `Study.possible`."""

    title = "Recalibration"
    analysis = f"{__package__}.in_service:Recalibrating"
    presenter = f"{__package__}.report:InServicePresenter"

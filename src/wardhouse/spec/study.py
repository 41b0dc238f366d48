"""The study block. docs/study-block.md describes each key."""

from functools import cached_property
from pkgutil import resolve_name
from typing import Annotated, Any, Literal, Self

from pydantic import Field, create_model, field_validator, model_validator

from wardhouse.errors import StudyError, nearest
from wardhouse.names import run_together
from wardhouse.spec.analysis import RECALIBRATION, AnalysisSettings
from wardhouse.spec.base import (
    Block,
    Probability,
    Share,
    Text,
    Texts,
)
from wardhouse.spec.outcome import Outcome
from wardhouse.spec.predictor import Predictor
from wardhouse.spec.serve import QUIET_HOURS, Serve
from wardhouse.spec.servers import Delivery

# By name, so that nothing outside `learners/` depends on what is in it.
ANALYSES = {
    "prediction": "wardhouse.learners.prediction.settings:Prediction",
    "logit": "wardhouse.learners.logit.settings:Logit",
    "model_search": "wardhouse.learners.model_search.settings:ModelSearch",
    "time_to_event": "wardhouse.learners.time_to_event.settings:TimeToEvent",
    "classifiers": "wardhouse.learners.classifiers.settings:Classifiers",
    "existing": "wardhouse.learners.existing.settings:Existing",
}
IN_SERVICE = "wardhouse.learners.existing.settings:InService"  # an analysis that no block names
MAX_PREDICTORS = 2_000
MAX_LEVELS = 200
MAX_LEVEL_LENGTH = 200
MAX_TERMS = 2_500
MAX_PRODUCTS = 10_000
MAX_SET_TERMS = 50_000


class Sampling(Block):
    weight: Text | None = None
    strata: Text | None = None
    cluster: Text | None = None
    prevalence: Probability | None = None

    @model_validator(mode="after")
    def _is_of_one_kind(self) -> Self:
        if (self.strata or self.cluster) and not self.weight:
            raise ValueError(
                "`strata` and `cluster` need `weight`. If all count alike, give `weight: 1`."
            )
        if bool(self.prevalence) == bool(self.weight):
            raise ValueError("give `weight` for a survey, or `prevalence` for cases and controls.")
        return self


class Scoring(Block):
    where: Text | None = None
    extract: Text | None = None
    show: Texts = Field(default_factory=list)
    list_where: Text | None = None
    deliver: Delivery | None = None

    @field_validator("show")
    @classmethod
    def _columns_come_once(cls, names: list[str]) -> list[str]:
        if len({name.casefold() for name in names}) < len(names) or any(n[0] == ":" for n in names):
            raise ValueError("a column is named twice, or starts with a colon.")
        return names


Refit = Literal["on_change", "weekly", "monthly", "never"]


_KEYS: dict[str, Any] = {key: (resolve_name(path) | None, None) for key, path in ANALYSES.items()}
Analyses = create_model("Analyses", __base__=Block, **_KEYS)


def _chosen(analyses: Block | None) -> dict[str, AnalysisSettings]:
    return {name: settings for name, settings in analyses or () if settings}


def _is_tailored(analyses: Block | None) -> bool:
    chosen = _chosen(analyses).values()
    return any(a.is_tailored for a in chosen) and not any(a.is_of_a_paper for a in chosen)


def _usual_missing(block: dict[str, Any]) -> Literal["drop", "impute"]:
    return "impute" if _is_tailored(block.get("analyses")) else "drop"


class Study(Block):
    id: Text | None = None
    stay: Text | None = None
    patient: Text | None = Field(default_factory=lambda block: block.get("stay"))
    at: Text | None = None
    where: Texts = Field(default_factory=list)
    outcome: Outcome
    predictors: Annotated[dict[Text, Predictor], Field(max_length=MAX_PREDICTORS)] = Field(
        default_factory=dict
    )
    analyses: Analyses
    max_missing: Share = 0.2
    max_rows_lost: Share = 0.3
    min_frequency: Share | None = None
    missing: Literal["drop", "impute"] = Field(default_factory=_usual_missing)
    sampling: Sampling | Literal[False] | None = None
    site: Text | None = None
    subgroups: Texts = Field(default_factory=list)
    threshold: Probability | None = None
    seed: Annotated[int, Field(ge=0, lt=2**31)] = 1
    train_where: Text | None = None
    score: Scoring = Scoring()
    refit: Refit | None = None
    serve: Serve | Literal[False] | None = None
    min_cell_count: Annotated[int, Field(ge=1)] = 11

    @property
    def chosen(self) -> dict[str, AnalysisSettings]:
        """The analyses that the block names."""
        return _chosen(self.analyses)

    @property
    def possible(self) -> dict[str, AnalysisSettings]:
        """Those, and the one that Wardhouse adds when the version in service drifts."""
        return self.chosen | {RECALIBRATION: resolve_name(IN_SERVICE)()}

    @property
    def prevalence(self) -> float | None:
        return self.sampling.prevalence if self.sampling else None

    @property
    def survey(self) -> Sampling | None:
        return self.sampling if self.sampling and self.sampling.weight else None

    @property
    def takes_weights(self) -> bool:
        return all(settings.takes_weights for settings in self.chosen.values())

    @property
    def is_acted_on(self) -> bool:
        """Whether it says how its list is used, so that each patient's place on it is worth recording."""
        serve = self.serve
        return bool(
            self.outcome.treated or (serve and (serve.flag or serve.silent or serve.control_share))
        )

    @property
    def is_tailored(self) -> bool:
        """It has `prediction`, and no paper's analysis whose figures must hold."""
        return _is_tailored(self.analyses)

    @property
    def has_gap_terms(self) -> bool:
        return self.missing == "impute" and any(a.is_tailored for a in self.chosen.values())

    @property
    def quiet_hours(self) -> float:
        return self.serve.quiet_hours if self.serve else QUIET_HOURS

    @property
    def approved_version(self) -> int | None:
        return self.serve.version if self.serve else None

    @property
    def refit_policy(self) -> Refit:
        return self.refit or ("monthly" if self.approved_version else "on_change")

    def listed_horizon(self, horizons: tuple[int, ...], lead: int | None) -> int | None:
        """Of a model's horizons, the one that orders the list."""
        asked = self.serve.horizon if self.serve else None
        return asked if asked in horizons else lead or next(iter(horizons), None)

    @classmethod
    def of(cls, meta: dict[str, Any]) -> Self:
        """The block in a listed node's meta."""
        if "study" not in meta:
            hint = nearest("study", map(str, meta)).replace("Did you mean", "Is it misspelt as")
            raise StudyError(
                f"it is listed in `studies`, but has no `study` block in its meta.{hint}"
            )
        return cls.parse(meta["study"], "study")

    def model_names(self) -> list[str]:
        """In lower case. Without those of ours that give way to a user's."""
        return [name.casefold() for a in self.chosen.values() for name in a.model_names()]

    @property
    def sets(self) -> list[str]:
        return [name for name, predictor in self.predictors.items() if predictor.is_set]

    @cached_property
    def inputs(self) -> dict[str, Predictor]:
        """All that a model may depend on: the predictors, and any existing score's own number."""
        given = (
            named_expression
            for settings in self.chosen.values()
            for named_expression in settings.expressions().items()
        )
        return self.predictors | {
            name: Predictor(type="numeric", expression=sql) for name, sql in given
        }

    @field_validator("predictors", mode="before")
    @classmethod
    def _expand_short_form(cls, predictors: Any) -> Any:
        if not isinstance(predictors, dict):
            return {} if predictors is None else predictors
        return {
            name: {"type": block} if isinstance(block, str) else block
            for name, block in predictors.items()
        }

    @field_validator("predictors")
    @classmethod
    def _names_make_distinct_terms(cls, predictors: dict[str, Predictor]) -> dict[str, Predictor]:
        seen = {"intercept", "outcome", "horizon_days"}
        for name in predictors:
            if name.casefold() in seen or set(name) & set(":[]`"):
                raise ValueError(
                    f"`{name}` cannot name a predictor: a name is used once, whatever its case, is "
                    "not `intercept`, `outcome` or `horizon_days`, and has no colon, bracket or "
                    "backtick. Rename it and set `column`."
                )
            seen.add(name.casefold())
        return predictors

    @field_validator("analyses", mode="before")
    @classmethod
    def _bare_analysis_takes_defaults(cls, analyses: Any) -> Any:
        if not isinstance(analyses, dict):
            return analyses
        return {name: {} if block is None else block for name, block in analyses.items()}

    @model_validator(mode="after")
    def _parts_agree(self) -> Self:
        if not self.chosen:
            raise ValueError("`analyses` must name at least one, such as `logit: {}`.")
        for name, settings in self.chosen.items():
            if settings.needs_predictors and not self.predictors:
                raise ValueError("`predictors` must name at least one.")
            if self.sets and not settings.takes_sets:
                raise ValueError(
                    f"`{name}` cannot take a set of terms, as `{self.sets[0]}` is. Use `prediction`, "
                    "`time_to_event` or `logit`, or take single features with an `expression`."
                )
            if self.sampling and not settings.takes_weights:
                raise ValueError(
                    f"`{name}` cannot allow for `sampling`, and would give the sample's risks. Use "
                    "`prediction` or `logit`."
                )
            if self.outcome.entry and not settings.is_timed(self):
                raise ValueError(
                    f"`{name}` takes no account of time, so it cannot allow for `outcome.entry`. Use "
                    "`prediction` or `time_to_event`."
                )
            settings.check(self)
        if self.prevalence and self.outcome.time:
            raise ValueError(
                "`sampling.prevalence` is for a yes/no outcome. Remove `outcome.time`."
            )
        # A model's name is part of the name of its SQL macro, where case does not count.
        names = self.model_names()
        for name in (name for name in names if names.count(name) > 1):
            raise ValueError(f"two of its models are named `{name}`. Rename yours.")
        for name in self.subgroups:
            if name in self.predictors and self.predictors[name].type == "numeric":
                raise ValueError(f"subgroup `{name}` is numeric. Add a banded copy with `cuts`.")
        for name in (name for name in self.sets if name in (*self.subgroups, self.site)):
            raise ValueError(f"`{name}` is a set, so it cannot be a site or subgroup.")
        if self.serve and self.serve.horizon and not self.outcome.time:
            raise ValueError("`serve.horizon` needs `outcome.time`, the length of follow-up.")
        if (self.stay or self.outcome.at) and not self.at:
            raise ValueError("`stay` and `outcome.at` need `at`, the time of each row's moment.")
        if self.stay and (self.sampling or self.stay == self.id):
            raise ValueError(
                "with `stay`, each moment has its own `id`, and there is no `sampling`."
            )
        if not self.id and (self.outcome.treated or (self.serve and self.serve.control_share)):
            raise ValueError(
                "`outcome.treated` and `serve.control_share` need `id`, to follow each patient from night to night."
            )
        outcome = run_together(self.outcome.column or "")
        for name, predictor in self.predictors.items():
            if not predictor.expression and run_together(predictor.column or name) == outcome:
                raise ValueError(f"predictor `{name}` is the outcome itself. Remove it.")
        return self

    @model_validator(mode="after")
    def _horizons_suit_within(self) -> Self:
        end = self.outcome.within_days
        for name, settings in self.chosen.items() if end else ():
            for horizon in () if settings.files() else settings.named_horizons():
                if horizon != end:
                    raise ValueError(
                        f"`outcome.within` makes day {end} the only horizon, and `{name}` names day "
                        f"{horizon}. Remove one of them."
                    )
        return self

    def to_json(self) -> str:
        """Every setting, defaults included, in a form that `model_validate_json` reads back."""
        return self.model_dump_json(exclude_none=True, warnings=False)

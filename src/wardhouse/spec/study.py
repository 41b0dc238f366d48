"""The study block. docs/study-block.md describes each key."""

import re
from collections.abc import Iterable
from functools import cached_property
from itertools import pairwise
from pkgutil import resolve_name
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, create_model, field_validator, model_validator

from wardhouse.errors import StudyError, nearest
from wardhouse.names import run_together, words_of
from wardhouse.spec.analysis import RECALIBRATION, AnalysisSettings
from wardhouse.spec.base import (
    MAX_HORIZON,
    Block,
    Code,
    Codes,
    Label,
    Probability,
    Share,
    Text,
    Texts,
    as_list,
    refuse_bare_decimals,
)
from wardhouse.spec.extract import Decimal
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
SET_KEYS = {"type", "column", "expression", "missing", "max_missing", "label", "dictionary"}
TOLERANCE = 0.02  # a month of 30 or 31 days is within this of the average one
DAYS_IN = {"hours": 1 / 24, "days": 1, "weeks": 7, "months": 365.25 / 12, "years": 365.25}


UNIT_WORDS = {
    "hours": r"hours?\b|\bhrs?\b",
    "weeks": r"weeks?\b|\bwks?\b",
    "months": r"months?\b|\b(mos?|mths?)\b",
    "years": r"years?\b|\byrs?\b",
    "days": r"days?\b",
}


def time_unit_in(name: str) -> str | None:
    """The unit that a column's name gives, as `os_months` does."""
    words = re.sub(
        r"\d+ ?[a-z]+", "", " ".join(words_of(name))
    )  # not that of `days_to_5_year_visit`
    return next((unit for unit, pattern in UNIT_WORDS.items() if re.search(pattern, words)), None)


class Predictor(Block):
    type: Literal["numeric", "categorical", "codes", "measures"]
    column: Text | None = None
    expression: Text | None = None
    missing: Codes = Field(default_factory=list)
    if_missing: Code | None = None
    max_missing: Share | None = None
    range: tuple[float | None, float | None] | None = None
    decimal: Decimal | None = None
    at_limit: bool = False
    cuts: Annotated[list[float], BeforeValidator(as_list), Field(min_length=1)] | None = None
    labels: Annotated[list[Label], BeforeValidator(as_list)] | None = None
    levels: Annotated[dict[Code, Label], Field(min_length=1)] | None = None
    reference: Code | None = None
    label: Text | None = None
    unit: Text | None = None
    per: Annotated[float, Field(gt=0)] = 1
    dictionary: Text | None = None

    @property
    def is_set(self) -> bool:
        """Whether each patient has any number of features of it, and not one value."""
        return self.type in ("codes", "measures")

    @property
    def reads_numbers(self) -> bool:
        return self.type == "numeric" or self.cuts is not None

    @property
    def bands(self) -> list[str]:
        """The name of each band that `cuts` makes."""
        if self.labels or not self.cuts:
            return self.labels or []
        cuts = [f"{cut:.12g}" for cut in self.cuts]
        return [f"<{cuts[0]}", *(f"{a} to <{b}" for a, b in pairwise(cuts)), f">={cuts[-1]}"]

    @model_validator(mode="before")
    @classmethod
    def _codes_are_quoted(cls, block: Any) -> Any:
        has_codes = isinstance(block, dict) and block.get("type") in ("categorical", "codes")
        if has_codes and not block.get("cuts"):
            refuse_bare_decimals(block, "missing", "levels", "reference", "if_missing")
        return block

    @field_validator("levels", mode="before")
    @classmethod
    def _levels_may_be_a_list(cls, levels: Any) -> Any:
        if isinstance(levels, list) and not any(isinstance(code, dict | list) for code in levels):
            return {code: code for code in levels}
        return levels

    @model_validator(mode="after")
    def _keys_suit_the_type(self) -> Self:
        if self.column and self.expression:
            raise ValueError("give `column` or `expression`, not both.")
        if self.is_set and (keys := self.model_dump(exclude_defaults=True).keys() - SET_KEYS):
            raise ValueError(f"`{min(keys)}` does not go with `type: {self.type}`.")
        if self.dictionary and not self.is_set:
            raise ValueError("`dictionary` needs `type: codes` or `measures`.")
        if self.type == "measures" and not all(map(is_number, self.missing)):
            raise ValueError("`missing` must list numbers for `type: measures`.")
        if self.type == "numeric":
            for key in ("cuts", "labels", "levels", "reference"):
                if getattr(self, key) is not None:
                    raise ValueError(f"`{key}` needs `type: categorical`.")
            if self.if_missing is not None and not is_number(self.if_missing):
                raise ValueError("`if_missing` must be a number for a numeric predictor.")
        elif self.per != 1:
            raise ValueError("`per` needs `type: numeric`.")
        if self.range and not self.reads_numbers:
            raise ValueError("`range` needs `type: numeric`, or `cuts`.")
        if self.at_limit and (self.expression or not self.reads_numbers):
            raise ValueError("`at_limit` needs a column, with `type: numeric` or `cuts`.")
        low, high = self.range or (None, None)
        if low is not None and high is not None and low > high:
            raise ValueError("`range` must give the lower limit first.")
        return self

    @model_validator(mode="after")
    def _bands_are_well_formed(self) -> Self:
        if self.cuts is None:
            if self.labels:
                raise ValueError(
                    "`labels` names the bands of `cuts`. To rename codes use `levels`."
                )
        elif self.levels:
            raise ValueError("give `cuts` or `levels`, not both.")
        elif any(a >= b for a, b in pairwise(self.cuts)):
            raise ValueError("`cuts` must increase.")
        elif len(self.bands) != len(self.cuts) + 1:
            raise ValueError(f"{len(self.cuts)} cuts need {len(self.cuts) + 1} `labels`.")
        return self


def is_number(code: bool | str) -> bool:
    try:
        return not isinstance(code, bool) and abs(float(code)) < float("inf")
    except ValueError:
        return False


def numbers_among(codes: Iterable[bool | str]) -> list[float]:
    return [float(code) for code in codes if is_number(code)]


class Expression(Block):
    expression: Text


class Outcome(Block):
    column: Text | None = None
    event: Codes = Field(default_factory=list)
    no_event: Annotated[list[Code | None], BeforeValidator(as_list)] = Field(default_factory=list)
    missing: Codes = Field(default_factory=list)
    expression: Text | None = None
    time: Text | None = None
    time_unit: Literal["hours", "days", "weeks", "months", "years"] = "days"
    entry: Text | None = None
    within: Annotated[float, Field(gt=0)] | None = None
    competing: Expression | Codes = Field(default_factory=list)
    known_when: Text | None = None
    at: Text | None = None
    treated: Text | None = None
    label: Text | None = None

    @model_validator(mode="before")
    @classmethod
    def _codes_are_quoted(cls, block: Any) -> Any:
        if isinstance(block, dict):
            refuse_bare_decimals(block, "event", "no_event", "missing", "competing")
        return block

    @field_validator("time", "entry", mode="before")
    @classmethod
    def _time_may_name_its_kind(cls, time: Any) -> Any:
        if isinstance(time, dict) and list(time) in (["column"], ["expression"]):
            return next(iter(time.values()))
        return time

    @field_validator("competing", mode="plain")
    @classmethod
    def _codes_or_expression(cls, competing: Any) -> Any:
        if not isinstance(competing, dict):
            return [code if isinstance(code, bool) else str(code) for code in as_list(competing)]
        if list(competing) != ["expression"]:
            raise ValueError("expected a list of codes, or `{expression: ...}`.")
        return Expression(**competing)

    @property
    def competing_codes(self) -> list[bool | str]:
        return self.competing if isinstance(self.competing, list) else []

    @property
    def within_days(self) -> int | None:
        """The horizon that `within` stands for."""
        return round(self.within * DAYS_IN[self.time_unit]) if self.within else None

    @model_validator(mode="after")
    def _has_one_definition(self) -> Self:
        if bool(self.column) == bool(self.expression):
            raise ValueError("give `column` with `event`, or a true/false `expression`.")
        if self.column and not self.event:
            raise ValueError("`event` must list the values of `column` that mean the event.")
        if self.expression and (
            self.event or self.no_event or self.missing or self.competing_codes
        ):
            raise ValueError("lists of codes go with `column`, not with `expression`.")
        if self.competing and not self.time:
            raise ValueError("`competing` needs `time`.")
        if self.time_unit != "days" and not self.time:
            raise ValueError("`time_unit` needs `time`.")
        if (self.within or self.entry) and not self.time:
            raise ValueError(f"`{'within' if self.within else 'entry'}` needs `time`.")
        days = (self.within or 0) * DAYS_IN[self.time_unit]
        if abs(days - round(days)) > TOLERANCE * days or days > MAX_HORIZON:
            raise ValueError(
                f"`within` must be a whole number of days, up to {MAX_HORIZON:,}, and is {days:.4g}."
            )
        return self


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

"""One version's evidence, as the sections of a report read it. All its numbers have passed `disclosure`."""

import re
from collections.abc import Callable, Sequence
from functools import cached_property
from pkgutil import resolve_name
from typing import Any

from wardhouse.data.encoder import MISSING
from wardhouse.disclosure.step import Disclosed
from wardhouse.report.blocks import Nightly
from wardhouse.spec import words
from wardhouse.spec.study import Study

Row = dict[str, Any]
VALIDATIONS = {
    "apparent": "training patients (flattering)",
    "leave_one_out": "leave-one-out",
    "cross_validation": "cross-validation",
    "holdout": "holdout third",
    "by_site": "each site held out",
    "temporal": "the latest patients, by a model of the earlier ones",
    "later": "held-back patients",
    "external": "all patients, as it stands",
    "prospective": "prospective",
}
ON_AN_ID = "a condition on the patient's id"


class Results:
    def __init__(
        self,
        disclosed: Disclosed,
        study: Row,
        settings: Study,
        service: Row | None,
        subject: Row | None,
        nightly: Callable[[str], Nightly],
        models: Sequence[Row] = (),
    ):
        """`subject` has the `analysis` and `model` to lead with, in place of the one in service."""
        self.disclosed, self.study, self.settings = disclosed, study, settings
        self.service, self.subject, self.nightly = service, subject, nightly
        self.of, self.rows, self.frame = disclosed.of, disclosed.rows, disclosed.frame
        self.models = list(models or disclosed.models)
        self.presenters = {
            key: resolve_name(analysis.presenter)(self, key)
            for key, analysis in settings.possible.items()
            if self.models_of(key)
        }
        for model in self.models:
            model["name"] = self.presenters[model["analysis"]].name(model)
            if self.service and self.is_served(model):
                model["verdict"] = self.service["verdict"]  # with its record since

    def about(self, models: Sequence[Row]) -> "Results":
        """As if there were no others."""
        return Results(
            self.disclosed,
            self.study,
            self.settings,
            self.service,
            self.subject,
            self.nightly,
            models,
        )

    @property
    def counted(self) -> str:
        """What its rows are, in the plural."""
        return "moments" if self.settings.stay else "stays" if self.settings.patient else "patients"

    def models_of(self, analysis: str) -> list[Row]:
        return [model for model in self.models if model["analysis"] == analysis]

    def is_served(self, model: Row) -> bool:
        service = self.service or {}
        key = (model["analysis"], model["model"], model["model_version"])
        return key == (service.get("analysis"), service.get("model"), service.get("version"))

    @cached_property
    def served(self) -> Row | None:
        """The one of `models` that is in service."""
        return next(filter(self.is_served, self.models), None)

    @cached_property
    def lead(self) -> Row:
        """The model that the page is about: the one in service, or else the best."""
        wanted = self.subject or self.served or {}
        alike = [model for model in self.models if model["analysis"] == wanted.get("analysis")]

        def merit(model: Row) -> tuple[bool, bool, float]:
            return (
                model["model"] == wanted.get("model"),
                model["is_selected"],
                model["estimate"] or 0,
            )

        return max(alike or self.models, key=merit)

    @cached_property
    def leaders(self) -> list[Row]:
        """That one, and each other analysis's selected model or, if it selected none, its best."""
        others = (self.models_of(name) for name in self.presenters if name != self.lead["analysis"])
        best = (
            max(analysis_models, key=lambda m: (m["is_selected"], m["estimate"] or 0))
            for analysis_models in others
            if analysis_models
        )
        return [self.lead, *best]

    def horizon_of(self, model: Row) -> int | None:
        """The one that its worklist would be for."""
        return self.settings.listed_horizon(model["stored"].horizons, model["stored"].lead)

    @property
    def event(self) -> str:
        return self.settings.outcome.label or "the event"

    def variable_name(self, name: str) -> str:
        return words.variable(self.settings, name, self._dictionary.get(name, {}).get("label"))

    def unit_of(self, name: str) -> str:
        predictor = self.settings.predictors.get(name)
        return (predictor.unit if predictor else self._dictionary.get(name, {}).get("unit")) or ""

    @cached_property
    def _dictionary(self) -> dict[str, Row]:
        """By the term of a set."""
        query = f"select term, label, unit from {self.of('terms')} where label is not null"
        return {row["term"]: row for row in self.rows(query)} if self.settings.sets else {}

    def quoted(self, sql: str) -> str:
        """SQL on the id column may list patients' ids."""
        names = [
            name.strip()
            for name in (self.settings.id, self.settings.stay, self.settings.patient)
            if name
        ]
        is_on_id = any(re.search(rf"(?i)(?<!\w){re.escape(name)}(?!\w)", sql) for name in names)
        return ON_AN_ID if is_on_id else sql

    def condition(self, sql: str) -> str | None:
        """In words, if there are any for it."""
        return ON_AN_ID if self.quoted(sql) == ON_AN_ID else words.condition(self.settings, sql)

    def term_name(self, row: Row, *, is_ratio: bool = True) -> str:
        """Such as `age, per 10 years` or `sex: female (against male)`, and products of those."""
        if row["variable"] in self.settings.sets:
            unit = is_ratio and not row["term"].endswith(" measured") and self.unit_of(row["term"])
            return self.variable_name(row["term"]) + f", per {unit}" * bool(unit)
        if row["level"] == MISSING:
            return (
                f"{self.variable_name(row['variable'])}: missing" + " (against recorded)" * is_ratio
            )
        names = row["variable"].split(":")
        predictors = [self.settings.predictors[name] for name in names]
        n_levels = sum(predictor.type == "categorical" for predictor in predictors)
        levels = (row["level"] or "").split(":", max(0, n_levels - 1))
        parts = []
        for name, predictor in zip(names, predictors, strict=True):
            if predictor.type == "categorical":
                against = is_ratio and len(names) == 1 and words.level(row["reference_level"])
                detail = f": {words.level(levels.pop(0))}" + f" (against {against})" * bool(against)
            else:
                detail = (
                    f", per {words.amount(predictor.per, predictor.unit or 'units')}" * is_ratio
                )
            parts.append(self.variable_name(name) + detail)
        return " \N{MULTIPLICATION SIGN} ".join(parts)

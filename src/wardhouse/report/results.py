"""One version's evidence, as the sections of a report read it."""

import re
from functools import cached_property
from pkgutil import resolve_name
from typing import Any

import duckdb
import pandas as pd

from wardhouse.data.encoder import MISSING
from wardhouse.modelling.model import Model
from wardhouse.report.counts import Counts
from wardhouse.report.disclosure import is_small
from wardhouse.service import stored
from wardhouse.spec import words
from wardhouse.spec.study import Study
from wardhouse.sql import literal

Row = dict[str, Any]
VALIDATIONS = {
    "apparent": "training patients (flattering)",
    "leave_one_out": "leave-one-out",
    "cross_validation": "cross-validation",
    "holdout": "holdout third",
    "by_site": "each site held out",
    "temporal": "the latest patients, by a model of the earlier ones",
    "later": "later patients",
    "external": "all patients, as it stands",
    "prospective": "prospective",
}
ON_AN_ID = "a condition on the patient's id"


class Results:
    def __init__(
        self,
        marts: duckdb.DuckDBPyConnection,
        study: Row,
        settings: Study,
        service: Row | None,
        subject: Row | None,
    ):
        """`subject` has the `analysis` and `model` to lead with, in place of the one in service."""
        self.marts, self.study, self.settings = marts, study, settings
        self.service, self.subject = service, subject
        self.limit = self.settings.min_cell_count
        self.counts = Counts(self)
        chosen = self.settings.chosen
        self.presenters = {key: resolve_name(chosen[key].presenter)(self, key) for key in chosen}

    def of(self, mart: str, model: Row | None = None) -> str:
        """A subquery for this study's rows of a mart or, given one, that model's."""
        condition = f"study = {literal(self.study['study'])}"
        if model:
            condition += f" and model = {literal(model['model'])}"
            columns = self.marts.table(mart).columns
            if "analysis" in columns:
                condition += f" and analysis = {literal(model['analysis'])}"
        return f"(from {mart} where {condition})"

    def rows(self, query: str) -> list[Row]:
        return self.marts.sql(query).to_arrow_table().to_pylist()

    def frame(self, query: str) -> pd.DataFrame:
        return self.marts.sql(query).to_arrow_table().to_pandas()

    def is_too_few(self, n_patients: int, n_events: int) -> bool:
        return is_small(self.limit, n_events, n_patients - n_events)

    @cached_property
    def models(self) -> list[Row]:
        """Those that were validated, each with its headline discrimination."""
        models = self.rows(
            f"""select models.*, validation, metric, estimate, ci_lower, ci_upper,
                headline.n_patients as n_tested, headline.n_events as n_tested_events
            from {self.of("fitted_models")} as models
            join {self.of("performance")} as headline using (analysis, model)
            where is_headline and metric in ('auc', 'concordance')
            order by list_position({list(self.presenters)}, analysis), not is_selected, model"""
        )
        for model in models:
            self._describe(model)
            if self.service and self.is_served(model):
                model["verdict"] = self.service["verdict"]  # with its record since
            model["has_few"] = self.is_too_few(model["n_tested"], model["n_tested_events"])
            # The whole cohort's discrimination tells no count; that of a few later patients may.
            model["is_hidden"] |= model["has_few"] and model["validation"] == "later"
            model["has_few"] |= model["is_hidden"]
        return models

    def _describe(self, model: Row) -> Row:
        """Adds its `name` for readers, the `stored` model, and whether that would restate hidden counts."""
        [row] = self.rows(f"select definition from {self.of('stored_models', model)}")
        presenter = self.presenters.get(model["analysis"])
        model["name"] = presenter.name(model) if presenter else model["model"]
        model["stored"] = stored.load(row["definition"])
        model["is_hidden"] = self.restates_counts(model, model["stored"])
        return model

    def restates_counts(self, row: Row, model: Model) -> bool:
        """A model of levels alone is a table of counts in another form, and so are its figures."""
        used = [model.encoder.variables[index] for index in model.variables()]
        if len(used) == 1:
            return used[0].name in self.counts.masked
        # In a product of levels, the square of a standard error is the sum of one over each cell.
        of_few = f"contains(variable, ':') and std_error ^ 2 >= 1 / {self.limit}"
        is_table = (
            1 < len(used) <= 3 and all(variable.levels for variable in used) and self.limit > 1
        )
        return is_table and bool(self.rows(f"from {self.of('coefficients', row)} where {of_few}"))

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
        return words.variable(self.settings, name, self._labels.get(name))

    @cached_property
    def _labels(self) -> dict[str, str]:
        """From the sets' dictionaries."""
        query = f"select term, label from {self.of('terms')} where label is not null"
        return {row["term"]: row["label"] for row in self.rows(query)}

    def quoted(self, sql: str) -> str:
        """SQL on the id column may list patients' ids."""
        names = [name.strip() for name in (self.settings.id, self.settings.patient) if name]
        is_on_id = any(re.search(rf"(?i)(?<!\w){re.escape(name)}(?!\w)", sql) for name in names)
        return ON_AN_ID if is_on_id else sql

    def condition(self, sql: str) -> str | None:
        """In words, if there are any for it."""
        return ON_AN_ID if self.quoted(sql) == ON_AN_ID else words.condition(self.settings, sql)

    def term_name(self, row: Row, *, is_ratio: bool = True) -> str:
        """Such as `age, per 10 years` or `sex: female (against male)`, and products of those."""
        if row["variable"] in self.settings.sets:
            return self.variable_name(row["term"])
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

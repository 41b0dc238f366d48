"""One study's rows of the published marts."""

from functools import cached_property
from pkgutil import resolve_name
from typing import Any

import duckdb
import pandas as pd

from wardhouse.spec.analysis import GIVEN
from wardhouse.spec.study import Study
from wardhouse.sql import literal

Row = dict[str, Any]
VALIDATIONS = {
    "apparent": "training patients (flattering)",
    "leave_one_out": "leave-one-out",
    "cross_validation": "cross-validation",
    "holdout": "holdout third",
    "by_site": "each site held out",
    "later": "later patients",
    "external": "all patients, as it stands",
    "prospective": "prospective",
}


class Results:
    def __init__(self, marts: duckdb.DuckDBPyConnection, study: Row):
        self.marts, self.study = marts, study
        self.settings = Study.model_validate_json(study["settings"])
        self.limit = self.settings.min_cell_count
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
            # An earlier version that is in service has rows under the same name.
            if "model_version" in columns and not mart.endswith("_history"):
                condition += (
                    f" and model_version is not distinct from {literal(model['model_version'])}"
                )
        return f"(from {mart} where {condition})"

    def rows(self, query: str) -> list[Row]:
        return self.marts.sql(query).to_arrow_table().to_pylist()

    def frame(self, query: str) -> pd.DataFrame:
        return self.marts.sql(query).to_arrow_table().to_pandas()

    @cached_property
    def models(self) -> list[Row]:
        """Those that were validated, each with its `name` for readers and headline discrimination."""
        found = self.rows(
            f"""select models.*, validation, metric, estimate, ci_lower, ci_upper,
                headline.n_patients as n_tested, headline.n_events as n_tested_events
            from {self.of("fitted_models")} as models
            join {self.of("performance")} as headline using (analysis, model)
            where is_headline and metric in ('auc', 'concordance')
            order by list_position({list(self.presenters)}, analysis), not is_selected, model"""
        )
        for model in found:
            model["name"] = self.presenters[model["analysis"]].name(model)
            model["is_search"] = self.settings.chosen[model["analysis"]].is_search
        return found

    def models_of(self, analysis: str) -> list[Row]:
        return [model for model in self.models if model["analysis"] == analysis]

    @cached_property
    def leaders(self) -> list[Row]:
        """Each analysis's selected model or, if it selected none, its best."""
        return [
            max(own, key=lambda model: (model["is_selected"], model["estimate"] or 0))
            for analysis in self.presenters
            if (own := self.models_of(analysis))
        ]

    def variable_name(self, name: str) -> str:
        own, _, feature = name.partition("[")
        if own in self.settings.sets and feature:
            return f"{self.variable_name(own)}: {''.join(feature.rsplit(']', 1))}"
        predictor = self.settings.predictors.get(name)
        return (predictor and predictor.label) or name.removeprefix(GIVEN).replace("_", " ")

    def term_name(self, row: Row, *, with_unit: bool = True) -> str:
        """Such as `age, per 10 years` or `sex: female (against male)`, and products of those."""
        if row["variable"] is None:
            return row["term"]
        if row["variable"] in self.settings.sets:
            return self.variable_name(row["term"])
        names = row["variable"].split(":")
        if any(f"rcs({name}, " in row.get("term", "") for name in names):
            return row["term"]
        is_level = [self.settings.predictors[name].type == "categorical" for name in names]
        if sum(is_level) > 1:
            return row["term"]  # levels may hold colons themselves, so they cannot be told apart
        parts = []
        for name, has_level in zip(names, is_level, strict=True):
            predictor = self.settings.predictors[name]
            if has_level:
                against = f" (against {row.get('reference_level')})" * (
                    with_unit and len(names) == 1
                )
                parts.append(f"{self.variable_name(name)}: {row['level']}{against}")
            else:
                unit = predictor.unit or "unit" + "s" * (predictor.per != 1)
                parts.append(
                    self.variable_name(name) + f", per {predictor.per:g} {unit}" * with_unit
                )
        return " \N{MULTIPLICATION SIGN} ".join(parts)

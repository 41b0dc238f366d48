"""All that may be drawn on."""

import re
from functools import cached_property

import duckdb
import pandas as pd

from wardhouse.disclosure import alerts, marts, model_file, models
from wardhouse.disclosure.counts import HIDDEN, is_small
from wardhouse.disclosure.curves import Curves
from wardhouse.disclosure.decisions import Decisions
from wardhouse.disclosure.evidence import Evidence, Row
from wardhouse.disclosure.horizons import EventsInTime
from wardhouse.disclosure.patients import Population
from wardhouse.disclosure.predictors import Predictors
from wardhouse.service.exchange import ModelFile
from wardhouse.spec.study import Study
from wardhouse.sql import literal, typed_rows
from wardhouse.store.runs import Run

A_FIGURE = re.compile(
    r"(?<![\w.-])(?<!a coin gives )-?\d(?:[\d,.]*\d)?(?!\w|% interval| is ideal| days|\) in a `)"
)
OF_RANKING = ("beats_chance", "optimism", "direction")  # checks whose figures tell no count
SECRETS = """model varchar, is_hidden boolean, has_few boolean, telling varchar[], has_small_cell boolean,
    n_fitted bigint, has_no_parameters boolean"""


class Disclosed:
    """Of one version. Its queries run in a database of their own, which has only what `marts` lets through."""

    def __init__(self, cursor: duckdb.DuckDBPyConnection, run: Run, settings: Study):
        evidence = self._evidence = Evidence(cursor, run, settings)
        self.predictors = Predictors(evidence)
        self.patients = Population(evidence, self.predictors)
        self.models = models.validated(evidence, self.predictors)
        stored = self.models[0]["stored"]
        lead = settings.listed_horizon(stored.horizons, stored.lead)
        self.events = EventsInTime(evidence, lead, self.predictors.sizes["event"])
        for model in self.models:  # a note may give parameters
            if model["note"] and (model["withheld"] or self.events.blurred):
                model["note"] = _without_figures(model["note"])
        self.curves = Curves(evidence, self.events)
        self._decisions: dict[str, Decisions] = {}
        self._copied: set[str] = set()

    def decisions(self, model: Row) -> Decisions:
        if (name := model["model"]) not in self._decisions:
            self._decisions[name] = Decisions(self._evidence, self.predictors, self.events, model)
        return self._decisions[name]

    def alerts(self, model: Row) -> pd.DataFrame:
        return alerts.of_model(self._evidence, model)

    def concerns(self, model: Row) -> list[Row]:
        """Its checks that failed or gave a caution, in that order. Their figures may rest on a blurred count."""
        checks = self._evidence.rows(
            f"""select check_name, variable, horizon_days, message from {self._evidence.of("model_checks", model)}
            where status in ('failed', 'caution') order by status desc, check_name, horizon_days, variable"""
        )
        is_exact = self.events.in_all.is_exact and self.patients.held_back.is_exact
        for check in checks:
            is_blurred = not is_exact or check["horizon_days"] in self.events.blurred
            if model["is_hidden"] or (is_blurred and check["check_name"] not in OF_RANKING):
                check["message"] = _without_figures(check["message"])
        return checks

    def model_file(self, model: Row) -> ModelFile:
        return model_file.of(self._evidence, self.predictors, model)

    def of(self, mart: str, model: Row | None = None) -> str:
        """A subquery for what may be shown of a mart or, given one, of that model's rows."""
        if mart not in self._copied:
            public = self._public
            rows = self._evidence.cursor.sql(marts.query(self._evidence, mart)).to_arrow_table()
            public.from_arrow(rows).create(mart)
            self._copied.add(mart)
        return f"(from {mart} where model = {literal(model['model'])})" if model else mart

    def rows(self, query: str) -> list[Row]:
        return self._public.sql(query).to_arrow_table().to_pylist()

    def frame(self, query: str) -> pd.DataFrame:
        return self._public.sql(query).to_arrow_table().to_pandas()

    @cached_property
    def _public(self) -> duckdb.DuckDBPyConnection:
        """An empty database, once the evidence has what the queries of `marts` refer to."""
        evidence, limit = self._evidence, self._evidence.limit
        sizes = evidence.rows(
            f"""select model, n_patients, [*columns('^n_(true|false)')] as cells from {evidence.of("fitted_models")}
            left join (from {evidence.of("confusion_counts")} where is_headline) using (model)"""
        )
        by_name, secrets = {row["model"]: row for row in sizes}, []
        for model in self.models:
            size = by_name[model["model"]]
            cells = list(filter(None, size["cells"]))
            # The measures at the threshold would give what the range of that rule hides.
            rules = self.decisions(model).rules if cells else []
            is_rough = any(rule.name == "threshold" and not rule.is_exact for rule in rules)
            telling = [
                name if level is None else f"{name}[{level}]"
                for name, levels in model["telling"].items()
                for level in levels
            ]
            secrets.append(
                model
                | {
                    "telling": telling,
                    "has_small_cell": is_rough or is_small(limit, *cells),
                    "n_fitted": size["n_patients"],
                    "has_no_parameters": bool(model["withheld"]),
                }
            )
        masked = [*self.predictors.masked, *["outcome"] * (not self.events.in_all.is_exact)]
        evidence.cursor.execute(
            f"""create temp table secrets as {typed_rows(secrets, SECRETS)};
            create temp table blurred as select unnest({self.events.blurred}::integer[]);
            create temp table masked as {typed_rows([{"name": name} for name in masked], "name varchar")};
            create temp macro too_few(n_patients, n_events) as
                n_events between 1 and {limit - 1} or n_patients - n_events between 1 and {limit - 1}"""
        )
        return duckdb.connect()


def _without_figures(message: str) -> str:
    return A_FIGURE.sub(f"[{HIDDEN}]", message)

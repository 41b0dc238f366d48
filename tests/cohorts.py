"""Simulated patients, taken through the project's real SQL and on to the learners."""

import json
from functools import cached_property
from pathlib import Path
from pkgutil import resolve_name
from tempfile import TemporaryDirectory
from unittest.mock import patch

import duckdb
import numpy as np
import pandas as pd
from dag import ROOT, Dag
from scipy.special import expit

from wardhouse.errors import StudyError
from wardhouse.report import pages
from wardhouse.runtime.cohort import read_cohort
from wardhouse.runtime.nodes import Inputs
from wardhouse.runtime.plan import Plan
from wardhouse.service import stored
from wardhouse.spec.study import ANALYSES
from wardhouse.sql import literal
from wardhouse.store.marts import open_marts

R = json.loads((ROOT / "tests/reference/figures.json").read_text())
FITTED_HERE = [name for name in ANALYSES if name != "existing"]
INPUTS = {
    name: f"int_{name}"
    for name in ("cohort", "values", "summaries", "levels", "terms", "set_terms", "design")
} | {"members": "int_members"}


def example(name):
    return pd.read_csv(ROOT / "seeds" / f"{name}.csv", na_values=["?"])


def simulated(n, seed, log_odds, n_numbers=3, n_dummies=2):
    """Numbers x0.. around 65 and dummies d0..; `log_odds` takes the frame."""
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.normal(65, 10, (n, n_numbers))).add_prefix("x")
    frame = frame.join(
        pd.DataFrame((random.random((n, n_dummies)) < 0.35).astype(int)).add_prefix("d")
    )
    return frame, random.random(n) < expit(np.asarray(log_odds(frame)))


class Simulation:
    """A study of a frame, without the gate. Float columns are numeric, and the others categorical.

    `columns` are more columns of the extract, such as `days`, for `settings` to name. `to_score` has the
    predictors of more patients, whose ids are `new 0` and so on.
    """

    def __init__(self, frame, event, analyses, *, columns=None, to_score=None, **settings):
        columns = columns or {}
        outcome = {"column": "y", "event": ["1"]} | ({"time": "days"} if "days" in columns else {})
        if "competing" in columns:
            outcome["competing"] = {"expression": "competing"}
        self.block = {
            "id": "id",
            "outcome": outcome,
            "predictors": {
                name: "numeric" if pd.api.types.is_float_dtype(column) else "categorical"
                for name, column in frame.items()
            },
            "analyses": analyses,
        } | settings
        self.folder = TemporaryDirectory()
        path = Path(self.folder.name) / "extract.parquet"
        table = frame.copy().assign(id=frame.index.astype(str), y=np.asarray(event, int), **columns)
        if to_score:
            new = pd.DataFrame(to_score)
            table = pd.concat([table, new.assign(id="new " + new.index.astype(str))])
        self.save(table, path)
        meta = {"study": self.block, "extract": {"path": str(path)}}
        self.dag = Dag({"test": meta}, self.folder.name, has_gate=False)

    save = staticmethod(pd.DataFrame.to_parquet)

    def scores(self):
        """The selected models' scores, by id."""
        self._build("predict")
        return self.dag.frame("from wardhouse_work.scores where is_selected").set_index(
            "patient_id"
        )

    @property
    def service(self):
        self._build("serve")
        return self.dag.frame("from wardhouse_work.service")

    def published(self, mart):
        """As an analyst gets it, with what is in service. No report is drawn."""
        with patch.object(pages, "refresh", lambda _: []):
            self._build("published")
        with open_marts(self.dag.warehouse) as marts:
            return marts.sql(f"from {mart}").df()

    def by_macro(self, model, **values):
        connection = duckdb.connect().execute("create schema test")
        connection.execute(self["stored_models"].set_index("model").macro_sql[model])
        given = ", ".join(f"{name} := {literal(value)}" for name, value in values.items())
        return connection.sql(f"select test.risk_{model}({given})").fetchall()[0][0]

    def check(self, name):
        return self["model_checks"].query("check_name == @name").squeeze()

    def _build(self, *models):
        if problem := self.dag.build(*models).problems.get("test"):
            raise StudyError(problem)

    @cached_property
    def cohort(self):
        self._build("tonight_correlations", "int_set_terms")
        refs = {
            name: self.dag.connection.sql(f"select * from {model}")
            for name, model in INPUTS.items()
        }
        refs["correlations"] = self.dag.connection.sql("select * from tonight_correlations")
        return read_cohort(Inputs(self.dag.connection, Plan.of(self.dag.connection, "test"), refs))

    @cached_property
    def analysis(self):
        [settings] = self.cohort.study.chosen.values()
        return resolve_name(settings.analysis)(settings, self.cohort)

    def __getitem__(self, mart):
        """Its rows of a mart that the `fit` model writes."""
        self._build("fit")
        return self.dag.frame(f"from wardhouse_work.{mart}")

    def model(self, name):
        return stored.load(self["stored_models"].set_index("model").definition[name])

    @property
    def selected(self):
        return self["fitted_models"].query("is_selected").squeeze()

    def coefficients(self, model):
        return self["coefficients"].query("model == @model").set_index("term")

    def metric(self, name, validation="cross_validation"):
        return self["performance"].query("metric == @name and validation == @validation").squeeze()

    def statuses(self, check):
        rows = self["model_checks"].query("check_name == @check")
        return dict(zip(rows.variable.fillna(""), rows.status, strict=True))

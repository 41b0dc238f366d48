"""Cohorts for tests of the analyses, made without dbt."""

import json
from collections import defaultdict
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit

from wardhouse.evaluation.tabulate import model_tables
from wardhouse.modelling.cohort import Cohort
from wardhouse.modelling.design import Coding, Sample, Variable
from wardhouse.spec.study import Study

ROOT = Path(__file__).parent.parent
R = json.loads((ROOT / "tests/reference/figures.json").read_text())


def example(name):
    return pd.read_csv(ROOT / "seeds" / f"{name}.csv", na_values=["?"])


def make_cohort(frame, event, analyses, *, days=None, competing=None, sites=None, **settings):
    """Float columns are numeric. Others are categorical, with the commonest level as reference."""
    variables, columns = [], []
    for name, column in frame.items():
        if pd.api.types.is_float_dtype(column):
            variables.append(
                Variable(name=name, mean=column.mean(), low=column.min(), high=column.max())
            )
            columns.append(column.to_numpy())
        else:
            levels = list(column.value_counts().index)
            variables.append(Variable(name=name, levels=tuple(map(str, levels))))
            columns.append(column.map(levels.index, na_action="ignore").to_numpy(dtype=float))
    block = {
        "outcome": {"expression": "y"} | ({} if days is None else {"time": "days"}),
        "predictors": {v.name: "categorical" if v.levels else "numeric" for v in variables},
        "analyses": analyses,
    }
    if days is not None:
        days = np.maximum(np.asarray(days, dtype=float), 0.5)
        competing = np.zeros(len(frame), bool) if competing is None else np.asarray(competing, bool)
    return Cohort(
        name="test",
        study=Study.parse(block | settings, "study"),
        coding=Coding(variables=tuple(variables)),
        labelled=Sample(np.column_stack(columns), np.asarray(event, bool), days, competing),
        is_later=np.zeros(len(frame), bool),
        source_row=np.arange(1, len(frame) + 1),
        site=None if sites is None else pd.Categorical(sites),
    )


def simulated(n, seed, log_odds, n_numbers=3, n_dummies=2):
    """Numbers x0.. around 65 and dummies d0..; `log_odds` takes the frame."""
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.normal(65, 10, (n, n_numbers))).add_prefix("x")
    frame = frame.join(
        pd.DataFrame((random.random((n, n_dummies)) < 0.35).astype(int)).add_prefix("d")
    )
    return frame, random.random(n) < expit(np.asarray(log_odds(frame)))


def tables_of(analysis, cohort, fitted):
    """A model's rows of the shared marts."""
    found = defaultdict(list)
    for name, frame in model_tables(analysis, cohort, fitted):
        found[name].append(frame)
    return {name: pd.concat(frames) for name, frames in found.items()}


def metric(tables, name, validation="cross_validation"):
    return (
        tables["performance"]
        .set_index(["validation", "metric"])
        .sort_index()
        .loc[validation, name]
        .squeeze()
    )

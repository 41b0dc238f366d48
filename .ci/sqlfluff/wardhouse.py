"""Lets sqlfluff render `wardhouse.macro(...)` from the real macros, without starting dbt."""

from pathlib import Path

import jinja2

_ENVIRONMENT = jinja2.Environment(extensions=["jinja2.ext.do"])
_FOLDER = Path(__file__).parents[2] / "macros"
_FILES = ("cleaning", "per_study", "quoting", "simulation", "statistics")
_SOURCE = "".join((_FOLDER / f"{name}.sql").read_text() for name in _FILES)


def __getattr__(name):
    return getattr(_MACROS, name)


class _Self:
    def __getattr__(self, name):
        return __getattr__(name)


_MACROS = _ENVIRONMENT.from_string(_SOURCE, {"wardhouse": _Self(), "execute": False}).module


def _variable(position, name, role, kind, **rules):
    plain = dict.fromkeys(["low", "high", "blank_number", "blank_level", "cuts"])
    about = {"position": position, "column_name": name, "role": role, "type": kind}
    return (
        plain | about | {"reads_numbers": kind == "numeric", "codes": [], "is_steady": True} | rules
    )


# A study that takes each branch of the models on wide values.
_VARIABLES = [
    _variable(1, ":outcome", "outcome", "categorical", codes=[{"code": "?", "level": None}]),
    _variable(2, "age", "predictor", "numeric", missing_numbers=[999], blank_number=0),
    _variable(3, "sex", "predictor", "categorical"),
    _variable(4, "bmi", "predictor", "categorical", reads_numbers=True, cuts=[30], bands="ab"),
]
_CELLS = [
    {
        "position": position,
        "number": "a",
        "text": "b",
        "expression": "c" if position == 4 else "",
        "entries": "e" if position == 4 else "",
        "whole": "e",
    }
    for position in (1, 2, 3, 4)
]
_READING = {
    "numbered_rows": "extract_rows",
    "typed_rows": "typed_rows",
    "is_to_score": False,
    "patient_id": "id",
    "person": None,
    "typed_columns": ["d"],
    "conditions": {1: "(d > 0)"},
    "flags": {},
    "shown": ["f"],
    "at": "g",
    "stay": "s",
    **dict.fromkeys(["event_at", "entry", "weight", "stratum", "cluster"], "t"),
    "doubts": [{"condition": "h is null", "name": "h", "code": "uncovered", "variable": "h"}],
    "cells": _CELLS,
}
_LIMITS = dict.fromkeys(["levels", "length", "terms", "products", "set_terms"], 1)
_STUDY = {
    "study": "clinic",
    "n_staged": 1,
    "memory_limit": 1000,
    "n_passed_over": 0,
    "has_time": True,
    "is_imputed": True,
    "min_frequency": None,
    "has_same_ids": True,
    "has_same_rows": True,
    "has_stay": True,
    "as_of": "2026-01-01",
    "unseen_version": 1,
} | {
    "recipe": {"variables": _VARIABLES, "readings": [_READING], "limits": _LIMITS}
    | {"days_per_time_unit": 1, "splines": [("age", 4)], "has_sets": True, "show": ["f"]}
    | {"has_steady_inputs": True, "groups": [_VARIABLES[2] | {"variable": "sex"}]}
    | {"round_times": [{"days": 365.25, "if_ended": 365, "if_censored": 365.25}]}
}


# These return values through dbt, or need its relations.
def for_each_study(studies, condition="true", *, caller):
    return caller(_STUDY)


def set_variable(name, caller):
    return f"{caller().rstrip()};"


def contract_columns():
    return "study varchar"


def rows_of(relation, condition):
    return [{"term": "age", "column_name": "age", "sql": "age"}]


def wide(relation, study):
    return f"{relation}_{study['study']}"


def look_back(rows, *_, **__):
    return f"select * from {rows}"


readmissions = look_back


def lace(icd10, **_):
    return icd10


def study_names():
    return []


study_nodes = study_names

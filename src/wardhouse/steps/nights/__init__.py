"""What the gate measures against earlier nights. Great Expectations compares each with its limit."""

import json
from typing import Any

import pandas as pd

from wardhouse.steps.inputs import Inputs
from wardhouse.steps.nights import early_events, features, known, newcomers
from wardhouse.steps.nights.patients import Measure, Patients

CHECKS = ("id_change", "outcome_change", "value_change", "shift", "early_events")


def measure(inputs: Inputs, plan: dict[str, Any]) -> list[dict[str, Any]]:
    """Rows of the table `changes`: each has one check's measure, its limit, and `what` changed."""
    measures: list[Measure] = list(early_events.measures(inputs, json.loads(plan["recipe"])))
    if not plan["is_change_accepted"]:
        patients = Patients(inputs, plan)
        measures += [
            *known.measures(patients),
            *newcomers.measures(patients),
            *features.measures(patients),
        ]
    return [
        {"study": inputs.name, "variable": own.variable, "what": own.what}
        | {own.check: own.observed, f"max_{own.check}": own.limit}
        for own in measures
    ]


def table(rows: list[dict[str, Any]]) -> pd.DataFrame:
    numbers = [f"{prefix}{check}" for check in CHECKS for prefix in ("", "max_")]
    frame = pd.DataFrame(rows, columns=["study", "variable", "what", *numbers])
    return frame.astype(dict.fromkeys(numbers, float))

"""Tonight's scores for one study. Rows to score were cleaned by the same SQL as the training rows."""

import numpy as np
import pandas as pd

from wardhouse.modelling.learner import Row
from wardhouse.registry import scores, stored
from wardhouse.sql import literal, read_parquet, rows_of
from wardhouse.steps import work, worklist
from wardhouse.steps.inputs import Inputs, clean_values
from wardhouse.steps.results import Results


def run(inputs: Inputs, plan: Row) -> Row:
    patients = inputs.frame(f"from {inputs.rows('to_score')} order by source_row")
    n_scored = _score(inputs, plan, patients) if len(patients) else 0
    return {"n_scored": n_scored, "worklist": worklist.write(inputs)}


def _score(inputs: Inputs, plan: Row, patients: pd.DataFrame) -> int:
    """Returns how many of them some model gave a risk."""
    issues = inputs.frame(
        f"""select source_row, variable, issue from {inputs.rows("issues")}
        semi join {inputs.rows("to_score")} using (source_row) where role in ('predictor', 'existing', 'set')
        order by position"""
    )
    issues["row"] = np.searchsorted(patients["source_row"], issues["source_row"])
    results, has_risk = Results(inputs.name, plan["run_id"]), pd.Series(False, patients.index)
    for row in _stored_models(inputs, plan):
        model = stored.load(row.pop("definition"))
        clean = clean_values(inputs, inputs.rows("to_score"), model)
        was_in_training = patients["first_version"].le(row["model_version"]).fillna(False)
        for mart, frame in scores.score(model, clean, issues, patients["refusal"]):
            frame = frame.join(patients["patient_id"])
            if mart == "scores":
                frame = frame.assign(
                    was_in_training=was_in_training, scored_at=patients["scored_at"]
                )
                has_risk |= frame["reason"].isna()
            results.add([(mart, frame)], **row)
    results.write(inputs.cursor)
    return int(has_risk.sum())


def _stored_models(inputs: Inputs, plan: Row) -> list[Row]:
    """Tonight's or, if they were not looked at again, those of the last good run."""
    source = f"{work.SCHEMA}.stored_models where study = {literal(inputs.name)}"
    if plan["action"] == "score":
        source = read_parquet([plan["previous_files"]["stored_models"]])
    about = "analysis, model, model_version, is_selected, is_in_service, verdict"
    return rows_of(inputs.cursor, f"select {about}, definition from {source}")

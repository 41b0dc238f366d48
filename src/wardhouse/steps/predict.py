"""Scores for one study's patients, who were cleaned by the same SQL as the training rows."""

import numpy as np

from wardhouse.errors import StudyError
from wardhouse.evaluation.checks.verdict import at_doubted_horizon
from wardhouse.modelling.model import Model
from wardhouse.modelling.refusals import Refusal
from wardhouse.runtime import sets, work
from wardhouse.runtime.cohort import as_it_takes
from wardhouse.runtime.nodes import Inputs, Output, Row, TableRows, stamped
from wardhouse.service import contributions, scores, stored, versions
from wardhouse.sql import rows_of

NONE_IN_SERVICE = "no model is in service"


def run(inputs: Inputs) -> Output:
    night, patients = inputs.row("nights") or {}, Patients(inputs)
    models = rows_of(inputs.cursor, f"from {inputs.rows('studies')} where does_score")
    served = next((row for row in models if row["is_in_service"]), None)
    listed = patients.frame.loc[patients.frame[":show"].notna(), [":patient_id", ":show"]]
    listed = listed.set_axis(["patient_id", "show"], axis=1).assign(
        not_scored_because=NONE_IN_SERVICE
    )
    tables, horizon = [], None
    if served:
        model = _load(inputs, night, served)
        horizon, scored = _horizon(inputs, model), patients.score(model, night)
        tables += patients.rows(scored, served)
        listed["not_scored_because"] = scored.refusals.map(
            lambda r: r.for_the_ward, na_action="ignore"
        )
        if scored.contributions is not None:
            listed["main_reasons"] = contributions.for_the_ward(
                inputs.study, model, scored.contributions
            )

    def of_the_others(_: work.Cursor) -> list[TableRows]:
        others = (row for row in models if row is not served and len(patients.frame))
        scored = ((patients.score(_load(inputs, night, row), night), row) for row in others)
        return [table for each in scored for table in patients.rows(*each)]

    if served and served["version"] == night["judged_version"]:  # they stand or fall together
        tables += of_the_others(inputs.cursor)
    else:
        tables += (
            work.attempt(inputs.cursor, inputs.name, "predict", "training", of_the_others) or []
        )
    facts = {"horizon_days": horizon, "patients": patients.query}
    return Output([facts], [*tables, *stamped([("listed_patients", listed)])])


class Patients:
    """Tonight's or, without them, those of the last list."""

    def __init__(self, inputs: Inputs):
        self.inputs = inputs
        if (inputs.row("nights") or {})["has_tonights_patients"]:
            self.query = f"from {inputs.wide('to_score')}"
        elif query := inputs.plan.stored(inputs.cursor).query(
            inputs.plan.source_of("service"), "to_score"
        ):
            self.query = query
        else:
            raise StudyError("the last list's patients are not in the history, to be scored again.")
        self.frame = inputs.frame(
            f"""select * exclude (":issues") from ({self.query}) order by ":source_row" """
        )
        self.issues = inputs.frame(
            f"""select row, unnest(":issues", max_depth := 2)
            from (select row_number() over (order by ":source_row") - 1 as row, ":issues" from ({self.query}))"""
        )
        self.barred = self.frame[":refusal"].map(lambda bar: Refusal(**bar), na_action="ignore")

    def score(self, model: Model, night: Row) -> scores.Scored:
        if night["has_tonights_patients"] and len(self.frame):
            sets.require_features(self.inputs, model)
        clean = as_it_takes(self.inputs, model, self.frame)
        return scores.score(model, clean, self.issues, self.barred)

    def rows(self, scored: scores.Scored, model: Row) -> list[TableRows]:
        ids = self.frame[":patient_id"].rename("patient_id")
        was_in_training = self.frame[":first_version"].le(model["version"]).fillna(False)
        rows = scored.scores.join(ids).join(was_in_training.rename("was_in_training"))
        if (is_doubted := rows["horizon_days"].isin(model["doubted_horizons"])).any():
            rows["verdict"] = np.where(
                is_doubted, at_doubted_horizon(model["verdict"]), model["verdict"]
            )
        tables = {"scores": rows}
        if scored.contributions is not None:
            tables["score_contributions"] = scored.contributions.join(ids)
        about = {
            "model_version": model["version"],
            "scored_at": self.inputs.plan.listing.build_started_at,
        }
        return stamped(tables.items(), **model | about)


def _load(inputs: Inputs, night: Row, row: Row) -> Model:
    if row["version"] == night["judged_version"]:
        query = f"select definition from {inputs.written('stored_models')} where analysis = ? and model = ?"
        return stored.load(
            inputs.cursor.execute(query, [row["analysis"], row["model"]]).fetchall()[0][0]
        )
    tables = inputs.plan.stored(inputs.cursor)
    return stored.load(
        versions.definition_of(tables, row["version"], row["analysis"], row["model"])
    )


def _horizon(inputs: Inputs, model: Model) -> int | None:
    horizon = inputs.study.listed_horizon(model.horizons, model.lead)
    if (
        horizon
        and inputs.study.serve
        and (asked := inputs.study.serve.horizon) not in (None, horizon)
    ):
        raise StudyError(
            f"`serve.horizon` is {asked}, but the model in service gives risks only by day "
            f"{', '.join(map(str, model.horizons))}. Name one of those, or give that model this horizon."
        )
    return horizon

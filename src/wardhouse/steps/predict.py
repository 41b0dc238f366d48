"""Scores for one study's patients, who were cleaned by the same SQL as the training rows."""

import numpy as np
import pandas as pd

from wardhouse.errors import StudyError
from wardhouse.evaluation.checks.verdict import at_doubted_horizon
from wardhouse.modelling.model import Model
from wardhouse.modelling.refusals import Refusal
from wardhouse.runtime import sets, work
from wardhouse.runtime.cohort import as_it_takes
from wardhouse.runtime.nodes import Inputs, Output, Row, TableRows, stamped
from wardhouse.service import arms, contributions, scores, stored, versions
from wardhouse.spec.serve import Serve
from wardhouse.sql import rows_of

NONE_IN_SERVICE = "no model is in service"


def run(inputs: Inputs) -> Output:
    night, patients = inputs.row("nights") or {}, Patients(inputs)
    models = rows_of(inputs.cursor, f"from {inputs.rows('studies')} where does_score")
    served = next((row for row in models if row["is_in_service"]), None)
    listed, tables, horizon = patients.due(), [], None
    if served:
        model = _load(inputs, night, served)
        horizon, scored = _horizon(inputs, model), patients.score(model, night)
        rows = scored.scores[scored.scores["horizon_days"] == horizon] if horizon else scored.scores
        flags = patients.flags(model, rows["points" if model.gives_points else "risk"])
        if inputs.study.stay and not model.gives_points:
            by_id = rows["risk"].set_axis(patients.frame[":patient_id"])
            listed["previous_risk"] = patients.frame[":previous_id"].map(by_id)
        tables += patients.rows(scored, served, flags.get("is_flagged"))
        listed = listed.join(flags)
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
    to_store = f'from ({patients.query}) where not ":is_only_for_the_record"'
    facts = {"horizon_days": horizon, "patients": to_store}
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
        self.serve = inputs.study.serve or Serve.model_construct()
        self.is_due = self.frame[":show"].notna()
        are_controls = arms.are_controls(
            inputs.name, self.frame[":person"], self.serve.control_share
        )
        self.is_control = pd.Series(are_controls)

    def due(self) -> pd.DataFrame:
        """Rows of `listed_patients`, as they are if no model is in service."""
        columns = {
            "patient_id": self.frame[":patient_id"],
            "show": self.frame[":show"],
            "arm": "silent"
            if self.serve.silent
            else np.where(self.is_control, "control", "listed"),
            "not_scored_because": NONE_IN_SERVICE,
        }
        return pd.DataFrame(columns)[self.is_due]

    def flags(self, model: Model, score: pd.Series) -> pd.DataFrame:
        if not (flag := self.serve.flag):
            return self.frame[[]]
        if flag.risk and model.gives_points:
            raise StudyError(
                "`serve.flag` names a `risk`, and the model in service gives only points. Use `top`, or serve "
                "its recalibrated version."
            )
        return arms.flags(flag, score, self.is_due, self.is_control)

    def score(self, model: Model, night: Row) -> scores.Scored:
        if night["has_tonights_patients"] and len(self.frame):
            sets.require_features(self.inputs, model)
        clean = as_it_takes(self.inputs, model, self.frame)
        return scores.score(model, clean, self.issues, self.barred)

    def rows(
        self, scored: scores.Scored, model: Row, is_flagged: pd.Series | None = None
    ) -> list[TableRows]:
        ids = self.frame[":patient_id"].rename("patient_id")
        was_in_training = self.frame[":first_version"].le(model["version"]).fillna(False)
        by_patient = ids.to_frame().assign(
            was_in_training=was_in_training, is_control=self.is_control, is_flagged=is_flagged
        )
        rows = scored.scores.join(by_patient)
        if (is_doubted := rows["horizon_days"].isin(model["doubted_horizons"])).any():
            rows["verdict"] = np.where(
                is_doubted, at_doubted_horizon(model["verdict"]), model["verdict"]
            )
        tables = {"scores": rows}
        if scored.contributions is not None:
            is_shown = ~self.frame[":is_only_for_the_record"]
            tables["score_contributions"] = scored.contributions.join(ids[is_shown], how="inner")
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

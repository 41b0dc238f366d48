"""A study's worklist: each listed patient's score from the model in service, in the order to act on."""

from collections import defaultdict

import pandas as pd

from wardhouse.errors import StudyError
from wardhouse.registry.contributions import NEGLIGIBLE
from wardhouse.spec import words
from wardhouse.spec.analysis import GIVEN
from wardhouse.spec.study import Study
from wardhouse.sql import identifier, literal
from wardhouse.steps import work
from wardhouse.steps.inputs import Inputs

N_REASONS = 4
_IN_WORDS = f"""regexp_replace(
    replace(reason, 'does not meet the study''s `where`', 'not the kind of patient that the model is for'),
    '^{GIVEN}(.*) is missing$', 'a value that the score \\1 needs is missing')"""


def write(inputs: Inputs) -> str:
    """Returns the name of its table. As in a cohort, our own columns there start with a colon."""
    own = f"study = {literal(inputs.name)} and is_in_service"
    scores, parts = (
        f"(from {work.SCHEMA}.{mart} where {own})" for mart in ("scores", "score_contributions")
    )
    horizon = _horizon(inputs, scores)
    reasons = _reasons(
        inputs.study, inputs.frame(f"from {parts} where rank <= {N_REASONS} order by rank")
    )
    inputs.cursor.register("reasons", reasons)
    shown = (
        f"shown[{k}] as {identifier(name)}" for k, name in enumerate(inputs.study.score.show, 1)
    )
    table = f"{work.SCHEMA}.{identifier(f'worklist: {inputs.name}')}"
    inputs.cursor.execute(
        f"""create or replace table {table} as
        select
            case when coalesce(risk, points) is not null
                then rank() over (order by coalesce(risk, points) desc nulls last)::integer
            end as ":rank",
            patient_id as ":patient_id",
            {"".join(f"{column}, " for column in shown)}
            risk as ":risk",
            points as ":points",
            horizon_days as ":horizon_days",
            if(model is null, 'no model is in service', {_IN_WORDS}) as ":not_scored_because",
            reasons.words::varchar as ":main_reasons",
            model as ":model",
            model_version as ":model_version",
            verdict as ":verdict",
            to_score.scored_at as ":scored_at"
        from {inputs.rows("to_score")} as to_score
        inner join (select source_row, shown from {inputs.wide("rows")} where shown is not null) using (source_row)
        left join (from {scores} where horizon_days is not distinct from {literal(horizon)}) using (patient_id)
        left join reasons on patient_id = reasons.id::varchar
        order by ":rank" nulls first, patient_id"""
    )
    return table


def _horizon(inputs: Inputs, scores: str) -> int | None:
    query = (
        f"select distinct horizon_days from {scores} where horizon_days is not null order by all"
    )
    horizons = [day for (day,) in inputs.cursor.execute(query).fetchall()]
    asked = inputs.study.serve and inputs.study.serve.horizon
    if asked and horizons and asked not in horizons:
        raise StudyError(
            f"`serve.horizon` is {asked}, but the model in service gives risks only by day "
            f"{', '.join(map(str, horizons))}. Name one of those, or give that model this horizon."
        )
    return (asked or horizons[0]) if horizons else None


def _reasons(study: Study, parts: pd.DataFrame) -> pd.DataFrame:
    """Such as `Raised by age (78 years), sex (male). Lowered by albumin (41 g/L, estimated).`"""
    found: dict[str, dict[str, list[str]]] = defaultdict(lambda: {"Raised": [], "Lowered": []})
    names = {name: words.variable(study, name) for name in parts["variable"].unique()}
    for row in parts[parts["contribution"].abs() > NEGLIGIBLE].itertuples():
        value = words.value(study, row.variable, row.level if pd.isna(row.number) else row.number)
        phrase = f"{names[row.variable]} ({value}{', estimated' * row.is_imputed})"
        found[row.patient_id]["Raised" if row.contribution > 0 else "Lowered"].append(phrase)
    sentences = [
        " ".join(f"{how} by {', '.join(phrases)}." for how, phrases in own.items() if phrases)
        for own in found.values()
    ]
    return pd.DataFrame({"id": list(found), "words": sentences}, dtype=object)

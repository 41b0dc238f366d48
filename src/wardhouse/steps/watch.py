"""Each version's first scores, and each patient's arm, against the outcomes that have arrived since."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict

from wardhouse.errors import StudyError
from wardhouse.runtime.nodes import Inputs, Output, Row, stamped
from wardhouse.service import monitoring, trial
from wardhouse.service.record import Record
from wardhouse.sql import rows_of
from wardhouse.store.history import Damage

N_RECENT_VERSIONS = 30  # in `prospective_performance` and `monitoring`, beside the one in service
CHECK = ("check_name", "status", "message", "observed", "threshold")
Key = tuple[str, str, int]  # analysis, model and version


def run(inputs: Inputs) -> Output:
    plan, candidates, rows = inputs.plan, {}, []
    with suppress(StudyError):  # the `serve` step says what is wrong with `serve`
        candidates = {(c.analysis, c.model, c.version): c for c in plan.candidates(inputs.cursor)}
    inputs.cursor.execute(f"create or replace temp table outcomes as {_outcomes(inputs)}")
    groups = inputs.frame(
        f"""select variable, level, list(patient) as patients from {inputs.rows("groups")}
        inner join outcomes using (patient_id) where weight > 0 group by all order by 1, 2"""
    )
    for key, record in _records(inputs, {version for *_, version in candidates}):
        tables = [("prospective_performance", list(record.metrics()))]
        if model := candidates.get(key):
            is_served = plan.served_model == (model.version, model.analysis, model.model)
            check = asdict(
                record.check(model.headline or 0.5, model.doubted_horizons, seeks_change=is_served)
            )
            tables.append(("prospective_checks", [{name: check[name] for name in CHECK}]))
        horizon = inputs.study.listed_horizon(record.horizons, record.lead)
        served = record.take(record.patients["was_in_service"])
        tables.append(("monitoring", list(monitoring.rows(served, horizon, groups))))
        rows += stamped(
            tables, **dict(zip(("analysis", "model", "model_version"), key, strict=True))
        )
    return Output([{}], [*rows, *stamped([("intervention_effects", list(_effects(inputs)))])])


def _outcomes(inputs: Inputs) -> str:
    """Tonight's or, if the gate doubts them, the last that it did not. An id that is repeated has none."""
    rows = f"from {inputs.rows('cohort')}"
    if not (inputs.row("studies") or {})["is_accepted"]:
        accepted, stored = inputs.plan.source_of("accepted"), inputs.plan.stored(inputs.cursor)
        rows = f"""from ({stored.typed(accepted, "patients")})
            left join (select patient_id, any_value(person) as person {rows} group by all) using (patient_id)"""
    return f"""select patient_id, dense_rank() over (order by coalesce(person, patient_id)) as person,
            row_number() over (order by coalesce(person, patient_id), patient_id) as patient,
            outcome = 1 as has_event, has_competing_event, days, coalesce(trial_weight, 1) as weight,
            is_confounded is true as is_confounded, is_treated
        from ({rows})
        where outcome is not null and {"days >= 0" if inputs.study.outcome.time else "true"}
            and patient_id in (
                select patient_id from {inputs.rows("first_scores")}
                union all select patient_id from {inputs.rows("entries")}
            )
        qualify count(*) over (partition by patient_id) = 1"""


def _records(inputs: Inputs, of_interest: set[int]) -> Iterator[tuple[Key, Record]]:
    scores = inputs.frame(
        f"""with scores as materialized (
            select scores.analysis, scores.model, scores.model_version, coalesce(scores.horizon_days, 0) as horizon,
                coalesce(risk, points) as risk, risk is null as is_points,
                epoch(coalesce(scores.predicted_at, scored_at)) / 86400 as day,
                was_in_service is true as was_in_service,
                coalesce(is_ever_flagged, if(scores.is_flagged is null, null, false))::double as is_flagged,
                outcomes.* exclude (patient_id, is_treated)
            from {inputs.rows("first_scores")} as scores
            inner join outcomes using (patient_id)
            left join {inputs.rows("entries")} using (patient_id)
            where is_prospective and weight > 0
        )
        from scores
        where model_version in {(0, 0, *of_interest)} or model_version in (
            select distinct model_version from scores order by all desc limit {N_RECENT_VERSIONS}
        )
        order by patient, horizon"""
    )
    for key, rows in scores.groupby([*map(scores.pop, ("analysis", "model", "model_version"))]):
        horizons = rows["horizon"].unique()
        risks, days = (
            rows["risk"].to_numpy().reshape(-1, len(horizons)),
            tuple(int(d) for d in horizons if d),
        )
        patients = rows[:: len(horizons)]
        as_judged = _as_judged(inputs, key) if days else {}
        yield key, Record(patients, risks, days, bool(rows["is_points"].any()), **as_judged)


def _as_judged(inputs: Inputs, key: Key) -> Row:
    """The `lead` and `until` of a timed model, so that its record is measured as its headline was."""
    analysis, model, number = key
    with suppress(Damage):
        version = inputs.plan.history.version(number)
        for row in inputs.plan.stored(inputs.cursor).rows(
            version.evaluation if version else None, "merits"
        ):
            if (row["analysis"], row["model"]) == (analysis, model):
                return {"lead": row["lead"], "until": row["until"]}
    return {}


def _effects(inputs: Inputs) -> Iterator[Row]:
    """Without a rule to flag by, it is of all who were due. A stay counts once, when first flagged."""
    live = f"(from {inputs.rows('entries')} where arm <> 'silent')"
    [about] = rows_of(
        inputs.cursor,
        f"""select max(control_share) as share, arg_max_null(horizon_days, as_of) as horizon,
            count(*) filter (control_share > 0 and not has_score) as n_not_scored from {live}""",
    )
    if not about["share"]:
        if about["share"] == 0 or inputs.study.outcome.treated:
            yield {"conclusion": trial.NO_CONTROLS, "is_effect_shown": False}
        return
    horizon = about["horizon"] if inputs.study.outcome.time else None
    flagged = inputs.frame(
        f"""select arm = 'control' as is_control, control_share, outcomes.*
        from (
            from {live} where control_share > 0 and has_score and is_flagged is not false
            qualify stay is null or row_number() over (partition by stay order by predicted_at) = 1
        )
        inner join outcomes using (patient_id)
        where (days_followed >= {horizon or "null"}) is not true"""
    )
    yield trial.effect(flagged, horizon) | {"n_not_scored": about["n_not_scored"]}

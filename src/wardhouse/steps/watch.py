"""Each version's first scores, against the outcomes that have arrived since."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict

import numpy as np

from wardhouse.data.dataset import Dataset
from wardhouse.data.encoder import Encoder
from wardhouse.errors import StudyError
from wardhouse.evaluation.checks import ranking
from wardhouse.evaluation.metrics import Tested
from wardhouse.modelling.learner import Predictions
from wardhouse.runtime.nodes import Inputs, Output, stamped

N_RECENT_VERSIONS = 30  # in `prospective_performance`, beside the one in service
Key = tuple[str, str, int]  # analysis, model and version


def run(inputs: Inputs) -> Output:
    promised = {}
    with suppress(StudyError):  # the `serve` step says what is wrong with `serve`
        for model in inputs.plan.candidates(inputs.cursor):
            promised[model.analysis, model.model, model.version] = model.headline or 0.5
    rows, n_records = [], 0
    for key, tested in _records(inputs, {version for *_, version in promised}):
        n_records += 1
        about = dict(zip(("analysis", "model", "model_version"), key, strict=True))
        rows += stamped([("prospective_performance", list(tested.metrics()))], **about)
        if key in promised:
            check = asdict(ranking.prospective(promised[key], tested))
            del check["variable"], check["horizon_days"]
            rows += stamped([("prospective_checks", [check])], **about)
    return Output([{"n_records": n_records}], rows)


def _outcomes(inputs: Inputs) -> str:
    """Tonight's or, if the gate doubts them, the last that it did not. An id that is repeated has none."""
    rows = f"from {inputs.rows('cohort')} where part in ('train', 'later')"
    if not (inputs.row("studies") or {})["is_accepted"]:
        accepted, stored = inputs.plan.source_of("accepted"), inputs.plan.stored(inputs.cursor)
        rows = f"""from ({stored.typed(accepted, "patients")})
            left join (select patient_id, any_value(person) as person from {inputs.rows("cohort")} group by all)
                using (patient_id)
            where exclusion_reason is null"""
    return f"""(
        select patient_id, coalesce(person, patient_id) as person, outcome = 1 as has_event,
            has_competing_event, days
        from ({rows}) semi join {inputs.rows("first_scores")} using (patient_id)
        qualify count(*) over (partition by patient_id) = 1 and coalesce(days >= 0, true)
    )"""


def _records(inputs: Inputs, of_interest: set[int]) -> Iterator[tuple[Key, Tested]]:
    first_scores = f"(from {inputs.rows('first_scores')} where is_prospective)"
    scores = inputs.frame(
        f"""with scores as materialized (
            select analysis, model, model_version, coalesce(horizon_days, 0) as horizon,
                coalesce(risk, points) as risk, points is not null as is_points,
                hash(person) as person, hash(patient_id) as patient, has_event, has_competing_event, days
            from {first_scores} inner join {_outcomes(inputs)} using (patient_id)
        )
        from scores
        where model_version in {(0, 0, *of_interest)} or model_version in (
            select distinct model_version from scores order by all desc limit {N_RECENT_VERSIONS}
        )
        order by analysis, model, model_version, person, patient, horizon"""
    )
    for key, rows in scores.groupby(["analysis", "model", "model_version"]):
        horizons = rows["horizon"].unique()
        patients, is_timed = rows[:: len(horizons)], bool(horizons[0])
        followed = Dataset(
            Encoder(variables=(), terms=()),
            np.empty((len(patients), 0)),
            event=patients["has_event"].to_numpy(dtype=bool),
            days=patients["days"].to_numpy() if is_timed else None,
            competing=patients["has_competing_event"].to_numpy(dtype=bool) if is_timed else None,
            person=patients["person"].to_numpy(),
        )
        risks = rows["risk"].to_numpy().reshape(-1, len(horizons))
        are_points = bool(rows["is_points"].any())
        predictions = Predictions(
            "prospective", np.arange(len(risks)), risks, are_points=are_points
        )
        yield key, Tested(predictions, followed, tuple(int(day) for day in horizons if day))

"""Each version's first scores, against the outcomes that have arrived since."""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from wardhouse.data.dataset import Dataset
from wardhouse.data.encoder import Encoder, Variable
from wardhouse.errors import StudyError
from wardhouse.evaluation.checks import ranking
from wardhouse.evaluation.metrics import Tested
from wardhouse.modelling.learner import Predictions
from wardhouse.runtime.nodes import Inputs, Output, Row, stamped
from wardhouse.store.history import Damage

N_RECENT_VERSIONS = 30  # in `prospective_performance`, beside the one in service
Key = tuple[str, str, int]  # analysis, model and version


def run(inputs: Inputs) -> Output:
    candidates = {}
    with suppress(StudyError):  # the `serve` step says what is wrong with `serve`
        candidates = {
            (c.analysis, c.model, c.version): c for c in inputs.plan.candidates(inputs.cursor)
        }
    rows, n_records = [], 0
    for key, tested in _records(inputs, {version for *_, version in candidates}):
        n_records += 1
        about = dict(zip(("analysis", "model", "model_version"), key, strict=True))
        rows += stamped([("prospective_performance", list(tested.metrics()))], **about)
        if model := candidates.get(key):
            check = ranking.prospective(model.headline or 0.5, tested, model.doubted_horizons)
            columns = ("check_name", "status", "message", "observed", "threshold")
            rows += stamped(
                [("prospective_checks", [{k: getattr(check, k) for k in columns}])], **about
            )
    return Output([{"n_records": n_records}], rows)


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
        risks = rows["risk"].to_numpy().reshape(-1, len(horizons))
        followed = Dataset(
            Encoder.of_one(Variable(name="risk")),  # on which losses to follow-up may depend
            risks[:, -1:],
            event=patients["has_event"].to_numpy(dtype=bool),
            days=patients["days"].to_numpy() if is_timed else None,
            competing=patients["has_competing_event"].to_numpy(dtype=bool) if is_timed else None,
            person=patients["person"].to_numpy(),
        )
        are_points = bool(rows["is_points"].any())
        predictions = Predictions(
            "prospective", np.arange(len(risks)), risks, are_points=are_points
        )
        days = tuple(int(day) for day in horizons if day)
        yield key, Tested(predictions, followed, days, **_as_judged(inputs, key) if days else {})

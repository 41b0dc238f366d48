"""A common code or test should not vanish from new patients' sets, nor change its unit.

Sets have thousands of features, so only a gross change counts. `drift` shows the smaller ones.
"""

from collections.abc import Iterator

from wardhouse.sql import rows_of
from wardhouse.steps.nights.patients import Measure, Patients, worst

MIN_SHARE = 0.3  # of earlier patients, for a feature to be followed
MIN_EXPECTED, MAX_LOST = (
    25,
    0.9,
)  # new patients who should have it, and the share of those who may lack it
MIN_MEASURED, MAX_UNUSUAL = 10, 0.8  # the same for values outside the middle 98% of earlier ones


def measures(patients: Patients) -> Iterator[Measure]:
    inputs = patients.inputs
    if not (inputs.study.sets and patients.has_ids and patients.then):
        return
    cohort = f"(from {inputs.rows('cohort')} where is_eligible or is_scored)"
    # What the gate let through last is usual too, so that a true change is accepted only once.
    features = rows_of(
        inputs.cursor,
        f"""with kinds as materialized (
            select source_row, was_seen,
                was_seen and first_seen_at = max(first_seen_at) filter (was_seen) over () as is_latest
            from {cohort}
        ),
        sizes as (
            select count_if(was_seen) as n_seen, count_if(is_latest) as n_latest, count_if(not was_seen) as n_new
            from kinds
        ),
        cells as not materialized (from {inputs.wide("members")} inner join kinds using (source_row)),
        common as (
            select position, feature from cells where was_seen
            group by all having count(*) >= {MIN_SHARE} * (select n_seen from sizes)
        ),
        usual as (
            select position, feature, quantile_disc(value, [0.01, 0.99]) as ends
            from cells semi join common using (position, feature) where was_seen group by all
        )
        select variable, is_measure, feature, n_new::bigint as n_new,
            n_new * least(count_if(was_seen) / n_seen, count_if(is_latest) / n_latest) as n_expected,
            count(*) filter (not was_seen) as n_found,
            coalesce(avg((value not between ends[1] and ends[2])::integer) filter (not was_seen), 0) as share_unusual,
            coalesce(avg((value not between ends[1] and ends[2])::integer) filter (is_latest), 0) as share_before
        from cells inner join usual using (position, feature) cross join sizes
        inner join {inputs.rows("rules")} using (position)
        group by variable, is_measure, feature, n_new, n_seen, n_latest order by variable, feature""",
    )
    for name in (name for name in inputs.study.sets if name in patients.predictors):
        found = []
        for own in (own for own in features if own["variable"] == name):
            feature, new = f"{name}[{own['feature']}]", f"{own['n_new']:,} new patients"
            if own["n_expected"] >= MIN_EXPECTED:
                what = f"{feature} is all but gone in {new}, of whom about {own['n_expected']:.0f} should have it"
                found.append(
                    Measure(
                        "shift", feature, 1 - own["n_found"] / own["n_expected"], MAX_LOST, what
                    )
                )
            # Counts of tests, unlike their results, are low for any patient who has just come in.
            is_result = (
                own["is_measure"] and " count " not in own["feature"] and "(all)" not in feature
            )
            if is_result and own["n_found"] >= MIN_MEASURED and own["share_before"] < 0.5:
                what = f"{feature} is nearly always outside its usual range, as if in other units, in {new}"
                found.append(Measure("shift", feature, own["share_unusual"], MAX_UNUSUAL, what))
        yield from worst(found)

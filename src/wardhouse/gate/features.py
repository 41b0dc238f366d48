"""A common code or test should not vanish from new patients' sets, nor change its unit.

Sets have thousands of features, so only a gross change counts. `drift` shows the smaller ones.
"""

from collections.abc import Iterator
from typing import Any

from wardhouse.gate.nights import MAX_ROWS, Measure, TwoNights, worst
from wardhouse.spec.features import FeatureKey
from wardhouse.sql import rows_of

MIN_SHARE = 0.3  # of earlier patients, for a feature to be followed
# New patients who should have it, and the share of those who may lack it.
MIN_EXPECTED, MAX_LOST = 25, 0.9
MIN_MEASURED, MAX_UNUSUAL = 10, 0.8  # the same for values outside the middle 98% of earlier ones


def measures(nights: TwoNights) -> Iterator[Measure]:
    inputs = nights.inputs
    if not (inputs.study.sets and nights.has_ids and nights.then):
        return
    # What the gate let through last is usual too, so that a true change is accepted only once.
    features = rows_of(
        inputs.cursor,
        f"""with kinds as materialized (
            select ":source_row" as source_row, ":was_seen" as was_seen, ":was_latest" as is_latest,
                was_seen and hash(":id") % (1 + (select count_if(":has_members") from {nights.now}) // {MAX_ROWS}) = 0
                    as is_usual
            from {nights.now} where ":has_members" and (is_usual or is_latest or not was_seen)
        ),
        sizes as (
            select count_if(is_usual) as n_usual, count_if(is_latest) as n_latest, count_if(not was_seen) as n_new
            from kinds
        ),
        cells as not materialized (from {inputs.wide("members")} inner join kinds using (source_row)),
        common as (
            select position, feature from cells where is_usual
            group by all having count(*) >= {MIN_SHARE} * (select n_usual from sizes)
        ),
        usual as (
            select position, feature, quantile_disc(value, [0.01, 0.99]) as ends
            from cells semi join common using (position, feature) where is_usual group by all
        )
        select variable, is_measure, feature, n_new::bigint as n_new,
            n_new * least(count_if(is_usual) / n_usual, count_if(is_latest) / n_latest) as n_expected,
            count(*) filter (not was_seen) as n_present,
            coalesce(avg((value not between ends[1] and ends[2])::integer) filter (not was_seen), 0) as share_unusual,
            coalesce(avg((value not between ends[1] and ends[2])::integer) filter (is_latest), 0) as share_before
        from cells inner join usual using (position, feature) cross join sizes
        inner join {inputs.rows("rules")} using (position)
        group by variable, is_measure, feature, n_new, n_usual, n_latest order by variable, feature""",
    )
    for name in (name for name in inputs.study.sets if name in nights.predictors):
        used = nights.watched.get(name)
        rows = (row for row in features if row["variable"] == name)
        rows = (row for row in rows if used is None or row["feature"] in used)
        for measure in worst([measure for row in rows for measure in _of_feature(row)]):
            yield measure._replace(stops=inputs.at_stake(name))


def _of_feature(row: dict[str, Any]) -> Iterator[Measure]:
    feature, new = f"{row['variable']}[{row['feature']}]", f"{row['n_new']:,} new patients"
    if row["n_expected"] >= MIN_EXPECTED:
        what = f"{feature} is all but gone in {new}, of whom about {row['n_expected']:.0f} should have it"
        yield Measure("shift", feature, 1 - row["n_present"] / row["n_expected"], MAX_LOST, what)
    # Counts of tests, unlike their results, are low for any patient who has just come in.
    is_result = row["is_measure"] and not FeatureKey.of(row["feature"]).is_count
    if is_result and row["n_present"] >= MIN_MEASURED and row["share_before"] < 0.5:
        what = f"{feature} is nearly always outside its usual range, as if in other units, in {new}"
        yield Measure("shift", feature, row["share_unusual"], MAX_UNUSUAL, what)

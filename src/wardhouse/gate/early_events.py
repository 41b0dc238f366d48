"""Outcomes that arrive sooner for events than for the rest.

A death is known at once, and survival only after 30 days. So the latest patients with an outcome
all have the event, and both a fit and a prospective validation would be biased upwards.
"""

from collections.abc import Iterator

from scipy.special import bdtrc

from wardhouse.gate.nights import Measure, worst
from wardhouse.readers import undeclared
from wardhouse.readers.columns import ROW
from wardhouse.runtime.nodes import Inputs
from wardhouse.sql import identifier

MAX_COLUMNS = 50
RARITY = 1e-6
MIN_SHARE = 0.8


def measures(inputs: Inputs) -> Iterator[Measure]:
    if inputs.study.outcome.known_when or inputs.study.outcome.time:
        return
    cohort = f"(from {inputs.rows('cohort')} where is_due)"
    [(n_waiting, prevalence)] = inputs.cursor.execute(
        f"select count(*) - count(outcome), avg(outcome) from {cohort}"
    ).fetchall()
    if n_waiting < 10 or not prevalence:
        return
    suspects = []
    for who, n, n_events in [*_by_night(inputs, cohort), *_by_column(inputs, cohort)]:
        # The share that the others' rate could hardly reach by chance.
        is_beyond_chance = bdtrc(n_events - 1, n, prevalence) < RARITY
        limit = max(MIN_SHARE, (1 + prevalence) / 2) if is_beyond_chance else 1
        what = f"Of {who}, most are waiting for an outcome, and {n_events:,} of the {n:,} who have one had the event"
        suspects.append(Measure("early_events", "outcome", n_events / n, limit, what, "training"))
    yield from worst(suspects)


def _by_night(inputs: Inputs, cohort: str) -> list[tuple[str, int, int]]:
    """Among those first scored on nights of which most still wait: the first night's, and the rest."""
    return inputs.cursor.execute(
        f"""with nights as (
            select any_value(is_prospective) as is_prospective, count(outcome) as n, sum(outcome) as n_events
            from (select distinct patient_id, scored_at, is_prospective from {inputs.rows("first_scores")})
            inner join {cohort} using (patient_id)
            group by scored_at having count(outcome) between 1 and count(*) / 2
        )
        select 'the patients who were scored lately', sum(n)::bigint, sum(n_events)::bigint
        from nights group by is_prospective"""
    ).fetchall()


def _by_column(inputs: Inputs, cohort: str) -> list[tuple[str, int, int]]:
    """Among those who lie with the waiting patients in some other number or date, such as discharge."""
    names = [column.name for column in undeclared.columns_of(inputs.extract, inputs.study)][
        :MAX_COLUMNS
    ]
    if not names:
        return []
    texts = ", ".join(f"{identifier(name)}::varchar as {identifier(name)}" for name in names)
    return inputs.cursor.execute(
        f"""with cells as (
            unpivot (
                select ":outcome", {texts} from {inputs.extract.source}
                inner join (select source_row as ":row", outcome as ":outcome" from {cohort}) on {ROW} = ":row"
            ) on columns(* exclude (":outcome"))
        ),
        texts as (
            select name, value, count(*) - count(":outcome") as n_waiting, count(":outcome") as n,
                sum(":outcome") as n_events
            from cells group by all
        ),
        numbers as (
            select *, coalesce(try_cast(value as double), case when wardhouse_text.looks_like_date(value)
                then epoch(if(is_day_first, wardhouse_text.day_first(value), wardhouse_text.month_first(value)))
            end) as number
            from (
                select *, not bool_or(regexp_matches(value, '^\\d\\d?[./-](1[3-9]|[23]\\d)[./-]'))
                    over (partition by name) as is_day_first
                from texts
            )
        ),
        waiting as (
            select * from (
                select *, sum(n_waiting) over (partition by name order by number)
                    / sum(n_waiting) over (partition by name) as share
                from numbers where number is not null
            ) where share between 0.05 and 0.95
        )
        select 'the patients in one range of the column `' || name || '`', sum(n)::bigint, sum(n_events)::bigint
        from waiting group by name having sum(n) between 1 and sum(n_waiting)"""
    ).fetchall()

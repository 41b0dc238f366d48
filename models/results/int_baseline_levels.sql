-- One row per level of a categorical predictor and outcome, with the test of the whole variable.
with counted as (
    select
        study,
        position,
        level,
        sum(n_patients)::bigint as n_level,
        sum(n_patients * outcome)::bigint as n_events
    from {{ ref('int_summaries') }}
    -- Missing is not a level.
    where part in ('train', 'later') and role = 'predictor' and level is not null
    group by all
),

margins as (
    select
        *,
        sum(n_level) over per_variable as n_all,
        sum(n_events) over per_variable as n_all_events,
        n_all_events / n_all as event_share
    from counted
    window per_variable as (partition by study, position)
),

-- Pearson's chi-square without Yates' correction, or Fisher's test if an expected count is under 5.
tests as (
    select
        study,
        position,
        case
            when count(*) < 2 or any_value(event_share) in (0, 1) then null
            when min(n_level * least(n_all_events, n_all - n_all_events) - 5 * n_all) < 0
                then wardhouse_fisher(list(n_events order by level), list(n_level order by level))
            else {
                'test': 'chi_square',
                'p_value': wardhouse_chi_square_p(
                    sum((n_events - n_level * event_share) ^ 2 / (n_level * event_share * (1 - event_share))),
                    count(*) - 1
                )
            }
        end as result
    from margins
    group by study, position
),

shares as (
    select
        *,
        n_level / n_all as overall,
        n_events / nullif(n_all_events, 0) as with_event,
        (n_level - n_events) / nullif(n_all - n_all_events, 0) as without_event
    from margins
)

select
    shares.study,
    shares.position,
    shares.level,
    outcomes.outcome,
    if(outcomes.outcome = 1, n_events, n_level - n_events) as n_patients,
    if(outcomes.outcome = 1, with_event, without_event) as share,
    (share - overall) / nullif(sqrt(overall * (1 - overall) * n_all / greatest(n_all - 1, 1)), 0)
        as mean_z_score,
    {{ wardhouse.standardised_difference(
        'with_event', 'with_event * (1 - with_event)', 'without_event', 'without_event * (1 - without_event)'
    ) }} as standardised_difference,
    tests.result.test,
    tests.result.p_value
from shares
inner join tests using (study, position)
cross join (values (0), (1)) as outcomes (outcome)

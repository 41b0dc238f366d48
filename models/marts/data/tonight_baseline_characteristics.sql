with described as (
    select * from {{ ref('int_baseline_numbers') }}
    union all by name
    select * from {{ ref('int_baseline_levels') }}
),

gaps as (
    select study, position, outcome, sum(n_patients)::bigint as n_missing
    from {{ ref('int_summaries') }}
    where part in ('train', 'later') and issue is not null
    group by all
),

-- The tests take rows as independent, and as counting alike.
with_repeats as (
    select study from {{ ref('int_cohort') }}
    where part in ('train', 'later') and (person is not null or weight is not null)
    group by all
    having count(distinct person) < count(person) or min(weight) < max(weight) or count(cluster_id) > 0
)

select
    described.study,
    {{ wardhouse.run_id() }},
    variables.variable,
    variables.label,
    variables.unit,
    described.level,
    if(described.outcome = 1, 'event', 'no_event') as outcome_group,
    dense_rank() over (
        partition by described.study order by described.position, levels.level_order, described.level
    )::integer as position,
    described.n_patients,
    coalesce(gaps.n_missing, 0) as n_missing,
    {% for figure in [
        'share', 'mean', 'sd', 'lower_quartile', 'median', 'upper_quartile', 'mean_z_score', 'standardised_difference'
    ] %}
    coalesce(weighted.{{ figure }}, described.{{ figure }}) as {{ figure }},
    {% endfor %}
    if(with_repeats.study is null, described.test, null) as test,
    if(with_repeats.study is null, described.p_value, null) as p_value,
    weighted.total_weight,
    weighted.n_off_median
from described
inner join {{ ref('int_variables') }} as variables using (study, position)
left join with_repeats using (study)
left join gaps using (study, position, outcome)
left join {{ ref('int_levels') }} as levels using (study, position, level)
left join {{ ref('int_weighted_baseline') }} as weighted
    on
        described.study = weighted.study and described.position = weighted.position
        and described.outcome = weighted.outcome and described.level is not distinct from weighted.level
order by described.study, described.position, levels.level_order, described.level, outcome_group

with gaps as (
    select
        cleaned.study,
        cleaned.source_row,
        count(*)::integer as n_variables,
        string_agg(variables.variable, ', ' order by cleaned.position) as pattern
    from {{ ref('int_values') }} as cleaned
    inner join {{ ref('int_variables') }} as variables using (study, position)
    where cleaned.issue is not null and variables.role in ('predictor', 'outcome', 'time')
    group by all
),

counted as (
    select
        cohort.study,
        gaps.pattern,
        coalesce(gaps.n_variables, 0) as n_variables,
        count(*) as n_patients
    from {{ ref('int_cohort') }} as cohort
    left join gaps using (study, source_row)
    where cohort.is_candidate
    group by all
)

select
    study,
    {{ wardhouse.run_id() }},
    pattern,
    n_variables,
    n_patients,
    n_patients / sum(n_patients) over (partition by study) as share
from counted
order by study asc, n_patients desc, pattern asc

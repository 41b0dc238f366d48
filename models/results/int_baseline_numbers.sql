-- One row per numeric predictor and outcome, with Welch's t test.
with summaries as (
    select * from {{ ref('int_summaries') }}
    where part in ('train', 'later') and role = 'predictor' and mean is not null
),

by_outcome as (
    select study, position, outcome, {{ wardhouse.pooled_moments() }}
    from summaries
    group by study, position, outcome
),

overall as (
    select study, position, {{ wardhouse.pooled_moments() }}
    from summaries
    group by study, position
),

compared as (
    select
        cases.study,
        cases.position,
        cases.variance / cases.n_patients as case_error,
        controls.variance / controls.n_patients as control_error,
        case
            when least(cases.n_patients, controls.n_patients) > 1 and case_error + control_error > 0
                then wardhouse_t_p(
                    (cases.mean - controls.mean) / sqrt(case_error + control_error),
                    (case_error + control_error) ^ 2
                    / (
                        case_error
                        ^ 2 / (cases.n_patients - 1)
                        + control_error
                        ^ 2 / (controls.n_patients - 1)
                    )
                )
        end as p_value,
        {{ wardhouse.standardised_difference('cases.mean', 'cases.variance', 'controls.mean', 'controls.variance') }}
            as standardised_difference
    from by_outcome as cases
    inner join by_outcome as controls using (study, position)
    where cases.outcome = 1 and controls.outcome = 0
)

select
    by_outcome.study,
    by_outcome.position,
    by_outcome.outcome,
    by_outcome.n_patients,
    by_outcome.mean,
    compared.standardised_difference,
    compared.p_value,
    if(by_outcome.n_patients > 1, sqrt(by_outcome.variance), null) as sd,
    quartiles[1] as lower_quartile,
    quartiles[2] as median,
    quartiles[3] as upper_quartile,
    (by_outcome.mean - overall.mean) / nullif(sqrt(overall.variance), 0) as mean_z_score,
    if(compared.p_value is null, null, 'welch_t') as test
from by_outcome
inner join overall using (study, position)
inner join {{ ref('int_quartiles') }} using (study, position, outcome)
left join compared using (study, position)

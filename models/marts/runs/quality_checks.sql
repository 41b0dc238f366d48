with checks as (
    select * from {{ ref('int_gate') }}
    union all by name
    -- A study that cannot be read never reaches the suites.
    select study, variable, expectation, 'failed' as status, message
    from wardhouse_work.problems
    anti join {{ ref('int_passed_studies') }} using (study)
)

select
    study,
    {{ wardhouse.run_id() }},
    variable,
    expectation,
    status,
    observed,
    threshold,
    message,
    false as is_published
from checks
order by study, position

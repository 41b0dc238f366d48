with checks as (
    select * from {{ ref('int_gate') }}
    union all by name
    -- A study that cannot be read never reaches the suites.
    select
        study,
        problem_variable as variable,
        problem_check as expectation,
        'failed' as status,
        problem as message
    from {{ ref('int_studies') }}
    where problem is not null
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

-- One row per listed study: how this build's attempt ended, with one message if it failed.
with studies as (
    select * from {{ ref('int_studies') }}
),

failed_checks as (
    select
        *,
        first(expectation) over (partition by study order by position) as first_rule,
        row_number() over (partition by study order by position) as number
    from {{ ref('int_gate') }}
    where status = 'failed'
),

-- One fault often breaks several rules, so the message is that of the first.
gate as (
    select
        study,
        any_value(message) filter (where number = 1)
        || coalesce(' The same goes for ' || string_agg(variable, ', ' order by number) filter (
            where number between 2 and 20 and expectation = first_rule
        ) || '.', '') as problem
    from failed_checks
    group by all
),

steps as (
    {{ wardhouse.unpack(ref('int_fits'), 'attempts') }}
    union all
    {{ wardhouse.unpack(ref('int_scores'), 'attempts') }}
),

fits as (
    select
        study,
        first(problem order by analysis = 'scoring', analysis) filter (where problem is not null) as problem,
        sum(seconds) filter (where analysis <> 'scoring') as fit_seconds
    from steps
    group by all
),

scored as (
    select
        study,
        count(distinct source_row) filter (where risk is not null) as n_scored
    from ({{ wardhouse.unpack(ref('int_scores'), 'scores') }})
    group by all
)

select
    studies.* exclude (problem, variables),
    fits.fit_seconds,
    measures.n_rows,
    measures.n_eligible,
    measures.n_patients,
    measures.n_patients_with_event as n_events,
    coalesce(scored.n_scored, 0) as n_scored,
    coalesce(studies.problem, gate.problem, fits.problem)
    || ' Nothing was published for ' || studies.study || ' (' || studies.defined_in || ').' as reason,
    case
        when reason is not null then 'failed'
        when studies.action = 'fit' then 'fitted'
        when studies.action = 'score' then 'scored'
        else 'unchanged'
    end as status
from studies
left join gate using (study)
left join fits using (study)
left join scored using (study)
left join {{ ref('int_study_measures') }} as measures using (study)

-- One row per rule that can leave a row out, named as `int_cohort` names it, with its `step`.
with studies as (
    select * from {{ ref('int_studies') }}
    where recipe is not null
),

conditions as (
    select
        study,
        unnest(conditions) as condition,
        generate_subscripts(conditions, 1) as number
    from studies
),

rules (study, step, rule, reason, is_always_shown) as (
    select study, [0], 'passed over', 'notes, totals or headers', false from studies
    union all
    select study, [1, number, 1], 'condition ' || number || ' false', condition || ' is false', true
    from conditions
    union all
    select study, [1, number, 2], 'condition ' || number || ' unknown', condition || ' is unknown', true
    from conditions
    union all
    select study, [2], 'after the event', 'at or after the event', false from studies
    union all
    select study, [2, 0], 'outcome not due', 'outcome not known yet', false from studies
    union all
    select study, [2, 1], 'listed', 'listed in a trial, where the controls stand for them', false from studies
    union all
    select study, [2, 2], 'confounded', 'scored while the list was acted on, with no controls', false from studies
    union all
    select study, [3], 'outcome missing', 'outcome missing', true from studies
    union all
    select study, [4], 'time missing', 'time missing', true from studies
    where has_time
    union all
    select study, [4, 1], 'no weight', 'sampling weight is 0', false from studies
    union all
    select study, [5, position], 'predictor ' || position || ' missing', variable || ' missing', false
    from {{ ref('int_variables') }}
    where role in ('predictor', 'set')
)

select * replace (row_number() over (partition by study order by step) as step) from rules

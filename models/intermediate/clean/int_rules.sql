-- One row per rule that can leave a row out, numbered in order as int_cohort numbers them.
with settings as (
    select * from {{ ref('int_settings') }}
),

conditions as (
    select
        study,
        unnest(conditions) as condition,
        generate_subscripts(conditions, 1) as number
    from settings
),

rules as (
    select study, 2 * number as rule, condition || ' is false' as reason, true as is_always_shown
    from conditions
    union all
    select study, 2 * number + 1, condition || ' is unknown', true from conditions
    union all
    select study, 1000, 'outcome not known yet', false from settings
    union all
    select study, 1001, 'outcome missing', true from settings
    union all
    select study, 1002, 'time missing', true from settings
    where has_time
    union all
    select study, 1002 + position, variable || ' missing', false
    from {{ ref('int_variables') }}
    where role = 'predictor'
)

select study, rule::integer as rule, reason, is_always_shown from rules

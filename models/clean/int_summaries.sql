-- Counts and moments of each variable, by level or issue and by the patients' part in the study.
-- This is the one pass over all values that the gate, the filter and the descriptive marts share.
{{ config(materialized='per_study') }}
{% set studies, variables, values = ref('int_studies'), ref('int_variables'), ref('int_values') %}
{% set cohort, issues = ref('int_cohort'), ref('int_issues') %}

create table {{ this }} (
    study varchar, position integer, variable varchar, role varchar, level varchar, issue varchar,
    part varchar, is_due boolean, outcome integer, is_new boolean, is_outcome_new boolean,
    n_patients bigint, mean double, squares double, kurtosis double, low double, high double
);

{% call(study) wardhouse.for_each_study(studies) %}
{% set name = wardhouse.sql_text(study.study) %}
{% set numbers = study.recipe.variables | selectattr('type', 'eq', 'numeric') | list %}
{% set categoricals = study.recipe.variables | selectattr('type', 'eq', 'categorical') | list %}
insert into {{ this }} by name
with patients as (
    select
        source_row as ":source_row",
        part as ":part",
        is_due as ":is_due",
        outcome as ":event",
        if(was_seen, had_outcome, null) as ":had_outcome"
    from {{ cohort }}
    where study = {{ name }}
),

-- Each kind of patient gets a number, which is quicker to group millions of values by.
kinds as materialized (
    select *, row_number() over () as ":kind" from (select distinct * exclude (":source_row") from patients)
),

numbered as materialized (
    select ":source_row", ":kind" from patients
    inner join kinds
        on
            patients.":part" = kinds.":part" and patients.":is_due" = kinds.":is_due"
            and patients.":event" is not distinct from kinds.":event"
            and patients.":had_outcome" is not distinct from kinds.":had_outcome"
),

summaries as (
    select ":kind", position, issue, count(*) as n_patients
    from {{ issues }}
    inner join numbered on source_row = ":source_row"
    where study = {{ name }}
    group by all
    union all by name
    select ":kind", position, level, count(*) as n_patients
    from (
        select
            ":kind",
            {{ wardhouse.positions(categoricals) }} as position,
            {{ wardhouse.stacked(categoricals, wardhouse.value_of) }} as level
        from {{ wardhouse.wide(values, study) }}
        inner join numbered using (":source_row")
    )
    where level is not null
    group by all
{%- if numbers %}
    union all by name
    select
        ":kind",
        position,
        count(*) as n_patients,
        avg(number) as mean,
        var_pop(number) * count(*) as squares,
        kurtosis_pop(number) + 3 as kurtosis,
        min(number) as low,
        max(number) as high
    from (
        select
            ":kind",
            {{ wardhouse.positions(numbers) }} as position,
            {{ wardhouse.stacked(numbers, wardhouse.value_of) }} as number
        from {{ wardhouse.wide(values, study) }}
        inner join numbered using (":source_row")
    )
    where number is not null
    group by all
{%- endif %}
)

select
    summaries.* exclude (":kind"),
    variables.study,
    variables.variable,
    variables.role,
    ":part" as part,
    ":is_due" as is_due,
    ":event" as outcome,
    ":had_outcome" is null as is_new,
    ":had_outcome" is not true as is_outcome_new
from summaries
inner join kinds using (":kind")
inner join {{ variables }} as variables using (position)
where variables.study = {{ name }};
{% endcall %}

-- One row per cell of `int_values` that is null, with the reason and any text that was there.
{{ config(materialized='per_study') }}
{% set rows, values, codes, variables = ref('stg_rows'), ref('int_values'), ref('int_codes'), ref('int_variables') %}

create table {{ this }} (
    study varchar, source_row bigint, position integer, variable varchar, role varchar, issue varchar, text varchar
);

{% call(study) wardhouse.for_each_study(ref('int_studies')) %}
insert into {{ this }}
with complete as (
    select ":source_row" as source_row from {{ wardhouse.wide(values, study) }}
    where columns(*) is not null
),

cells as (
    select
        {{ wardhouse.sql_text(study.study) }} as study,
        source_row,
        {{ wardhouse.positions(study.recipe.variables) }} as position,
        {{ wardhouse.stacked(study.recipe.variables, wardhouse.number_issue) }} as number_issue,
        {{ wardhouse.stacked(study.recipe.variables, wardhouse.text_of) }} as text
    from {{ wardhouse.wide(rows, study) }}
    anti join complete using (source_row)
    where is_needed
)

select study, source_row, position, variable, role, coalesce(number_issue, codes.issue), text
from cells
left join {{ codes }} as codes using (study, position, text)
inner join {{ variables }} using (study, position)
where number_issue is not null or codes.issue is not null;
{% endcall %}

-- A table for each study, with a row per patient to score and all that any version needs of them: each
-- clean value, with a map for a set; why any is missing; and what the list shows, if they are on it.
{{ config(materialized='per_study') }}
{% set rows, members, values = ref('stg_rows'), ref('int_members'), ref('int_values') %}
{% set patients, issues = ref('int_rows_to_score'), ref('int_issues') %}

{% call(study) wardhouse.for_each_study(ref('int_studies')) %}
{% set name = wardhouse.sql_text(study.study) %}
{% set inputs = study.recipe.variables | selectattr('role', 'in', ['predictor', 'existing', 'set']) | list %}
create table {{ wardhouse.wide(this, study) }} as
with patients as materialized (
    select * from {{ patients }}
    where study = {{ name }}
),

gaps as (
    select source_row, list({ 'code': issue, 'variable': variable } order by position) as issues
    from {{ issues }}
    semi join patients using (study, source_row)
    where role in ('predictor', 'existing', 'set')
    group by all
)

-- noqa: disable=LT02
select
    patients.patient_id as ":patient_id",
    patients.source_row as ":source_row",
    patients.person as ":person",
    patients.is_only_for_the_record as ":is_only_for_the_record",
    patients.previous_id as ":previous_id",
    patients.first_version as ":first_version",
    case
        {% for doubt in study.recipe.readings | sum('doubts', []) if doubt.variable %}
        when patients.refusal = 'in_doubt' and patients.doubt = {{ wardhouse.sql_text(doubt.name) }}
            then { 'code': '{{ doubt.code }}', 'variable': {{ wardhouse.sql_text(doubt.variable) }} }
        {% endfor %}
        when patients.refusal is not null then { 'code': patients.refusal, 'variable': patients.doubt }
    end as ":refusal",
    case
        when shown is not null and may_be_listed then map({{ wardhouse.sql_texts(study.recipe.show) }}, shown)
    end as ":show",
    {% for variable in inputs %}
    {% if variable.role == 'set' %}
    case when clean.{{ wardhouse.value_of(variable) }} is not null then coalesce((
        select map_from_entries(list_sort(list((feature, value)))) from {{ wardhouse.wide(members, study) }} as members
        where members.source_row = patients.source_row and members.position = {{ variable.position }}
    ), map {}) end as {{ wardhouse.value_of(variable) }},
    {% else %}
    clean.{{ wardhouse.value_of(variable) }},
    {% endif %}
    {% endfor %}
    gaps.issues as ":issues"
from patients
inner join (select source_row, shown from {{ wardhouse.wide(rows, study) }}) using (source_row)
left join gaps using (source_row)
left join {{ wardhouse.wide(values, study) }} as clean on patients.source_row = clean.":source_row";
{% endcall %}

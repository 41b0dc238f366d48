-- One row per patient who was ever scored, and site or subgroup that they are in.
{{ config(materialized='per_study') }}
{% set values, cohort, scores = ref('int_values'), ref('int_cohort'), ref('int_earlier_scores') %}

create table {{ this }} (study varchar, patient_id varchar, variable varchar, level varchar);

{% call(study) wardhouse.for_each_study(ref('int_studies'), 'has_id') %}
{% for variable in study.recipe.groups %}
insert into {{ this }}
select
    cohort.study,
    cohort.patient_id,
    {{ wardhouse.sql_text(variable.variable) }},
    arg_max(clean.{{ wardhouse.value_of(variable) }}, cohort.source_row) as level
from {{ cohort }} as cohort
inner join {{ wardhouse.wide(values, study) }} as clean on cohort.source_row = clean.":source_row"
where
    cohort.study = {{ wardhouse.sql_text(study.study) }} and clean.{{ wardhouse.value_of(variable) }} is not null
    and (
        cohort.is_scored or cohort.was_scored or cohort.is_late
        or cohort.patient_id in (select scores.patient_id from {{ scores }} as scores)
    )
group by all;
{% endfor %}
{% endcall %}

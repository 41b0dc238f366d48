-- One row per patient whose outcome the list may have changed, or who stands for those. In a trial, each
-- control stands for all who were due on the list. Without controls nobody can, and it will not do to leave
-- out only the treated, who were chosen for their risk: so everyone from the first of them on is confounded.
{{ config(materialized='per_study') }}
{% set rows = ref('stg_rows') %}
{% set entries, scores = ref('int_earlier_entries'), ref('int_earlier_scores') %}

create table {{ this }} (study varchar, patient_id varchar, trial_weight double, is_confounded boolean);

{% call(study) wardhouse.for_each_study(ref('int_studies'), 'is_acted_on') %}
{% set name = wardhouse.sql_text(study.study) %}
insert into {{ this }}
with live as (
    select * from {{ entries }}
    where study = {{ name }} and arm != 'silent'
),

{% if study.has_stay %}
firsts as (
    select distinct on (stay) * from live
    where control_share > 0
    order by predicted_at
),

{% endif %}
in_trial as (
{% if study.has_stay %}
    -- What is done at one moment bears on the rest of that stay.
    select distinct moments.patient_id, firsts.arm, firsts.control_share
    from {{ wardhouse.wide(rows, study) }} as moments
    inner join firsts on moments.stay = firsts.stay and moments.predicted_at >= firsts.predicted_at
{% else %}
    select * from live
    where control_share > 0
{% endif %}
),

others as (
    select
        patient_id,
        min(predicted_at) as predicted_at,
        bool_or(arm is null) as was_unguarded
    from {{ scores }}
    anti join in_trial using (patient_id)
    where study = {{ name }}
    group by all
),

treatment as (
    select min(others.predicted_at) as began_at, max(others.predicted_at) as ended_at
    from others
    where
        patient_id in (
            select treated.patient_id from {{ wardhouse.wide(rows, study) }} as treated
            where treated.is_treated
        )
        and (was_unguarded or patient_id in (select live.patient_id from live))
)

select {{ name }}, patient_id, if(arm = 'control', 1 / control_share, 0), false from in_trial
union all
select {{ name }}, others.patient_id, null, true from others
inner join treatment on others.predicted_at >= treatment.began_at
where others.was_unguarded or others.predicted_at <= treatment.ended_at;
{% endcall %}

-- One row per numeric predictor and outcome. Exact quantiles must hold every value in memory, so a
-- statement takes only so many predictors at a time: a tenth of that memory.
{{ config(materialized='per_study') }}
{% set patients = ref('int_patients') %}

create table {{ this }} (study varchar, position integer, outcome integer, quartiles double[]);

{% call(study) wardhouse.for_each_study(ref('int_training')) %}
{% set numbers = study.recipe.variables | selectattr('role', 'eq', 'predictor') | selectattr('type', 'eq', 'numeric') %}
{% for some in numbers | batch([1, study.memory_limit // (80 * study.n_staged)] | max) %}
insert into {{ this }}
select {{ wardhouse.sql_text(study.study) }}, position, outcome, quantile_cont(number, [0.25, 0.5, 0.75])
from (
    select
        ":outcome" as outcome,
        {{ wardhouse.positions(some) }} as position,
        {{ wardhouse.stacked(some, wardhouse.value_of) }} as number
    from {{ wardhouse.wide(patients, study) }}
    where ":part" in ('train', 'later')
)
group by position, outcome;
{% endfor %}
{% endcall %}

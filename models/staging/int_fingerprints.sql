-- One row per study that was read: a fingerprint of all its rows, and one of those that may be
-- fitted, which ignores their order. Two more tell whether its feed is alive: one of its ids, and one of
-- the values that do not move with the clock. Only declared values count.
{{ config(materialized='per_study') }}
{% set rows = ref('stg_rows') %}

create table {{ this }} (
    study varchar, n_staged bigint, data_fingerprint varchar, training_fingerprint varchar,
    ids_fingerprint varchar, steady_fingerprint varchar
);

{% call(study) wardhouse.for_each_study(ref('int_plans')) %}
insert into {{ this }}
with hashed as (
    select
        may_be_fitted,
        hash(hash(
            {% for variable in study.recipe.variables if not variable.reads_numbers %}  -- noqa: LT02
            wardhouse_text.digest({{ wardhouse.text_of(variable) }}),
            {% endfor %}
            wardhouse_text.digest(patient_id), wardhouse_text.digest(person), wardhouse_text.digest(stay),
            wardhouse_text.digest(stratum), wardhouse_text.digest(cluster_id),
            is_later, is_competing, is_treated, event_at, entry_time, weight, *columns(':')
        )) as fitted_part,
        hash(
            source_row, failed_condition, is_condition_unknown, is_known, is_added_to_score, predicted_at, doubt,
            is_stay_open, list_transform(shown, lambda cell: wardhouse_text.digest(cell))
        ) as other_part,
        hash(wardhouse_text.digest(patient_id)) as id_part,
        hash(hash(
            {% for variable in study.recipe.variables if variable.is_steady %}  -- noqa: LT02
            {{ wardhouse.number_of(variable) }},
            wardhouse_text.digest({{ wardhouse.text_of(variable) }}),
            {% endfor %}
            wardhouse_text.digest(patient_id)
        )) as steady_part
    from {{ wardhouse.wide(rows, study) }}
)

select
    {{ wardhouse.sql_text(study.study) }},
    count(*),
    left(md5((sum(hash(hash(fitted_part, other_part))) + {{ study.n_passed_over }})::varchar), 16),
    left(md5(coalesce(sum(fitted_part) filter (where may_be_fitted), 0)::varchar), 16),
    left(md5(sum(id_part)::varchar), 16),
    left(md5(sum(steady_part)::varchar), 16)
from hashed;
{% endcall %}

-- One row per study that was read: a fingerprint of all its rows, and one of those that may be
-- fitted, which ignores their order. Only declared values count.
{{ config(materialized='per_study') }}
{% set rows, members = ref('stg_rows'), ref('stg_members') %}

create table {{ this }} (
    study varchar, n_staged bigint, data_fingerprint varchar, training_fingerprint varchar
);

{% call(study) wardhouse.for_each_study(ref('int_plans')) %}
insert into {{ this }}
with hashed as (
    select
        may_be_fitted,
        hash(hash(patient_id, person, is_later, is_competing, *columns(':'))) as fitted_part,
        hash(source_row, failed_condition, is_condition_unknown, is_known, is_added_to_score, shown) as other_part
    from {{ wardhouse.wide(rows, study) }}
{%- if study.recipe.has_sets %}
    left join (
        select source_row, sum(hash(hash(position, feature, value))) as ":members"
        from {{ wardhouse.wide(members, study) }}
        group by all
    ) using (source_row)
{%- endif %}
)

select
    {{ wardhouse.sql_text(study.study) }},
    count(*),
    left(md5((sum(hash(hash(fitted_part, other_part))) + {{ study.n_passed_over }})::varchar), 16),
    left(md5(coalesce(sum(fitted_part) filter (where may_be_fitted), 0)::varchar), 16)
from hashed;
{% endcall %}

-- Each list carries all first scores forward, so that pruning old runs loses none. An edit of the outcome
-- ends them, but only once it has taken effect.
{{ config(materialized='view') }}

with nights as (
    select study from {{ ref('int_serving') }}
    inner join {{ ref('int_studies') }} using (study)
    where has_same_outcome or not has_tonights_patients
)

select carried.* replace ({{ wardhouse.run_id() }})
from {{ wardhouse.written_by(ref('int_plans'), 'carried_first_scores') }} as carried
semi join nights using (study)
union all by name
select * from {{ ref('int_new_scores') }}

-- One row per study that may be served tonight. If its patients differ too much from earlier nights',
-- they are not accepted: their outcomes judge no model, and later nights are not compared with them.
with doubted as (
    select study from {{ ref('int_gate') }}
    where status = 'failed' and is_of_changes
    union all
    select study from wardhouse_work.stopped
)

select
    study,
    study not in (select doubted.study from doubted) as is_accepted,
    study in (
        select first_scores.study from {{ ref('int_earlier_scores') }} as first_scores
        where first_scores.is_prospective
    ) or is_acted_on as has_record
from {{ ref('int_studies') }}
where (recipe is not null and study not in (select stopped.study from wardhouse_work.stopped)) or has_new_serve

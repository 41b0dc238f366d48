-- One row per study that is being refreshed and has passed the gate.
with failures as (
    select study from {{ ref('int_gate') }}
    where status = 'failed'
    union all
    select study from wardhouse_work.problems
)

select * from {{ ref('int_studies') }}
anti join failures using (study)
where recipe is not null

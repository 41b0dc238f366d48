-- One row per first score that each study's last good run kept, unless its own run was withdrawn.
{% set studies = ref('int_studies') %}
with stored as (
    {{ wardhouse.previous(wardhouse.rows_of(studies, 'recipe is not null and has_same_outcome'), 'first_scores', {
        'analysis': 'varchar', 'model': 'varchar', 'patient_id': 'varchar', 'horizon_days': 'integer',
        'risk': 'double', 'scored_at': 'timestamp', 'model_version': 'integer', 'scored_by': 'varchar',
        'is_prospective': 'boolean', 'points': 'double'
    }) }}
),

format_1_runs as (
    select study, unnest(format_1_runs, max_depth := 2) from {{ studies }}
),

-- Format 1 kept only the time, which tells the run, and whether it was the first night.
completed as (
    select
        stored.* exclude (model_version, scored_by, is_prospective),
        coalesce(stored.model_version, runs.version) as model_version,
        coalesce(stored.scored_by, runs.run_id) as scored_by,
        coalesce(
            stored.is_prospective,
            runs.finished_at > (
                select min(own.finished_at) from format_1_runs as own
                where own.study = stored.study
            ),
            false
        ) as is_prospective
    from stored
    asof left join format_1_runs as runs on stored.study = runs.study and stored.scored_at <= runs.finished_at
)

select completed.*, {{ wardhouse.learner() }} as learner
from completed
inner join {{ studies }} using (study)
where not coalesce(list_contains(withdrawn, scored_by), false)

-- One row per first score that each study's last good run kept.
{% set studies = ref('int_studies') %}
with stored as (
    {{ wardhouse.previous(wardhouse.rows_of(studies, 'recipe is not null and has_same_outcome'), 'first_scores', {
        'analysis': 'varchar', 'model': 'varchar', 'patient_id': 'varchar', 'horizon_days': 'integer',
        'risk': 'double', 'scored_at': 'timestamp'
    }) }}
)

select stored.*, {{ wardhouse.learner() }} as learner
from stored
inner join {{ studies }} using (study)

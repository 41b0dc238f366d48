-- One row per value that the gate refuses: unreadable, undeclared, or a repeated id.
with cohort as (
    select * from {{ ref('int_cohort') }}
),

refused_values as (
    select issues.* exclude (variable, role)
    from {{ ref('int_issues') }} as issues
    -- A bad value in a row to score costs that patient's score, and not the study.
    semi join cohort on issues.study = cohort.study and issues.source_row = cohort.source_row and cohort.is_due
    where issues.issue in ('unreadable', 'undeclared')
),

-- Ids are unique among the eligible rows, among the other rows to score, and in a score extract.
id_pools as (
    select
        study,
        source_row,
        patient_id,
        case when is_eligible then 'eligible' when is_from_score_extract then 'extra' else 'added' end as pool
    from cohort
    where is_eligible or is_scored
),

repeated_ids as (
    select study, pool, patient_id
    from id_pools
    where patient_id is not null
    group by all
    having count(*) > 1
)

select * from refused_values
union all by name
select study, source_row, patient_id as text, 'repeated_id' as issue
from id_pools
semi join repeated_ids using (study, pool, patient_id)

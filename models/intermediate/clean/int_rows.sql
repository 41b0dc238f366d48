-- One row per extract row of each study being refreshed, as int_studies staged it.
{{ config(materialized='view') }}

select
    study,
    source_row,
    patient_id,
    person,
    failed_condition,
    is_condition_unknown,
    is_known,
    is_later,
    is_added_to_score,
    is_competing,
    may_be_fitted,
    numbers,
    texts
from {{ wardhouse.staged_rows(ref('int_studies')) }}

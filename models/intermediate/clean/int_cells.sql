-- One row per extract row and variable: the number if one was read, and otherwise the text.
{{ config(materialized='view') }}

select
    study,
    source_row,
    may_be_fitted,
    is_later,
    unnest(range(1, len(numbers) + 1))::integer as position,
    unnest(numbers) as number,
    unnest(texts) as text
from {{ ref('int_rows') }}
where failed_condition is null or is_added_to_score or source_row < 0

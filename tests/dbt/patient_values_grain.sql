-- Each variable has each eligible or scored row exactly once: the same count and sum of hashes.
with expected as (
    select study, count(*) as n_rows, sum(hash(source_row)) as checksum
    from {{ ref('patients') }}
    where is_eligible or is_scored
    group by all
),

found as (
    select study, variable, count(*) as n_rows, sum(hash(source_row)) as checksum
    from {{ ref('patient_values') }}
    group by all
)

select study, variable from found
anti join expected using (study, n_rows, checksum)

-- One row per simulated diagnosis. Symptoms, R00 to R99, have no effect.
with stays as (
    select * from {{ ref('hospital_truth') }}
),

diagnoses as (
    select mrn, seed, admitted, unnest(chronic_codes) as icd10 from stays
    union all
    select mrn, seed, admitted, 'A41.9' from stays
    where has_sepsis
    union all
    select mrn, seed, admitted, printf('R%02d', floor(100 * {{ wardhouse.uniform('seed', 'numbers.number') }})::integer)
    from stays
    cross join range(2) as numbers (number)
)

select mrn, icd10, admitted + interval 12 hours as coded_at
from diagnoses

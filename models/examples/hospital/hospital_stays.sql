-- One row per simulated stay, as the hospital's system has it at the end of 2025.
select
    mrn,
    age,
    ['north', 'south', 'east'][1 + floor(3 * {{ wardhouse.uniform("'ward'", 'seed') }})::integer] as ward,
    admitted,
    if(discharged < '2026-01-01', discharged, null) as discharged,
    is_emergency,
    if(died < '2026-01-01', died::date, null) as died_on
from {{ ref('hospital_truth') }}

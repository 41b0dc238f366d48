-- One row per simulated prescription. Of these drugs, only warfarin has an effect of its own.
with stays as (
    select * from {{ ref('hospital_truth') }}
),

others as (
    select unnest([
        'paracetamol', 'omeprazole', 'enoxaparin', 'amoxicillin', 'senna', 'ondansetron', 'codeine', 'salbutamol',
        'prednisolone', 'atorvastatin', 'amlodipine', 'levothyroxine', 'sertraline', 'zopiclone', 'doxycycline'
    ]) as drug
),

drugs as (
    select mrn, admitted, unnest(chronic_drugs) as drug from stays
    union all
    select mrn, admitted, 'warfarin' from stays
    where has_warfarin
    union all
    select mrn, admitted, drug from stays
    cross join others
    where {{ wardhouse.uniform('drug', 'seed') }} < 0.12
)

select mrn, drug, admitted + interval 6 hours as prescribed_at
from drugs

-- One row per stay, with what was known at discharge, and its LACE index.
with known as (
    {{ wardhouse.look_back(
        ref('hospital_discharges'), patient='mrn', at='discharged',
        diagnoses={'from': ref('hospital_diagnoses'), 'known_at': 'coded_at', 'code': 'icd10', 'days': [30, 365]},
        drugs={'from': ref('hospital_drugs'), 'known_at': 'prescribed_at', 'code': 'drug', 'days': [30, 365]},
        labs={'from': ref('hospital_labs'), 'known_at': 'resulted_at', 'code': 'test', 'value': 'result', 'days': 7},
        visits={'from': ref('hospital_stays'), 'known_at': 'admitted', 'code': 'is_emergency', 'days': 183}
    ) }}
),

indexed as (
    select *, {{ wardhouse.charlson(icd10='diagnoses') }} as charlson from known
)

select
    *,
    case when episode_days >= 14 then 7 when episode_days >= 7 then 5 else least(episode_days, 4) end
    + if(is_emergency, 3, 0)
    + if(charlson >= 4, 5, charlson)
    -- Emergency visits in six months, without this one.
    + least(coalesce(visits['true 183d'], 0) - is_emergency::integer, 4) as lace
from indexed

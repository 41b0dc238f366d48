-- One row per simulated result. Each test is done up to three times in a stay, and some not at all.
with tests as (
    select
        mrn,
        seed,
        admitted,
        hours_in,
        unnest(['sodium', 'creatinine', 'haemoglobin', 'potassium', 'albumin']) as test,
        unnest([sodium, creatinine, haemoglobin, 4.2, 36]) as level,
        unnest([1, 5, 0.3, 0.4, 4]) as error,
        unnest([0.9, 0.9, 0.8, 0.9, 0.3]) as share_done
    from {{ ref('hospital_truth') }}
)

select
    mrn,
    test,
    round(level + error * {{ wardhouse.normal('test', 'seed', 'round') }}, 1) as result,
    admitted + to_hours(floor(hours_in * rounds.round / 4)::bigint) as resulted_at
from tests
cross join range(1, 4) as rounds (round)
where {{ wardhouse.uniform("'done'", 'test', 'seed', 'round') }} < share_done

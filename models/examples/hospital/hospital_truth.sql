-- One row per simulated stay, with all that decides what follows it. No patient here is real.
-- `true_rate` is returns a day. A model can do no better than to recover it.
with chronic_conditions (code, prevalence, log_ratio, drug) as (
    values
    ('I50.9', 0.18, 1.0, 'furosemide'),
    ('J44.9', 0.15, 0.8, 'tiotropium'),
    ('F10.2', 0.06, 1.1, 'thiamine'),
    ('C34.9', 0.04, 0.9, 'morphine'),
    ('N18.4', 0.12, 0, 'alfacalcidol'),
    ('E11.9', 0.25, 0, 'metformin'),
    ('I10', 0.45, 0, 'ramipril'),
    ('I48.9', 0.15, 0, 'bisoprolol'),
    ('I25.2', 0.12, 0, 'aspirin'),
    ('F03', 0.06, 0, 'donepezil')
),

patients as (
    select
        printf('%06d', number) as mrn,
        40 + floor(50 * {{ wardhouse.uniform("'age'", 'number') }}) as age,
        timestamp '2023-01-01' + to_hours(floor(26300 * {{ wardhouse.uniform("'first'", 'number') }})::integer)
            as first_admitted,
        coalesce(list(code) filter (where is_present), []) as chronic_codes,
        coalesce(list(drug) filter (where is_present), []) as chronic_drugs,
        sum(log_ratio * is_present::integer) as chronic_log_ratio
    from (
        select *, {{ wardhouse.uniform('code', 'numbers.number') }} < prevalence as is_present
        from range(1, {{ var('hospital_patients', 1000) | int + 1 }}) as numbers (number)
        cross join chronic_conditions
    )
    group by number
),

stays as (
    select
        patients.*,
        numbers.stay,
        mrn || ' ' || stay as seed,
        24 + floor(-100 * ln({{ wardhouse.uniform("'length'", 'seed') }})) as hours_in,
        {{ wardhouse.uniform("'emergency'", 'seed') }} < 0.8 as is_emergency,
        {{ wardhouse.uniform("'sepsis'", 'seed') }} < 0.1 as has_sepsis,
        {{ wardhouse.uniform("'warfarin'", 'seed') }} < 0.12 as has_warfarin,
        138 + 4.5 * {{ wardhouse.normal("'sodium'", 'seed') }} as sodium,
        85 * exp(0.25 * {{ wardhouse.normal("'creatinine'", 'seed') }} + 0.9 * ('N18.4' in chronic_codes)::integer)
            as creatinine,
        12.5 + 1.6 * {{ wardhouse.normal("'haemoglobin'", 'seed') }} as haemoglobin
    from patients
    cross join range(1, 41) as numbers (stay)
),

fates as (
    select
        *,
        exp(
            -8.1 + chronic_log_ratio + 0.01 * (age - 65) + 0.002 * hours_in + 0.4 * is_emergency::integer
            + 0.8 * has_sepsis::integer + 0.7 * has_warfarin::integer
            + 0.15 * greatest(137 - sodium, 0) + 0.5 * ln(creatinine / 85) - 0.2 * (haemoglobin - 12.5)
        ) as true_rate,
        -24 * ln({{ wardhouse.uniform("'return'", 'seed') }}) / true_rate as hours_to_return,
        -24 * ln({{ wardhouse.uniform("'death'", 'seed') }}) / exp(-8.8 + 0.05 * (age - 65)) as hours_to_death
    from stays
),

timed as (
    select
        *,
        first_admitted + to_hours(coalesce(sum(hours_in + ceil(hours_to_return)) over earlier, 0)::bigint) as admitted,
        admitted + to_hours(hours_in::bigint) as discharged,
        coalesce(bool_or(hours_to_death < hours_to_return) over earlier, false) as is_after_death
    from fates
    window earlier as (partition by mrn order by stay rows between unbounded preceding and 1 preceding)
)

select
    * exclude (first_admitted, chronic_log_ratio, hours_to_return, hours_to_death, is_after_death),
    if(hours_to_death < hours_to_return, discharged + to_hours(ceil(hours_to_death)::bigint), null) as died
from timed
where not is_after_death and admitted < '2026-01-01'

-- One row per extract row and variable: the cleaned number or level, or the issue that left none.
with cells as not materialized (
    select * from {{ ref('int_cells') }}
),

variables as (
    select * from {{ ref('int_variables') }}
),

codes as (
    select
        codes.*,
        if(codes.is_blank, variables.blank_number, null) as blank_number
    from {{ ref('int_codes') }} as codes
    inner join variables using (study, position)
),

-- Rules are joined as rows, because carrying lists through so many values is slow.
missing_numbers as (
    select distinct study, position, unnest(missing_numbers) as number from variables
),

-- A cut opens a band.
bands as (
    select
        study,
        position,
        unnest(bands) as band,
        unnest(['-infinity'::double] || cuts) as opens_at,
        unnest(cuts || ['infinity'::double]) as closes_at
    from variables
    where len(cuts) > 0
),

judged as (
    select
        cells.study,
        cells.source_row,
        cells.position,
        case
            when missing_numbers.number is not null then 'missing_code'
            -- The range is inclusive.
            when cells.number < variables.low or cells.number > variables.high then 'out_of_range'
            -- Statistical packages export missing as a number like 1e308, whose square would overflow.
            when abs(cells.number) > 1e20 then 'out_of_range'
        end as issue,
        if(issue is null, cells.number, null) as number,
        null::varchar as level
    from cells
    inner join variables using (study, position)
    left join missing_numbers using (study, position, number)
    where cells.number is not null
    union all
    select
        cells.study,
        cells.source_row,
        cells.position,
        codes.issue,
        codes.blank_number as number,
        codes.level
    from cells
    inner join codes using (study, position, text)
)

select
    judged.study,
    judged.source_row,
    judged.position,
    judged.issue,
    if(bands.band is null, judged.number, null) as number,
    coalesce(bands.band, judged.level) as level
from judged
left join bands
    on
        judged.study = bands.study and judged.position = bands.position
        and judged.number >= bands.opens_at and judged.number < bands.closes_at

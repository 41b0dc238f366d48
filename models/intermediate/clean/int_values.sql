-- One row per extract row and variable: the cleaned number or level, or the issue that left none.
with cells as (
    select * from {{ ref('int_cells') }}
),

variables as (
    select * from {{ ref('int_variables') }}
),

codes as (
    select * from {{ ref('int_codes') }}
),

numbers as (
    select
        cells.study,
        cells.source_row,
        cells.position,
        cells.number,
        case
            when list_contains(variables.missing_numbers, cells.number) then 'missing_code'
            -- The range is inclusive.
            when cells.number < variables.low or cells.number > variables.high then 'out_of_range'
        end as issue,
        variables.type,
        variables.cuts,
        variables.bands
    from cells
    inner join variables using (study, position)
    where cells.number is not null
),

texts as (
    select
        cells.study,
        cells.source_row,
        cells.position,
        if(codes.is_blank, variables.blank_number, null) as number,
        codes.issue,
        codes.level,
        variables.type,
        variables.cuts,
        variables.bands
    from cells
    inner join codes using (study, position, text)
    inner join variables using (study, position)
),

together as (
    select * from numbers
    union all by name
    select * from texts
)

select
    study,
    source_row,
    position,
    issue,
    case when issue is null and type = 'numeric' then number end as number,
    case
        when issue is not null or type = 'numeric' then null
        when together.number is null then level
        -- A cut opens a band.
        else bands[1 + len(list_filter(cuts, lambda cut: cut <= together.number))]
    end as level
from together

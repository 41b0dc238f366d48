{# Public: every row of `rows`, and for each table of events a column that sums up what was known of
   that patient at `at`. docs/events.md gives the rules.

       wardhouse.look_back(
           ref('stays'), patient='mrn', at='discharged',
           diagnoses={'from': ref('diagnoses'), 'known_at': 'coded_at', 'code': 'icd10', 'days': [30, 365]},
           labs={'from': ref('labs'), 'known_at': 'resulted_at', 'code': 'test', 'value': 'result', 'days': [2]}
       )

   Each column is a map, such as {'I50.9 30d': 2} or {'sodium last 2d': 131}. Keys in brackets say what is
   wrong with it: see spec/features.py. #}
{% macro look_back(rows, patient, at) %}
{%- set tables = kwargs -%}
{%- do wardhouse.check_look_back(rows, patient, at, tables) %}

with {{ wardhouse.read_rows(rows, patient, at) }},

{% for name, table in tables.items() -%}
{%- do wardhouse.survey_events(name, table, rows, patient, at) -%}
{{ wardhouse.read_events(name, table, patient) }},

{{ wardhouse.clocks_of_events(name, table) }},

{{ wardhouse.units_of_events(name, table) ~ ',' if table.get('value') }}

{{ wardhouse.check_events(name, table, at) }},

{{ wardhouse.events_in_windows(name, table) }},

{{ wardhouse.coverage_of_events(name, table) }},

{% endfor -%}

-- Lists cannot spill to disk, so the rows take turns, at 160 bytes a feature. Over a gigabyte is no quicker,
-- and over a third of memory would push out the events. If every turn went through all of those, time would
-- grow with their square. So a round of turns first picks out its own.
"look_back: sizes" as materialized (
    select of_turn, of_turn * ceil(2 * sqrt((select count(*) from "look_back: keys") / of_turn))::bigint as of_round
    from (
        select greatest(100, least(parse_formatted_bytes(current_setting('memory_limit')) / 3, 1e9) // (1 + 160 * (
            {%- for name in tables %}{{ ' + ' if not loop.first }}(from "{{ name }}: size"){% endfor -%}
        )))::bigint as of_turn
    )
)

select
    * exclude (":row"{% for name in tables %}, ":{{ name }}: map"{% endfor %})
    {%- for name in tables %},
    ":{{ name }}: map" as "{{ name }}"
    {%- endfor %}
from ({{ wardhouse.in_steps('round', '"look_back: rows"', tables, wardhouse.next_round(tables)) }})
{% endmacro %}


{# Runs `next_step` until it gives no row. It finds the last that was done in `look_back: <step>s`. #}
{% macro in_steps(step, rows, tables, next_step) -%}
with recursive "look_back: {{ step }}s" as (
    -- These rows give the types. DuckDB uses several cores for a step only if the one before it had many.
    select * exclude (":person", ":at") replace (0::bigint as ":row")
        {%- for name in tables %}, null::map(varchar, double) as ":{{ name }}: map"{% endfor %}
    from {{ rows }}
    union all
    ({{ next_step }})
)

select * from "look_back: {{ step }}s" where ":row" > 0
{%- endmacro %}


{% macro next_round(tables) -%}
with "look_back: round" as materialized (
    select max(":row") + 1 as round_start, max(":row") + any_value(of_round) as round_end, any_value(of_turn) as of_turn
    from "look_back: rounds" cross join "look_back: sizes"
),

"look_back: rows of round" as materialized (
    from "look_back: rows" semi join "look_back: round" on ":row" between round_start and round_end
)
{%- for name in tables %},

"{{ name }}: windows of round" as materialized (
    from "{{ name }}: windows" semi join "look_back: round" on row_id between round_start and round_end
),

"{{ name }}: known of round" as materialized (
    from "{{ name }}: known" semi join (select distinct person from "{{ name }}: windows of round") using (person)
)
{%- endfor %}

from ({{ wardhouse.in_steps('turn', '"look_back: rows of round"', tables, wardhouse.next_turn(tables)) }})
{%- endmacro %}


{# The rows after those that are done, with their maps. #}
{% macro next_turn(tables) -%}
with "look_back: turn" as materialized (
    select greatest(max(":row") + 1, any_value(round_start)) as first_row, first_row + any_value(of_turn) - 1 as last_row
    from "look_back: turns" cross join "look_back: round"
)
{%- for name, table in tables.items() %},

{{ wardhouse.features_of_events(name, table) }}
{%- endfor %}

select
    "look_back: rows of round".* exclude (":person", ":at")
    {%- for name in tables %},
    -- Without a patient or a moment, nothing can be said.
    case when ":timed" is not null and (select is_sound from "{{ name }}: checks")
        {%- set n_unreadable = 'coalesce("' ~ name ~ ': doubts".n_unreadable, if(":is_unreadable", 1, null))' %}
        {%- set n_days = '"' ~ name ~ ': uncovered".n_days' %}
        then case when coalesce({{ n_unreadable }}, {{ n_days }}) is not null then map_concat(
            coalesce("{{ name }}: features".features, map {}),
            map_from_entries(list_filter(
                [('(unreadable)', {{ n_unreadable }}::double), ('(uncovered)', {{ n_days }})], lambda mark: mark[2] is not null
            ))
        ) else coalesce("{{ name }}: features".features, map {}::map(varchar, double)) end
    end as "{{ name }}"
    {%- endfor %}
from "look_back: rows of round"
inner join "look_back: turn" on ":row" between first_row and last_row
left join (
    select row_id as ":timed", moment.is_unreadable as ":is_unreadable"
    from "look_back: moments" semi join "look_back: turn" on row_id between first_row and last_row
    where moment.time is not null or moment.is_unreadable
) on ":row" = ":timed"
{%- for name in tables %}
left join "{{ name }}: features" on ":row" = "{{ name }}: features".row_id
left join "{{ name }}: doubts" on ":row" = "{{ name }}: doubts".row_id
left join "{{ name }}: uncovered" on ":row" = "{{ name }}: uncovered".row_id
{%- endfor %}
order by ":row"
{% endmacro %}


{# The rows, their people and their moments, each with a number. `look_forward` reads them alike. #}
{% macro read_rows(rows, patient, at, also=none) -%}
"look_back: rows" as materialized (
    select *, row_number() over () as ":row", {{ wardhouse.id_text(patient) }} as ":person", ({{ at }}) as ":at"
    from {{ rows }}
),

-- The rows may be very wide, and are then slow to go through again.
"look_back: keys" as materialized (
    select ":row", ":person", ":at", ({{ also or 'null::timestamp' }}) as ":also" from "look_back: rows"
),

"look_back: people" as materialized (
    select id, row_number() over ()::integer as person
    from (select distinct ":person" as id from "look_back: keys")
    where id is not null
),

"look_back: moments" as materialized (
    select ":row"::integer as row_id, person, {{ wardhouse.moment_of('":at"') }} as moment
    from "look_back: keys"
    inner join "look_back: people" on ":person" = id
)
{%- endmacro %}


{# `… events` has one row for each event of these patients. Rows that repeat exactly have the same `contents`. #}
{% macro read_events(name, table, patient) -%}
"{{ name }}: source" as not materialized (
    {{ wardhouse.raw_events(table, patient) }}
),

-- Ids and codes are few beside events, so each is read once.
"{{ name }}: ids" as materialized (
    select raw_id, id, person
    from (select raw_id, {{ wardhouse.id_text('raw_id') }} as id from (select distinct raw_id from "{{ name }}: source"))
    left join "look_back: people" using (id)
),

-- Read codes differ by their case. Of two spellings of an ICD code, the one with its dot names it.
"{{ name }}: codes" as materialized (
    select raw_code, code, if(code is null, null, dense_rank() over (order by code))::integer as code_id
    from (
        select raw_code, nullif(if(has_case, written, arg_max(folded, (regexp_matches(folded, '\w$'), folded like '%.%', folded))
            over (partition by wardhouse_text.plain_code(folded))), '(all)') as code
        from (
            select
                raw_code,
                {{ wardhouse.code_of('raw_code', table) }} as written,
                wardhouse_text.code_name(written) as folded,
                bool_or(wardhouse_text.is_read_code(whole)) over () and avg((length(whole) in (5, 7))::integer) over () >= 0.9 as has_case
            from (select raw_code, {{ wardhouse.code_of('raw_code', {}) }} as whole from (select distinct raw_code from "{{ name }}: source"))
        )
    )
),

"{{ name }}: events" as materialized (
    select
        person,
        code_id,
        contents,
        -- On the clock that it is written by.
        if(
            moment.has_zone and typeof(raw_time) = 'VARCHAR',
            regexp_matches(raw_time::varchar, '([ T]00:00(:00)?|^\s*\d{8}T?0{2,6})([.,]0+)? ?[-+ZUG]'),
            epoch_us(moment.time) % 86400000000 = 0
        ) as is_midnight,
        unnest(moment){{ ', unnest(reading), raw_unit' if table.get('value') }}
    from (
        select
            person,
            code_id,
            contents,
            raw_time,
            {{ wardhouse.moment_of('raw_time') }} as moment
            {%- if table.get('value') %},
            raw_unit,
            {{ wardhouse.reading_of('raw_value', table.get('missing', []), table.get('at_limit')) }} as reading
            {%- endif %}
        from "{{ name }}: source"
        -- By way of one list, which tells the planner that this side is the small one.
        left join (select unnest(list(code_row), max_depth := 2) from "{{ name }}: codes" as code_row) using (raw_code)
        inner join (select raw_id, person from "{{ name }}: ids" where person is not null) using (raw_id)
    )
)
{%- endmacro %}


{% macro raw_events(table, patient) -%}
    select
        ({{ table.get('patient', patient) }}) as raw_id,
        ({{ table.known_at }}) as raw_time,
        {{ '(' ~ table.code ~ ')' if table.get('code') else "''" }} as raw_code,
        ({{ table.get('value', 'null') }}) as raw_value,
        ({{ table.get('unit', 'null') }}) as raw_unit,
        hash(unpack(wardhouse_text.digest(columns(*)))) as contents
    from {{ table['from'] }}
{%- endmacro %}


{% macro code_of(value, table) -%}
    {%- set code = 'wardhouse_text.tidy(' ~ wardhouse.whole_text(value) ~ ')' -%}
    nullif({{ 'left(replace(' ~ code ~ ", '.', ''), " ~ table.prefix ~ ')' if table.get('prefix') else code }}, '')
{%- endmacro %}


{# In days, the shortest first. #}
{% macro windows_of(table) %}
    {% set given, windows = table.get('hours') or table.days, [] %}
    {% for length in ([given] if given is number else given) | unique | sort %}
        {% do windows.append(length / 24 if 'hours' in table else length) %}
    {% endfor %}
    {{ return(windows) }}
{% endmacro %}


{# Those that a test has in each window. The last two matter over hours. #}
{% macro statistics_of(table) %}
    {% set usual = ['count', 'last', 'lowest', 'highest', 'mean', 'change', '(two units)'] %}
    {{ return(usual + ['trend', 'hours since'] * ('hours' in table) if table.get('value') else []) }}
{% endmacro %}


{# Text, in which a whole number of any type has no `.0`. DuckDB settles `typeof` while it plans. #}
{% macro whole_text(value) -%}
    if(regexp_matches(typeof({{ value }}), '^(DOUBLE|FLOAT|DECIMAL)'), regexp_replace(({{ value }})::varchar, '\.0+$', ''), ({{ value }})::varchar)
{%- endmacro %}


{% macro id_text(value) -%}
    {{ wardhouse.text(wardhouse.whole_text(value)) }}
{%- endmacro %}


{# A date or time of any type, as a struct. Its `time` is in UTC if it `has_zone`, and null if there is none. #}
{% macro moment_of(value) -%}
    case
        when typeof({{ value }}) = 'DATE' or starts_with(typeof({{ value }}), 'TIMESTAMP') then {
            'time': wardhouse_text.real_moment(if(
                contains(typeof({{ value }}), 'ZONE'),
                make_timestamp(epoch_us(try_cast({{ value }} as timestamptz))),
                try_cast({{ value }} as timestamp)
            )),
            'has_time_of_day': typeof({{ value }}) <> 'DATE',
            'has_zone': contains(typeof({{ value }}), 'ZONE'),
            'is_unreadable': false
        }
        else wardhouse_text.described_moment(({{ value }})::varchar)
    end
{%- endmacro %}


{# A result of any type, as a struct: its `number`, and whether it `is_text` that is none. #}
{% macro reading_of(value, missing, at_limit) -%}
    {%- set missing = [missing] if missing is string or missing is number else missing -%}
    {%- set text = wardhouse.text(value, missing) -%}
    {%- set digits = 'coalesce(wardhouse_text.limit_of(cell_text), cell_text)' if at_limit else 'cell_text' -%}
    {%- set typed = 'try_cast(' ~ value ~ ' as double)' -%}
    case
        when regexp_matches(typeof({{ value }}), '^(DOUBLE|DECIMAL)|INT(EGER)?$') then {
            'number': case when abs({{ typed }}) <= 1e20
                {%- for code in missing %} and {{ typed }} is distinct from try_cast({{ wardhouse.sql_text(code) }} as double){% endfor %}
                then {{ typed }} end,
            'is_text': false
        }
        else list_transform(
            list_transform([{{ text }}], lambda cell_text: {'text': cell_text, 'number': wardhouse_text.sure_number({{ digits }})}),
            lambda parsed_cell: {'number': if(abs(parsed_cell.number) <= 1e20, parsed_cell.number, null), 'is_text': parsed_cell.text is not null and parsed_cell.number is null}
        )[1]
    end
{%- endmacro %}

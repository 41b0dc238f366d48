{# Public: every row of `rows`, and for each table of events whether one followed within a window, and when.
   docs/early-warning.md gives the rules.

       wardhouse.look_forward(
           ref('operations'), patient='mrn', at='operated',
           death={'from': ref('deaths'), 'happened_at': 'died_on', 'days': 30}
       ) #}
{% macro look_forward(rows, patient, at, followed_until=none) %}
{%- set tables = kwargs -%}
{%- do wardhouse.check_look_forward(rows, patient, at, tables) %}

with {{ wardhouse.read_rows(rows, patient, at, followed_until) }},

-- A date as `followed_until` means that whole day.
"look_forward: ends" as materialized (
    select
        ":row" as row_id,
        if(":until".is_unreadable, null, least(
            {{ wardhouse.as_of() }},
            {{ wardhouse.local_time('":until"') }} + if(":until".has_time_of_day, interval 0 days, interval 1 day)
        )) as known_until
    from (select ":row", {{ wardhouse.moment_of('":also"') }} as ":until" from "look_back: keys")
),

{% for name, table in tables.items() -%}
{%- set window = 'to_microseconds(' ~ (wardhouse.windows_of(table)[0] * 86400000000) | round | int ~ ')' -%}
{{ wardhouse.read_events(name, dict(table, known_at=table.happened_at), patient) }},

{{ wardhouse.clocks_of_events(name, table) }},

{{ wardhouse.check_events(name, table, at, 'look_forward') }},

-- An event with only a date follows every moment of that day.
"{{ name }}: next" as (
    select
        row_id,
        case
            when person in (select person from "{{ name }}: events" where is_unreadable) then null
            when {{ wardhouse.local_time('moment') }} + {{ window }} <= known_until
                then coalesce(events.time <= moment.time + {{ window }}, false)
        end as has_happened,
        {'time': if(events.time > moment.time, events.time, events.latest), 'has_zone': events.has_zone} as happened
    from "look_back: moments"
    inner join "look_forward: ends" using (row_id)
    asof left join (
        select person as their_person, {{ wardhouse.known_at(name) }} as latest, min(time) as time, bool_or(has_zone) as has_zone
        from "{{ name }}: events"
        where time is not null
        group by all
    ) as events on person = their_person and moment.time < events.latest
){{ ',' if not loop.last }}

{% endfor -%}

-- The rows may be very wide, so they are neither hashed nor sorted.
select
    "look_back: rows".* exclude (":row", ":person", ":at"),
    "look_forward: outcomes".* exclude (":its_row")
from "look_back: rows"
positional join (
    select
        "look_forward: ends".row_id as ":its_row"
        {%- for name in tables %},
        if((select is_sound from "{{ name }}: checks"), "{{ name }}: next".has_happened, null) as "{{ name }}",
        if("{{ name }}: next".has_happened, {{ wardhouse.local_time('"' ~ name ~ ': next".happened') }}, null) as "{{ name }}_at"
        {%- endfor %}
    from "look_forward: ends"
    {%- for name in tables %}
    left join "{{ name }}: next" on "look_forward: ends".row_id = "{{ name }}: next".row_id
    {%- endfor %}
    order by 1
) as "look_forward: outcomes"
where if(":row" = ":its_row", true, error('wardhouse: look_forward lost the order of its rows.'))
{% endmacro %}


{% macro check_look_forward(rows, patient, at, tables) %}
    {% set keys = ['from', 'happened_at', 'days', 'hours', 'patient'] %}
    {% set faults = wardhouse.faults_of_call(rows, patient, at, tables, keys) %}
    {% for name, table in tables.items() if not faults and wardhouse.windows_of(table) | length > 1 %}
        {% do faults.append('takes one window under `' ~ name ~ '`') %}
    {% endfor %}
    {% if faults %}
        {{ exceptions.raise_compiler_error('wardhouse.look_forward ' ~ faults[0] ~ ". Call it as look_forward(ref('stays'), "
            ~ "patient='mrn', at='discharged', death={'from': ref('deaths'), 'happened_at': 'died_on', 'days': 30}).") }}
    {% endif %}
{% endmacro %}

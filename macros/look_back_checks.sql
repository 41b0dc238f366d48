{# What `look_back` and `look_forward` refuse: in the call, and then in the events. No message holds a patient's id or value. #}

{% macro faults_of_call(rows, patient, at, tables, keys) %}
    {% set faults = [] %}
    {% if not (rows and patient and at and tables) %}
        {% do faults.append('needs rows, `patient`, `at` and a table of events') %}
    {% endif %}
    {% for name, table in tables.items() %}
        {% set table = table if table is mapping else {} %}
        {% for key in table if key not in keys %}
            {% do faults.append('has `' ~ key ~ '` under `' ~ name ~ '`, which takes ' ~ keys | join(', ')) %}
        {% endfor %}
        {% set unit = 'hours' if 'hours' in table else 'days' %}
        {% for key in keys[:2] + [unit] + ['code'] * ('value' in table or 'prefix' in table) if not table.get(key) %}
            {% do faults.append('needs `' ~ key ~ '` under `' ~ name ~ '`') %}
        {% endfor %}
        {% if 'hours' in table and 'days' in table %}
            {% do faults.append('takes `days` or `hours` under `' ~ name ~ '`, and not both') %}
        {% endif %}
        {% for key in ['unit', 'missing', 'at_limit'] if key in table and 'value' not in table %}
            {% do faults.append('needs `value` under `' ~ name ~ '`, for its `' ~ key ~ '`') %}
        {% endfor %}
        {% set given = table.get(unit) or [] %}
        {% for length in ([given] if given is number or given is string else given) if not (length is number and 0 < length < 1e5) %}
            {% do faults.append('needs numbers from over 0 to under 100,000 as `' ~ unit ~ '` under `' ~ name ~ '`') %}
        {% endfor %}
        {% if 'prefix' in table and not (table.prefix is integer and table.prefix > 0) %}
            {% do faults.append('needs a number of characters as `prefix` under `' ~ name ~ '`') %}
        {% endif %}
    {% endfor %}
    {{ return(faults) }}
{% endmacro %}


{% macro check_look_back(rows, patient, at, tables) %}
    {% set keys = ['from', 'known_at', 'days', 'hours', 'code', 'value', 'patient', 'prefix', 'unit', 'missing', 'at_limit', 'complete'] %}
    {% set faults = wardhouse.faults_of_call(rows, patient, at, tables, keys) %}
    {% if faults %}
        {{ exceptions.raise_compiler_error('wardhouse.look_back ' ~ faults[0] ~ ". Call it as look_back(ref('stays'), "
            ~ "patient='mrn', at='discharged', diagnoses={'from': ref('diagnoses'), 'known_at': 'coded_at', "
            ~ "'code': 'icd10', 'days': [30, 365]}).") }}
    {% endif %}
{% endmacro %}


{# `… checks` has one row, whose `is_sound` is true or raises the first fault. #}
{% macro check_events(name, table, at, macro='look_back') -%}
{%- set is_outcome = macro == 'look_forward' -%}
{%- set max_features = 500000 -%}
{%- set per_code = wardhouse.windows_of(table) | length * [wardhouse.statistics_of(table) | length - 1, 1] | max -%}
"{{ name }}: faults" as (
    select 1 as place, format(
        'has {:,} different codes, which make up to {:,} features; the limit is {:,}. Cut them to a `prefix`, or check that `code` names no id or free text.',
        max(code_id), max(code_id)::bigint * {{ per_code }}, {{ max_features }}
    ) as fault
    from "{{ name }}: codes"
    having max(code_id)::bigint * {{ per_code }} > {{ max_features }}
    union all
    select 0, 'is also the name of a column of the rows. Give the table of events another.'
    from (describe from "look_back: rows")
    where lower(column_name) in (lower('{{ name }}'), lower('{{ name }}{{ '_at' if is_outcome }}'))
    union all
    {{ wardhouse.id_faults(name, is_outcome) }}
    union all
    {{ wardhouse.time_faults(name, 'happened_at' if is_outcome else 'known_at') }}
    {%- if table.get('value') %}
    union all
    {{ wardhouse.value_faults(name, table) }}
    {%- endif %}
),

"{{ name }}: checks" as materialized (
    select if(count(*) = 0, true, error('wardhouse: in {{ macro }}, `{{ name }}` ' || arg_min(fault, place))) as is_sound
    from "{{ name }}: faults"
)
{%- endmacro %}


{# Few patients may have an outcome, among a table of many other people's. #}
{% macro id_faults(name, is_outcome) -%}
    {%- set loose = "regexp_replace(lower(id), '^0+|[.,]0+$|\\s', '', 'g')" -%}
    select 2, 'has `####` in place of some ids, as a spreadsheet saves a column that is too narrow. Widen it and save it again.'
    from "{{ name }}: ids"
    having bool_or(wardhouse_text.is_overflow(id))
    union all
    select 2, format(
        'has {:,} ids that differ from a patient''s only in leading zeros, case, spaces or a final .0, as 007 does from 7. Write both alike, as with patient=''ltrim(mrn, ''''0'''')''.',
        count(*)
    )
    from "{{ name }}: ids"
    where person is null and {{ loose }} in (select {{ loose }} from "look_back: people")
    having count(*) > 0
    union all
    select 3, format(
        'has {:,} ids, of which {:,} match any of the {:,} patients. Check that its `patient` holds the same kind of id.',
        count(id), count(person), n_people
    )
    from "{{ name }}: ids"
    cross join (select count(*) as n_people from "look_back: people")
    group by n_people
    having least(count(id), n_people) >= 20 and count(person) < {{ '1' if is_outcome else '0.05 * least(count(id), n_people)' }}
        -- A few rows to score may well have none of a large table's rare events.
        and (n_people >= 100 or count(id) <= 2 * n_people)
{%- endmacro %}


{% macro time_faults(name, key) -%}
    {%- set remedy = ' that are no date or time, or can be read in two ways. Set their format as `dates` under `extract`, or list codes under `extract.missing`. Numbers such as 45000 are a spreadsheet\'s dates: format those cells as dates.' -%}
    select 4, case
        when {{ wardhouse.are_many('n_bad_moments', 'n_moments') }} then format('cannot be joined: `at` has {:,} values', n_bad_moments) || {{ wardhouse.sql_text(remedy) }}
        when {{ wardhouse.are_many('n_unreadable', 'n_events') }} then format('has {:,} of {:,} values of `{{ key }}`', n_unreadable, n_events) || {{ wardhouse.sql_text(remedy) }}
        when n_dated = 0 and n_events >= 20 and {{ key == 'known_at' }} then format('has no `known_at` for any of its {:,} events.', n_events)
        when {{ var('time_zone', none) not in ('UTC', 'Etc/UTC') }}
            and ((n_zoned > 0 and n_unzoned_moments > 0) or (n_zoned < n_timed and n_zoned_moments > 0)) then format(
            'has {:,} of {:,} times with a UTC offset, and `at` has {:,} of {:,}. Put both on one clock, as with `time_zone` under `extract`.',
            n_zoned, n_dated, n_zoned_moments, n_zoned_moments + n_unzoned_moments
        )
        when n_in_doubt > 0 then format(
            'has midnight, or what may be some zone''s, as the time of {:,} of {:,} events, so each would count from the start of its day. If only their day is known, set `time_zone` to the zone that they were written in, or give that day as `{{ key }}`. If the time is true, add a second to it.',
            n_in_doubt, n_timed
        )
    end as fault
    from (
        select
            coalesce(sum(n), 0)::bigint as n_events,
            {%- for count, condition in [
                ('n_dated', 'day is not null'), ('n_unreadable', 'is_unreadable'),
                ('n_timed', 'day is not null and has_time_of_day'), ('n_zoned', 'day is not null and has_zone'),
            ] %}
            coalesce(sum(n) filter (where {{ condition }}), 0)::bigint as {{ count }}{{ ',' if not loop.last }}
            {%- endfor %}
        from (select *, n_events as n from "{{ name }}: tallies")
    )
    cross join (
        select
            count(*) as n_moments,
            count(*) filter (where moment.is_unreadable) as n_bad_moments,
            count(moment.time) filter (where moment.has_zone) as n_zoned_moments,
            count(moment.time) filter (where not moment.has_zone) as n_unzoned_moments
        from "look_back: moments"
    )
    cross join "{{ name }}: clocks"
    where fault is not null
{%- endmacro %}


{# A few values that cannot be read cost only their patients. Many mean that the table is read wrongly. #}
{% macro are_many(n_unreadable, n_values) -%}
    {{ n_unreadable }} > greatest(1, 0.05 * {{ n_values }})
{%- endmacro %}


{# A code is named only if it is common, so that it cannot be anything of one patient's. #}
{% macro code_in_words() -%}
    if(n_events >= 11 and code is not null, '`' || code || '`', 'a rare code')
{%- endmacro %}


{% macro value_faults(name, table) -%}
    {%- set codes = '(select distinct code_id, code from "' ~ name ~ ': codes")' -%}
    select 5, format(
        'has text in place of {:,} numbers, most often for {}. List such texts under `missing`, set `at_limit` for results like <0.01, or leave those tests out.',
        sum(n_texts)::bigint, arg_max({{ wardhouse.code_in_words() }}, (n_texts, code))
    )
    from (select code_id, count(*) as n_events, count(*) filter (where is_text) as n_texts from "{{ name }}: events" group by all)
    left join {{ codes }} using (code_id)
    having {{ wardhouse.are_many('sum(n_texts)', 'sum(n_events)') }}
{%- endmacro %}

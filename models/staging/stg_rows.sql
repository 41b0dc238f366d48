-- A table for each study whose extract may have changed, with a row per extract row: its ids, the
-- user's conditions worked out, and each variable's number if one was read and otherwise its text.
-- `int_plans` chose the reader of each column, and checked the user's SQL.
{{ config(materialized='per_study') }}
{% set plans = ref('int_plans') %}

{% call(study) wardhouse.for_each_study(plans) %}
{% set variables = study.recipe.variables %}
-- In the user's SQL, `current_date` and its kin give the time that the build is for.
{{ study.recipe.clock }}
-- Should the user's SQL fail on some value, this lets the message say which part did.
{% call wardhouse.set_variable('readings') %}
    select recipe ->> 'readings' from {{ plans }} where study = {{ wardhouse.sql_text(study.study) }}
{% endcall %}

create table {{ wardhouse.wide(this, study) }} as
{% for reading in study.recipe.readings %}
{{ 'union all' if not loop.first }}
(
    with typed as (
        select
            "wardhouse row",
            {% for cell in reading.cells if not cell.expression %}
            {{ wardhouse.read_cell(variables[cell.position - 1], cell) }}
            {% endfor %}
            {% for cell in reading.cells if cell.entries and not cell.expression %}
            wardhouse_text.digest_of_set({{ cell.entries }}) as ":features {{ cell.position }}",
            {% endfor %}
            {% for column in reading.typed_columns %}
            {{ column }},
            {% endfor %}
            [{{ reading.shown | join(', ') }}]::varchar[] as ":shown",
            {{ reading.patient_id }} as ":patient_id",
            ({{ reading.stay }})::varchar as ":stay",
            ({{ reading.stratum }})::varchar as ":stratum",
            ({{ reading.cluster }})::varchar as ":cluster",
            ({{ reading.person or 'null' }})::varchar as ":person"
        from {{ reading.numbered_rows }}
    ),

    judged as (
        select
            *,
            case
                when false then { 'number': 0, 'is_unknown': false }
                {% for number, condition in reading.conditions.items() %}
                when {{ condition }} is not true
                    then { 'number': {{ number }}, 'is_unknown': {{ condition }} is null }
                {% endfor %}
            end as ":failed",
            coalesce({{ reading.flags.get('outcome.known_when', not reading.is_to_score) }}, false) as ":is_known",
            not coalesce({{ reading.flags.get('train_where', true) }}, false) as ":is_later",
            coalesce({{ reading.flags.get('score.where', reading.is_to_score) }}, false) as ":is_to_score",
            -- In doubt, a patient stays on the worklist.
            coalesce({{ reading.flags.get('score.list_where', true) }}, true) as ":is_listed",
            {% set treated = reading.flags.get('outcome.treated') %}
            ({{ 'coalesce(' ~ treated ~ ', false)' if treated else 'null' }})::boolean as ":is_treated",
            coalesce({{ reading.flags.get('outcome.competing', false) }}, false) as ":is_competing"
        from typed
    ),

    -- Rows that `where` leaves out may hold values that an expression cannot take.
    {%- set is_computed = '":failed" is null' ~ ('' if reading.is_to_score else ' or ":is_to_score"') %}
    computed as (
        select
            {% for cell in reading.cells if cell.expression %}
            case when {{ is_computed }} then {{ cell.expression }} end
                as {{ wardhouse.sql_name(variables[cell.position - 1].column_name ~ ': value') }},
            {% endfor %}
            *
        from judged
    ),

    cells as (
        select
            {% for cell in reading.cells if cell.expression %}
            {{ wardhouse.read_cell(variables[cell.position - 1], cell) }}
            {% endfor %}
            *
        from computed
    )

    select
        {{ '-' if reading.is_to_score }}"wardhouse row" as source_row,
        {{ reading.is_to_score }} as is_from_score_extract,
        ":patient_id" as patient_id,
        ":person" as person,
        struct_extract(":failed", 'number') as failed_condition,
        struct_extract(":failed", 'is_unknown') as is_condition_unknown,
        ":is_known" as is_known,
        ":is_later" as is_later,
        ":is_to_score" as is_added_to_score,
        ":is_competing" as is_competing,
        ":is_treated" as is_treated,
        ({{ reading.at }})::timestamp as predicted_at,
        ({{ reading.event_at }})::timestamp as event_at,
        ":stay" as stay,
        ({{ reading.entry }})::double as entry_time,
        ({{ reading.weight }})::double as weight,
        ":stratum" as stratum,
        ":cluster" as cluster_id,
        ({{ reading.flags.get('is_stay_open', 'null') }})::boolean as is_stay_open,
        -- The first column, or place in the block, that this row has an unreadable value in.
        case
            when false then null::varchar
            {% for doubt in reading.doubts %}
            when {{ doubt.condition }} then {{ wardhouse.sql_text(doubt.name) }}
            {% endfor %}
        end as doubt,
        if(":is_listed", ":shown", null) as shown,
        {%- for cell in reading.cells if cell.entries %}
        -- A set's number is only its size, so this stands for its features in the fingerprints.
        {% if cell.expression %}
        if({{ is_computed }}, wardhouse_text.digest_of_set({{ cell.entries }}), null)
            as ":features {{ cell.position }}",
        {% else %}
        ":features {{ cell.position }}",
        {% endif %}
        {%- endfor %}
        ":failed" is null or ":is_to_score" as is_needed,
        ":failed" is null and ":is_known" and (":is_competing" or {{ wardhouse.has_outcome(variables[0]) }})
            as may_be_fitted,
    {%- for variable in variables %}
        {% set raw = wardhouse.text_of(variable) %}
        {% set text = "coalesce(wardhouse_text.tidy(" ~ raw ~ "), '')" %}
        {% if variable.reads_numbers %}
        {{ wardhouse.number_of(variable) }},
        case when {{ wardhouse.number_of(variable) }} is null then {{ text }} end
        {% else %}
        if(regexp_full_match({{ raw }}, '\w+'), {{ raw }}, {{ text }})  -- the first is only quicker
        {% endif %} as {{ wardhouse.text_of(variable) }}{{ ',' if not loop.last }}
    {%- endfor %}
    from cells
)
{%- endfor %};
{% endcall %}

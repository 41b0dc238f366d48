-- One row per extract row: its outcome, its `part` in the study, and the first `rule` that kept it
-- from being fitted or tested. A row that is fitted may be scored too. The last columns carry
-- forward what earlier nights knew of its id.
{{ config(materialized='per_study') }}
{% set rows, values, issues = ref('stg_rows'), ref('int_values'), ref('int_issues') %}
{% set exposures = ref('int_exposures') %}
{% set earlier = wardhouse.written_by(ref('int_plans'), 'earlier_patients') %}

create table {{ this }} (
    study varchar, source_row bigint, patient_id varchar, person varchar, site varchar,
    outcome integer, has_competing_event boolean, days double, part varchar, rule varchar,
    is_from_score_extract boolean, is_eligible boolean, is_due boolean, is_scored boolean,
    days_followed double, predicted_at timestamp, doubt varchar, was_seen boolean, was_scored boolean,
    had_outcome boolean, first_seen_at timestamp, first_version integer, has_members boolean,
    is_treated boolean, trial_weight double, is_confounded boolean, is_late boolean,
    stay varchar, event_at timestamp, is_stay_open boolean,
    entry_days double, weight double, stratum varchar, cluster_id varchar
);

{% call(study) wardhouse.for_each_study(ref('int_studies')) %}
{% set roles = study.recipe.variables | map(attribute='role') | list %}
insert into {{ this }} by name
with clean as (
    select
        ":source_row" as source_row,
        ":outcome" as outcome_level,
        {{ '":time"' if 'time' in roles else 'null' }}::double
        * {{ wardhouse.sql_number(study.recipe.days_per_time_unit) }} as time_in_days,
        {{ '":site"' if 'site' in roles else 'null' }} as site
    from {{ wardhouse.wide(values, study) }}
),

-- A set is never imputed.
gaps as (
    select source_row, min(position) as first_gap
    from {{ issues }}
    where
        study = {{ wardhouse.sql_text(study.study) }}
        and (role = 'set' or (role = 'predictor' and not {{ study.is_imputed }}))
    group by all
),

refused as (
    select distinct source_row, true as has_refused_outcome
    from {{ issues }}
    where
        study = {{ wardhouse.sql_text(study.study) }} and role in ('outcome', 'time')
        and issue in ('unreadable', 'undeclared')
),

earlier as (
    select
        patient_id,
        bool_or(is_eligible or is_scored or first_version is not null) as was_seen,
        bool_or(is_eligible and not is_scored) as had_left_the_list,
        bool_or(is_scored) as was_scored,
        bool_or(outcome is not null) as had_outcome,
        min(first_seen_at) as first_seen_at,
        min(first_version) as first_version
    from {{ earlier }}
    where study = {{ wardhouse.sql_text(study.study) }} and {{ study.has_same_ids }}
    group by all
),

latest as (
    select max(first_seen_at) as last_seen_at from earlier
),

exposures as (
    select * exclude (study) from {{ exposures }}
    where study = {{ wardhouse.sql_text(study.study) }}
),

staged as (
    select
        columns('^[^:]*$'),
        {% if study.has_stay %}
        if(stay is null, event_at, min(event_at) over (partition by stay)) as first_event_at
        {% else %}
        event_at as first_event_at
        {% endif %}
    from {{ wardhouse.wide(rows, study) }}
),

judged as (
    select
        *,
        not is_from_score_extract and failed_condition is null as is_eligible,
        coalesce(predicted_at >= first_event_at, false) as is_after_event,
        is_eligible and is_known and not is_after_event as is_due,
        case
            when not is_due then null
            when outcome_level = 'event' then 'event'
            when is_competing then 'competing'
            else outcome_level
        end as ending,
        case
            when failed_condition is not null
                then 'condition ' || failed_condition || if(is_condition_unknown, ' unknown', ' false')
            when is_after_event then 'after the event'
            when not is_due then 'outcome not due'
            when ending is null then 'outcome missing'
            when {{ study.has_time }} and time_in_days is null then 'time missing'
            when weight between 0 and 1e-70 then 'no weight'  -- as a SAS transport file may write 0
            else 'predictor ' || first_gap || ' missing'
        end as rule,
        case
            when is_due and trial_weight = 0 then 'listed'
            when is_due and is_confounded then 'confounded'
        end as exposure,
        coalesce(rule in ('outcome not due', 'outcome missing', 'time missing'), false) as is_waiting,
        doubt is not null and (failed_condition is null or is_condition_unknown or is_added_to_score) as is_in_doubt,
        -- A value that cannot be read neither brings an old patient back to the list, nor keeps a new one off it.
        is_added_to_score or case
            when is_in_doubt and is_condition_unknown then coalesce(was_scored, true)
            when is_in_doubt or has_refused_outcome then is_waiting and had_left_the_list is not true
            else is_waiting
        end as is_scored
    from staged
    left join clean using (source_row)
    left join gaps using (source_row)
    left join refused using (source_row)
    left join earlier using (patient_id)
    left join exposures using (patient_id)
),

timed as (
    select
        *,
        case
            when ending is null then null
            -- Month 12 is the horizon 365, though it is 365.25 days.
            {% for time in study.recipe.round_times %}
            when abs(time_in_days - {{ time.days }}) < 1e-6
                then if(ending = 'no_event', {{ time.if_censored }}, {{ time.if_ended }})
            {% endfor %}
            -- A same-day event counts as half a day.
            when ending <> 'no_event' and time_in_days >= 0 then greatest(time_in_days, 0.5)
            else time_in_days
        end as days,
        -- Follow-up ends at `outcome.within`, unless the time is too long to be true, which the gate must see.
        coalesce(days > {{ study.recipe.within_days or 'null' }} and days <= 125 * 365.25, false) as is_cut_short
    from judged
)

select
    {{ wardhouse.sql_text(study.study) }} as study,
    source_row,
    patient_id,
    person,
    site,
    (ending = 'event' and not is_cut_short)::integer as outcome,
    ending = 'competing' and not is_cut_short as has_competing_event,
    if(is_cut_short, {{ study.recipe.within_days or 'null' }}, days) as days,
    case
        when coalesce(exposure, rule) is null then if(is_later, 'later', 'train')
        when is_scored then 'score'
        else 'excluded'
    end as part,
    coalesce(exposure, rule) as rule,
    is_from_score_extract,
    is_eligible,
    is_due and exposure is null as is_due,
    is_scored,
    time_in_days as days_followed,
    predicted_at,
    if(is_in_doubt, doubt, null) as doubt,
    coalesce(timed.was_seen, false) as was_seen,
    coalesce(was_scored, false) as was_scored,
    coalesce(had_outcome, false) as had_outcome,
    if(timed.was_seen, first_seen_at, if(is_eligible or is_scored, {{ wardhouse.tonight() }}, null)) as first_seen_at,
    -- The next version's number stands here whether or not it is fitted tonight.
    coalesce(first_version, if(part = 'train', {{ study.unseen_version }}, null)) as first_version,
    stay,
    event_at,
    entry_time * {{ wardhouse.sql_number(study.recipe.days_per_time_unit) }} as entry_days,
    weight,
    stratum,
    cluster_id,
    -- Whoever the block adds to score is taken to be there still.
    coalesce(is_stay_open, nullif(is_added_to_score, false)) as is_stay_open,
    is_treated,
    trial_weight,
    is_confounded,
    -- They would have been scored in time but for a night without a list, and with the same predictors.
    coalesce(
        {{ study.has_same_rows and study.has_same_ids and study.recipe.has_steady_inputs }}
        and is_eligible and not is_after_event and timed.was_seen is not true
        and predicted_at >= {{ wardhouse.sql_text(study.feed_moved_on or 'infinity') }}::date
        and ({{ study.has_stay }} or predicted_at < {{ wardhouse.sql_text(study.as_of) }}::date - 1),
        false
    ) as is_late,
    -- Whose sets are unpacked. A night that only serves needs few of the old patients', to compare with.
    is_needed and (
        {{ study.occasion is not none }} or is_scored or was_scored
        or ({{ study.has_same_ids }} and timed.was_seen is not true)
        or first_seen_at = (select last_seen_at from latest) or hash(patient_id) % {{ 1 + study.n_staged // 5000 }} = 0
    ) is true as has_members
from timed;
{% endcall %}

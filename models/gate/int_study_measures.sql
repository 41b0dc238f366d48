-- One row per study, with what the gate measures. A null measure does not apply.
with settings as (
    select * from {{ ref('int_studies') }}
),

flagged as (
    select
        cohort.*,
        (cohort.patient_id is null and (cohort.is_eligible or cohort.is_scored))
        or (cohort.person is null and cohort.is_eligible and settings.has_person)
        or (cohort.stay is null and cohort.is_eligible and settings.has_stay) as has_empty_id,
        -- In a row that is only scored, a value that cannot be read costs only that patient.
        cohort.doubt is not null and (not cohort.is_scored or cohort.part in ('train', 'later')) as is_doubtful,
        cohort.is_scored and not cohort.was_seen as is_new,
        cohort.part in ('train', 'later') as is_used,
        settings.has_weight and is_used and (cohort.weight between 0 and 1e70) is not true as has_bad_weight,
        settings.has_entry and is_used
        and (cohort.entry_days = 0 or (cohort.entry_days > 0 and cohort.entry_days < cohort.days_followed)) is not true
            as has_bad_entry,
        (settings.has_strata and cohort.stratum is null) or (settings.has_cluster and cohort.cluster_id is null)
            as is_unplaced
    from {{ ref('int_cohort') }} as cohort
    inner join settings using (study)
    anti join wardhouse_work.stopped using (study)
),

counts as (
    select
        study,
        count(*) filter (where not is_from_score_extract) as n_rows,
        count(*) filter (where is_eligible) as n_eligible,
        count(*) filter (where is_due and rule is distinct from 'no weight') as n_candidates,
        count(*) filter (where part in ('train', 'later')) as n_patients,
        count(*) filter (where part in ('train', 'later') and outcome = 1) as n_patients_with_event,
        count(*) filter (where part = 'train') as n_training,
        count(*) filter (where part = 'train' and outcome = 1) as n_events,
        count(*) filter (where has_empty_id) as n_empty_id,
        min(abs(source_row), 5) filter (where has_empty_id) as empty_id_rows,
        count(*) filter (where is_doubtful) as n_doubtful,
        min(source_row, 5) filter (where is_doubtful) as doubtful_rows,
        count(*) filter (where is_new) as n_new,
        count(doubt) filter (where is_new) as n_new_doubtful,
        coalesce(mode(doubt) filter (where is_doubtful), mode(doubt)) as doubt,
        nullif(count(*) filter (where rule = 'after the event'), 0) as n_after_event,
        min(source_row, 5) filter (where rule = 'after the event') as after_event_rows,
        nullif(count(*) filter (where has_bad_weight), 0) as n_bad_weight,
        min(source_row, 5) filter (where has_bad_weight) as bad_weight_rows,
        nullif(count(*) filter (where has_bad_entry), 0) as n_bad_entry,
        min(source_row, 5) filter (where has_bad_entry) as bad_entry_rows,
        nullif(count(*) filter (where is_unplaced and is_used), 0) as n_unplaced,
        min(source_row, 5) filter (where is_unplaced and is_used) as unplaced_rows,
        count(*) filter (where days < 0) as n_negative_time,
        min(source_row, 5) filter (where days < 0) as negative_time_rows,
        count(*) filter (where days > 125 * 365.25) as n_endless_time,
        min(source_row, 5) filter (where days > 125 * 365.25) as endless_time_rows
    from flagged
    group by all
),

spans as (
    select study, person, min(predicted_at) as first_at, max(predicted_at) as last_at, min(source_row) as source_row
    from {{ ref('int_cohort') }}
    where stay is not null and is_eligible
    group by study, person, stay
),

begun_too_soon as (
    select * from spans
    qualify first_at <= max(last_at) over (
        partition by study, person order by first_at, source_row rows between unbounded preceding and 1 preceding
    )
),

overlapping as (
    select study, count(*) as n_overlapping, min(source_row, 5) as overlapping_rows
    from begun_too_soon
    group by all
),

lone_strata as (
    select study, min(source_row) as source_row
    from flagged
    where (stratum is not null or cluster_id is not null) and not is_unplaced
    group by study, stratum
    having bool_or(is_used) and count(distinct coalesce(cluster_id, person, source_row::varchar)) = 1
),

lone as (
    select study, count(*) as n_lone_strata, min(source_row, 5) as lone_strata_rows from lone_strata
    group by all
),

repeats as (
    select
        study,
        count(*) as n_repeated_id,
        min(abs(source_row), 5) as repeated_id_rows,
        if(bool_and(source_row < 0), ' of the extract to score', '') as repeated_id_place
    from {{ ref('int_rejected_values') }}
    where issue = 'repeated_id'
    group by all
)

select
    counts.* exclude (n_negative_time, n_endless_time, n_doubtful, doubt),
    settings.occasion is not null as is_to_train,
    (settings.doubts::map(varchar, varchar))[counts.doubt] as doubt,  -- noqa: LT01
    if(counts.doubt is null, null, counts.n_doubtful) as n_doubtful,
    if(counts.doubt is null, null, counts.n_new_doubtful / greatest(counts.n_new, 10)) as share_new_doubtful,
    lone.n_lone_strata,
    lone.lone_strata_rows,
    overlapping.n_overlapping,
    overlapping.overlapping_rows,
    repeats.repeated_id_rows,
    repeats.repeated_id_place,
    settings.max_rows_lost,
    settings.n_undated_events,
    settings.undated_events,
    settings.n_invalid_stays,
    settings.n_invalid_stays / greatest(counts.n_rows, 100) as share_invalid_stays,
    coalesce(repeats.n_repeated_id, 0) as n_repeated_id,
    counts.n_candidates - counts.n_patients as n_lost,
    n_lost / nullif(counts.n_candidates, 0) as share_lost,
    if(settings.needs_non_events, counts.n_training - counts.n_events, null) as n_non_events,
    if(settings.has_time, counts.n_negative_time, null) as n_negative_time,
    if(settings.has_time, counts.n_endless_time, null) as n_endless_time,
    greatest(
        (settings.peak_n_rows - counts.n_rows) / settings.peak_n_rows,
        (settings.peak_n_eligible - counts.n_eligible) / settings.peak_n_eligible
    ) as share_shrunk,
    if(settings.ended_in_line_break, (not settings.ends_in_line_break)::integer, null) as n_unended,
    case
        when len(settings.withdrawn_data) > 0
            then list_contains(settings.withdrawn_data, settings.data_fingerprint)::integer
    end as n_withdrawn
from counts
inner join settings using (study)
left join repeats using (study)
left join overlapping using (study)
left join lone using (study)

-- What is in service shows in several marts. Those of the studies in the variable `moved` have just
-- been loaded as they were stored, and the table `checks` has their prospective checks.
create or replace temp view withdrawn_versions as
select distinct study, version as model_version from model_versions
where is_withdrawn;

-- A version that was withdrawn leaves service at once, with all that it gave.
update service
set
    analysis = null, model = null, version = null, verdict = null, is_approved = false, approved_by = null,
    reason = format('The run that fitted version {} of {} was withdrawn, so none is in service.', version, model)
where (study, version) in (select (study, model_version) from withdrawn_versions);

delete from scores
where (study, model_version) in (select (study, model_version) from withdrawn_versions);

delete from score_contributions
where (study, model_version) in (select (study, model_version) from withdrawn_versions);

update worklists
set
    rank = null, risk = null, points = null, horizon_days = null, main_reasons = null, model = null,
    model_version = null, verdict = null, not_scored_because = 'no model is in service',
    is_flagged = if(is_flagged is null, null, true)
where (study, model_version) in (select (study, model_version) from withdrawn_versions);

delete from first_scores
where (study, scored_by) in (
    select (study, run_id) from runs
    where is_withdrawn
);

create or replace temp view served as
select
    service.* exclude (version),
    service.version as model_version,
    service.version < (
        select max(fitted.model_version) from fitted_models as fitted
        where fitted.study = service.study
    ) as is_earlier
from service
where list_contains(getvariable('moved'), study);

update stored_models
set
    is_in_service = coalesce(
        stored_models.analysis = served.analysis and stored_models.model = served.model
        and stored_models.model_version = served.model_version,
        false
    )
from served
where stored_models.study = served.study;

-- An earlier version's own name is that of the latest fit's macro.
update stored_models
set
    verdict = served.verdict,
    is_selected = stored_models.is_selected and not served.is_earlier,
    macro_name = if(served.is_earlier and macro_sql is not null, served.study || '.risk_in_service', macro_name)
from served
where stored_models.study = served.study and stored_models.is_in_service;

update leaderboard
set
    is_in_service = coalesce(
        leaderboard.analysis = served.analysis and leaderboard.model = served.model and not served.is_earlier, false
    )
from served
where leaderboard.study = served.study;

update leaderboard
set
    reason = concat_ws(' ', nullif(leaderboard.reason, ''), case
        when leaderboard.is_in_service then 'It is in service.'
        when served.model is not null
            then format('In service instead is version {} of {}.', served.model_version, served.model)
    end, served.reason)
from served
where leaderboard.study = served.study and (leaderboard.is_in_service or leaderboard.is_selected);

delete from challengers
where
    list_contains(getvariable('moved'), study)
    and (study, served_model, served_version) not in (
        select (study, model, model_version) from served
        where model is not null
    );

-- The record since its fit stands beside the evidence that each model was fitted with.
create or replace temp view figures as
select *, 'prospective' as validation, false as is_headline from prospective_performance
semi join stored_models using (study, analysis, model, model_version)
where list_contains(getvariable('moved'), study);

delete from performance
where validation = 'prospective' and exists (
    select 1 from figures
    where
        figures.study = performance.study and figures.analysis = performance.analysis
        and figures.model = performance.model and figures.model_version = performance.model_version
        and figures.metric = performance.metric
);

insert into performance by name select * from figures;

delete from model_checks
where
    check_name = 'prospective'
    and (study, analysis, model, model_version) in (select (study, analysis, model, model_version) from checks);

insert into model_checks by name
select *, true as is_in_verdict from checks
anti join withdrawn_versions using (study, model_version);

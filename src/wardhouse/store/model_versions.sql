-- The columns of `model_versions` that follow from what has been in service.
update model_versions set is_in_service = (study, analysis, model, version) in (
    select (study, analysis, model, version) from service
    where model is not null
);

-- An approval takes effect on the first night that differs from the one before it, and stays
-- on record if that night's data are withdrawn.
with withdrawals as (
    select study, run_id, is_withdrawn from runs
),

nights as (
    select
        service_history.*,
        withdrawals.is_withdrawn,
        to_json(row(analysis, model, version, is_approved, approved_by, flag_risk, flag_top)) as approval,
        coalesce(approval != lag(approval) over (partition by study order by run_at), true) as is_change
    from service_history
    inner join withdrawals using (study, run_id)
),

latest as (
    select
        study,
        analysis,
        model,
        version,
        arg_max(verdict, run_at) filter (where not is_withdrawn) as verdict,
        arg_max(approved_by, run_at) as approved_by,
        arg_max_null(flag_risk, run_at) as flag_risk,
        arg_max_null(flag_top, run_at) as flag_top,
        max(run_at) filter (where is_approved and is_change) as approved_at
    from nights
    group by all
)

update model_versions
set
    verdict = coalesce(latest.verdict, model_versions.verdict),
    approved_by = latest.approved_by,
    flag_risk = latest.flag_risk,
    flag_top = latest.flag_top,
    approved_at = latest.approved_at
from latest
where
    model_versions.study = latest.study and model_versions.analysis = latest.analysis
    and model_versions.model = latest.model and model_versions.version = latest.version;

anchors:
  - &model_version {name: model_version, data_type: integer, description: "{{ doc('model_version') }}"}
  - &study {name: study, data_type: varchar, description: "{{ doc('study') }}"}
  - &run_id {name: run_id, data_type: varchar, description: "{{ doc('run_id') }}"}
  - &analysis {name: analysis, data_type: varchar, description: "{{ doc('analysis') }}"}
  - &model {name: model, data_type: varchar, description: "{{ doc('model') }}"}
  - &horizon_days {name: horizon_days, data_type: integer, description: "{{ doc('horizon_days') }}"}
  - &patient_id {name: patient_id, data_type: varchar, description: "{{ doc('patient_id') }}"}
  - &is_selected {name: is_selected, data_type: boolean, description: "{{ doc('is_selected') }}"}

models:
  - name: stored_models
    description: One row per model that scores patients, as data. They are the latest fit's, and any earlier one in service.
    config: {meta: {stored: evaluation, grain: [analysis, model, model_version]}}
    columns:
      - *study
      - *run_id
      - *analysis
      - *model
      - *is_selected
      - {name: definition, data_type: varchar, description: "Its levels, imputation equations and coefficients, as JSON."}
      - {name: macro_name, data_type: varchar, description: "The macro in this database that gives its risk. Null for boosted, blend, naive Bayes, the SVM and existing scores."}
      - {name: macro_sql, data_type: varchar, description: "That macro's source."}
      - *model_version
      - {name: is_in_service, data_type: boolean, description: "Whether this is the study's one model in service; see `service`."}
      - {name: verdict, data_type: varchar, description: "That version's verdict, with how it has done since."}

  - name: scores
    description: One row per model, version, patient to score and horizon. Act on those that are `is_in_service`.
    config: {meta: {stored: service, in_pieces: true, stamps: [scored_at], grain: [analysis, model, patient_id, horizon_days, model_version], holds: "coalesce(risk between 0 and 1, points is not null or reason is not null)"}}
    columns:
      - *study
      - *run_id
      - *analysis
      - *model
      - *is_selected
      - *patient_id
      - *horizon_days
      - {name: risk, data_type: double, description: "The predicted probability of the event. Null if the patient cannot be scored, or the model gives `points`."}
      - {name: scored_at, data_type: timestamp, description: "When the build that scored it began, in UTC."}
      - {name: was_in_training, data_type: boolean, description: "Whether this version, or an earlier one, was fitted on a row of this id or person."}
      - {name: reason, data_type: varchar, description: "Why there is no risk."}
      - {name: main_terms, data_type: varchar, description: "The first three of `score_contributions`, in words."}
      - {name: has_missing_value, data_type: boolean, description: "Whether a value that the model uses is missing. If there is a risk, it was imputed."}
      - {name: has_unseen_level, data_type: boolean, description: "Whether a level was not in the training rows. If there is a risk, the level counted as `other`, or its predictor has no term."}
      - {name: has_rare_level, data_type: boolean, description: "Whether a level was too rare to fit. Likewise."}
      - {name: is_out_of_range, data_type: boolean, description: "Whether a number is outside the range of the training rows."}
      - {name: restricted_mean_days, data_type: double, description: "Expected days without the event, up to the last horizon."}
      - {name: median_days, data_type: double, description: "The day on which the risk reaches a half. Null if not by the last horizon."}
      - {name: is_rate_floored, data_type: boolean, description: "Whether a linear rate was held up at its floor."}
      - *model_version
      - {name: is_in_service, data_type: boolean, description: "Whether this is the study's one model in service; see `service`."}
      - {name: verdict, data_type: varchar, description: "That version's verdict, with how it has done since."}
      - {name: points, data_type: double, description: "The total of a `points` model or, in place of a risk, of an existing score that only ranks. Higher is worse."}
      - {name: is_flagged, data_type: boolean, description: "Whether `serve.flag` picks this patient at the list's horizon, or they could not be scored. A control may be flagged, and is not listed. Null without that key, or for a model that is not in service."}
      - {name: is_control, data_type: boolean, description: "Whether `serve.control_share` keeps this person off the list."}

  - name: score_contributions
    description: >-
      What moves each score, against a patient at every mean and reference level. One row per model, version,
      scored patient and predictor, for the five largest, the three that raise it most and any that was imputed. A patient's contributions, with
      the baseline and the remainder, add up to their score.
    config: {meta: {stored: service, in_pieces: true, grain: [analysis, model, model_version, patient_id, rank]}}
    columns:
      - *study
      - *run_id
      - *analysis
      - *model
      - *model_version
      - {name: is_in_service, data_type: boolean, description: "Whether this is the study's one model in service; see `service`."}
      - *patient_id
      - {name: horizon_days, data_type: integer, description: "The model's lead horizon, whose risk is explained. Null for a yes/no outcome."}
      - {name: rank, data_type: integer, description: "From 1, by the size of the contribution."}
      - {name: variable, data_type: varchar, description: "{{ doc('variable') }}"}
      - {name: number, data_type: double, description: "The patient's value, if it is a number."}
      - {name: level, data_type: varchar, description: "The patient's level, as the model counts it."}
      - {name: is_imputed, data_type: boolean, description: "Whether the value was missing, and is an estimate."}
      - {name: contribution, data_type: double, description: "What it adds to the score. Above 0 raises the risk."}
      - {name: baseline, data_type: double, description: "The score of a patient at every mean and reference level."}
      - {name: remainder, data_type: double, description: "The sum of this patient's contributions that have no row."}
      - {name: score, data_type: double, description: "The log-odds of this patient's risk."}

  - name: service
    description: One row per study, with its model in service.
    config: {meta: {stored: service, history: service_history, grain: [study]}}
    columns:
      - *study
      - *run_id
      - *analysis
      - {name: model, data_type: varchar, description: "The model's name. Null if none is in service."}
      - {name: version, data_type: integer, description: "Its version."}
      - {name: verdict, data_type: varchar, description: "Its verdict, with how it has done since it was fitted."}
      - {name: reason, data_type: varchar, description: "Why it is in service, or why none is."}
      - {name: is_approved, data_type: boolean, description: "Whether `serve` names this version, so that no night replaces it."}
      - {name: approved_by, data_type: varchar, description: "As `serve` gives it."}
      - {name: flag_risk, data_type: double, description: "The `risk` of `serve.flag`."}
      - {name: flag_top, data_type: integer, description: "Its `top`."}
      - {name: is_silent, data_type: boolean, description: "Whether the ward is shown nothing."}
      - {name: control_share, data_type: double, description: "The share of people who are kept off the list."}

  - name: model_versions
    description: One row per model that any fit has stored.
    config: {meta: {stored: derived}}
    columns:
      - *study
      - {name: run_id, data_type: varchar, description: "The run that fitted it."}
      - *analysis
      - *model
      - {name: version, data_type: integer, description: "The number of that fit, from 1."}
      - {name: fitted_at, data_type: timestamp, description: "When that run ended, in UTC."}
      - {name: n_patients, data_type: bigint, description: "Patients it was fitted on."}
      - {name: verdict, data_type: varchar, description: "Its verdict when it was fitted or, if it has been in service, when it last was."}
      - {name: is_in_service, data_type: boolean, description: "Whether it is the study's model in service."}
      - {name: approved_by, data_type: varchar, description: "Who last approved it, as `serve` gave it."}
      - {name: approved_at, data_type: timestamp, description: "When that approval first took effect, in UTC."}
      - {name: is_withdrawn, data_type: boolean, description: "Whether the run that fitted it was withdrawn."}
      - {name: flag_risk, data_type: double, description: "The `risk` of `serve.flag`, when it was last in service."}
      - {name: flag_top, data_type: integer, description: "Its `top`."}

  - name: prospective_performance
    description: >-
      How each version's first scores compare with the outcomes that followed. One row per model, version,
      metric and horizon, for the version in service and the 30 latest with such outcomes.
    config: {meta: {stored: service, grain: [analysis, model, model_version, metric, horizon_days]}}
    columns:
      - *study
      - *run_id
      - *analysis
      - *model
      - *model_version
      - {name: metric, data_type: varchar, description: "As in `performance`."}
      - *horizon_days
      - {name: estimate, data_type: double, description: "The metric. Null where it is undefined."}
      - {name: ci_lower, data_type: double, description: "{{ doc('ci_lower') }}"}
      - {name: ci_upper, data_type: double, description: "{{ doc('ci_upper') }}"}
      - {name: n_patients, data_type: bigint, description: "Patients whom it scored as their follow-up began, and whose outcome is known."}
      - {name: n_events, data_type: bigint, description: "Those of them who had the event or, at a horizon, were seen to have it by then."}
      - {name: note, data_type: varchar, description: "Why the estimate is null."}

  - name: intervention_effects
    description: >-
      What the list achieved: the flagged patients who were listed, against the controls whom the same rule
      flagged, by intention to treat. One row per study whose list is acted on.
    config: {meta: {stored: service, grain: [study]}}
    columns:
      - *study
      - *run_id
      - {name: horizon_days, data_type: integer, description: "The list's horizon."}
      - {name: n_listed, data_type: bigint, description: "Flagged and listed patients who have an outcome or, if it is timed, any follow-up."}
      - {name: n_controls, data_type: bigint, description: "The same of the controls."}
      - {name: n_events_listed, data_type: bigint, description: "Those of the first who had the event."}
      - {name: n_events_controls, data_type: bigint, description: "Those of the second."}
      - {name: risk_listed, data_type: double, description: "The risk among the first."}
      - {name: risk_controls, data_type: double, description: "The risk among the second."}
      - {name: risk_difference, data_type: double, description: "The first less the second. Below 0, the list prevented events."}
      - {name: ci_lower, data_type: double, description: "The lower end of its 95% interval, clustered by person."}
      - {name: ci_upper, data_type: double, description: "The upper end."}
      - {name: is_effect_shown, data_type: boolean, description: "Whether the difference is beyond chance, even for a trial that is looked at every night."}
      - {name: conclusion, data_type: varchar, description: "That in words, or why there is no difference to give."}
      - {name: share_treated_listed, data_type: double, description: "The share of the first for whom `outcome.treated` holds."}
      - {name: share_treated_controls, data_type: double, description: "That of the second, which should be near 0."}
      - {name: n_not_scored, data_type: bigint, description: "Patients of either arm who were flagged for lack of a score. They are in no other figure."}

  - name: challengers
    description: >-
      Each of the latest fit's models against the earlier version in service, on patients that neither
      saw. One row per model, validation, metric and horizon. It needs an `id`.
    config: {meta: {stored: evaluation, grain: [analysis, model, validation, metric, horizon_days]}}
    columns:
      - *study
      - *run_id
      - *analysis
      - *model
      - *model_version
      - {name: served_model, data_type: varchar, description: "The model in service."}
      - {name: served_version, data_type: integer, description: "Its version."}
      - {name: validation, data_type: varchar, description: "How the challenger held them out: cross_validation or later."}
      - {name: metric, data_type: varchar, description: "auc, concordance or brier."}
      - *horizon_days
      - {name: n_patients, data_type: bigint, description: "Patients that both were tested on."}
      - {name: n_events, data_type: bigint, description: "Those of them who had the event or, at a horizon, were seen to have it by then."}
      - {name: estimate, data_type: double, description: "The challenger's figure."}
      - {name: served_estimate, data_type: double, description: "That of the model in service."}
      - {name: difference, data_type: double, description: "The first less the second."}
      - {name: ci_lower, data_type: double, description: "{{ doc('ci_lower') }}"}
      - {name: ci_upper, data_type: double, description: "{{ doc('ci_upper') }}"}
      - {name: p_value, data_type: double, description: "Of the paired test. It allows neither for other challengers nor for other nights."}
      - {name: is_better, data_type: boolean, description: "True if the challenger is shown to be better, false if worse, and otherwise null."}

  - name: merits
    description: One row per model of a fit, with all that decides whether it may serve.
    config: {meta: {stored: evaluation, is_private: true, grain: [analysis, model]}}
    columns:
      - *study
      - *analysis
      - *model
      - *model_version
      - *is_selected
      - {name: is_usable, data_type: boolean, description: "Whether it converged, and beats chance."}
      - {name: is_timed, data_type: boolean, description: "Whether it takes the time to the event."}
      - {name: log_likelihood, data_type: double, description: "Held out, per patient. Null if it cannot be set beside the others'."}
      - {name: headline, data_type: double, description: "Its AUC or concordance."}
      - {name: verdict, data_type: varchar, description: "As in `fitted_models`."}
      - {name: failures, data_type: "varchar[]", description: "The checks that it failed."}
      - {name: lead, data_type: integer, description: "Its lead horizon."}
      - {name: until, data_type: integer, description: "The last day that its concordance counts."}
      - {name: doubted_horizons, data_type: "integer[]", description: "The others at which its risks seemed off."}

  - name: fits
    description: Each model as fitted on all patients, and in each fold.
    config: {meta: {stored: fit, is_private: true}}
    columns:
      - *study
      - *analysis
      - {name: definition, data_type: varchar, description: "As JSON."}

  - name: prospective_checks
    description: The rows of `model_checks` that judge a model's first scores. They are made anew each night.
    config: {meta: {stored: service, is_private: true, grain: [analysis, model, model_version]}}
    columns:
      - *study
      - *run_id
      - *analysis
      - *model
      - *model_version
      - {name: check_name, data_type: varchar, description: "prospective."}
      - {name: status, data_type: varchar, description: "As in `model_checks`."}
      - {name: message, data_type: varchar, description: "As in `model_checks`."}
      - {name: observed, data_type: double, description: "As in `model_checks`."}
      - {name: threshold, data_type: double, description: "As in `model_checks`."}

  - name: listed_patients
    description: One row per patient who is due on tonight's list, with its words. It is not stored.
    config: {meta: {stored: derived, is_private: true}}
    columns:
      - *study
      - *patient_id
      - {name: show, data_type: "map(varchar, varchar)", description: "As in `worklists`."}
      - {name: not_scored_because, data_type: varchar, description: "As in `worklists`."}
      - {name: main_reasons, data_type: varchar, description: "As in `worklists`."}
      - {name: arm, data_type: varchar, description: "As in `list_entries`. The ward sees only those who are `listed`."}
      - {name: is_flagged, data_type: boolean, description: "As in `scores`."}
      - {name: is_flagged_alike, data_type: boolean, description: "As `is_flagged` is in `list_entries`."}
      - {name: previous_risk, data_type: double, description: "As in `worklists`."}

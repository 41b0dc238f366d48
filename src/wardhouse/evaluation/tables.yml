anchors:
  - &model_version {name: model_version, data_type: integer, description: "{{ doc('model_version') }}"}
  - &study {name: study, data_type: varchar, description: "{{ doc('study') }}"}
  - &run_id {name: run_id, data_type: varchar, description: "{{ doc('run_id') }}"}
  - &analysis {name: analysis, data_type: varchar, description: "{{ doc('analysis') }}"}
  - &model {name: model, data_type: varchar, description: "{{ doc('model') }}"}
  - &validation {name: validation, data_type: varchar, description: "{{ doc('validation') }}"}
  - &is_headline {name: is_headline, data_type: boolean, description: "{{ doc('is_headline') }}"}
  - &horizon_days {name: horizon_days, data_type: integer, description: "{{ doc('horizon_days') }}"}
  - &patient_id {name: patient_id, data_type: varchar, description: "{{ doc('patient_id') }}"}
  - &level {name: level, data_type: varchar, description: "{{ doc('level') }}"}
  - &term {name: term, data_type: varchar, description: "{{ doc('term') }}"}
  - &ci_lower {name: ci_lower, data_type: double, description: "{{ doc('ci_lower') }}"}
  - &ci_upper {name: ci_upper, data_type: double, description: "{{ doc('ci_upper') }}"}
  - &is_selected {name: is_selected, data_type: boolean, description: "{{ doc('is_selected') }}"}
  - &variable {name: variable, data_type: varchar, description: "{{ doc('variable') }}"}

models:
  - name: fitted_models
    description: One row per model.
    config: {meta: {stored: evaluation, grain: [analysis, model]}}
    columns:
      - *study
      - *run_id
      - *analysis
      - *model
      - {name: label, data_type: varchar, description: "The formula, or a search label such as M11.38.46."}
      - {name: method, data_type: varchar, description: "Such as maximum_likelihood, firth, l1_penalised efron, boosted_trees or radial_kernel_nystroem."}
      - {name: status, data_type: varchar, description: "fitted, not_converged or not_estimable."}
      - {name: n_patients, data_type: bigint, description: "Patients it was fitted on."}
      - {name: n_events, data_type: bigint, description: "Those of them who had the event."}
      - {name: n_parameters, data_type: integer, description: "Its parameters, with the intercept. Null for naive Bayes and the SVM."}
      - {name: log_likelihood, data_type: double, description: "Unpenalised, at the reported coefficients. Null for pooled imputations."}
      - *is_selected
      - {name: verdict, data_type: varchar, description: "What `model_checks` adds up to: no concerns found, use with caution, not validated, not fitted, or the failures."}
      - {name: threshold, data_type: double, description: "The risk at or above which a patient is classed as positive."}
      - {name: note, data_type: varchar, description: "Why it was or was not selected or fitted, and any term it left out."}
      - *model_version

  - name: coefficients
    description: One row per model and term in it.
    config: {meta: {stored: evaluation, history: coefficient_history, grain: [analysis, model, term]}}
    columns:
      - *study
      - *run_id
      - *analysis
      - *model
      - *term
      - {name: variable, data_type: varchar, description: "The term's variable, or variables joined by a colon."}
      - *level
      - {name: reference_level, data_type: varchar, description: "The level that a dummy is compared with."}
      - {name: estimate, data_type: double, description: "Per unit of the original variable: log-odds, log rate or, for linear_rate, events a day."}
      - {name: std_error, data_type: double, description: "Null where it would mislead, as under a penalty."}
      - {name: ci_lower, data_type: double, description: "The lower end of the 95% interval: Wald's or, under Firth, the profile's. With `patient` it allows for a person's several rows."}
      - *ci_upper
      - {name: p_value, data_type: double, description: "Wald's or, under Firth, of the penalised likelihood ratio."}
      - {name: ratio, data_type: double, description: "The odds, rate or hazard ratio for `per` units. Null for the intercept, linear_rate and a spline's terms."}
      - {name: ratio_lower, data_type: double, description: "The lower end of its 95% interval."}
      - {name: ratio_upper, data_type: double, description: "The upper end of its 95% interval."}
      - {name: per, data_type: double, description: "The units that `ratio` is for."}
      - {name: is_after_selection, data_type: boolean, description: "Whether the data chose the terms. If so, p-values are too small and intervals too narrow."}
      - *is_selected
      - {name: position, data_type: integer, description: "The order of the model's terms."}
      - *model_version

  - name: conditional_ratios
    description: >-
      For a predictor that is in a product, its odds ratio at real values of the other predictor, with any third at its
      mean or reference. One row per model, number or level, and such value.
    config: {meta: {stored: evaluation, grain: [analysis, model, variable, level, given_variable, given_number, given_level]}}
    columns:
      - *study
      - *run_id
      - *analysis
      - *model
      - {name: variable, data_type: varchar, description: "The predictor whose effect this is."}
      - {name: level, data_type: varchar, description: "Its level. Null for a number."}
      - {name: reference_level, data_type: varchar, description: "The level that this one is compared with."}
      - {name: per, data_type: double, description: "For a number, the step that the ratio is for."}
      - {name: given_variable, data_type: varchar, description: "The other predictor. Null if none changes this ratio."}
      - {name: given_number, data_type: double, description: "Its value: a round number near one of its quartiles."}
      - {name: given_level, data_type: varchar, description: "Or one of its first six levels."}
      - {name: ratio, data_type: double, description: "The odds ratio."}
      - {name: ratio_lower, data_type: double, description: "The lower end of Wald's 95% interval. Null under Firth's penalty, or a single imputation."}
      - {name: ratio_upper, data_type: double, description: "The upper end."}

  - name: performance
    description: One row per model, validation, metric and horizon.
    config: {meta: {stored: evaluation, history: performance_history, grain: [analysis, model, validation, metric, horizon_days, model_version]}}
    columns:
      - *study
      - *run_id
      - *analysis
      - *model
      - *validation
      - {name: metric, data_type: varchar, description: "auc, auc_trapezoid, concordance, competing_concordance, time_dependent_auc, brier, calibration_intercept, calibration_slope, calibration_in_the_large, sensitivity, specificity, ppv, npv, accuracy, r_squared or log_likelihood (per patient)."}
      - *horizon_days
      - {name: estimate, data_type: double, description: "The metric. Null where it is undefined."}
      - *ci_lower
      - *ci_upper
      - *is_headline
      - {name: n_patients, data_type: bigint, description: "Patients it was measured on."}
      - {name: n_events, data_type: bigint, description: "Those of them who had the event or, at a horizon, were seen to have it by then."}
      - {name: note, data_type: varchar, description: "Why the estimate is null, or by how much it was lowered for the choice of model."}
      - *model_version

  - name: predictions
    description: >-
      One row per model, validation, patient and horizon. Of a search, only the selected model has rows.
    config: {meta: {stored: evaluation, grain: [analysis, model, validation, patient_id, horizon_days], holds: "coalesce(risk between 0 and 1, points is not null)"}}
    columns:
      - *study
      - *run_id
      - *analysis
      - *model
      - *validation
      - *patient_id
      - {name: fold, data_type: integer, description: "The fold, or site in alphabetical order, that was held out."}
      - *horizon_days
      - {name: observed, data_type: integer, description: "1 if the event happened (by the horizon), 0 if not. Null if censored before it."}
      - {name: risk, data_type: double, description: "The predicted probability of the event."}
      - {name: weight, data_type: double, description: "The patient's weight in measures at this horizon, which undoes censoring, `sampling` and any trend over the calendar. Otherwise 1."}
      - *is_headline
      - {name: points, data_type: double, description: "The total of a `points` model or, in place of a risk, of an existing score that only ranks."}

  - name: pooled_sites
    description: >-
      What a new hospital should expect. One row per model, metric and horizon for which five sites or more have an
      estimate, each from a model that never saw it. They are pooled with random effects.
    config: {meta: {stored: evaluation, grain: [analysis, model, metric, horizon_days]}}
    columns:
      - *study
      - *run_id
      - *analysis
      - *model
      - {name: metric, data_type: varchar, description: "auc or concordance, which are pooled as logits; calibration_in_the_large; or calibration_slope."}
      - *horizon_days
      - {name: n_sites, data_type: integer, description: "The sites that were pooled."}
      - {name: estimate, data_type: double, description: "The average site's value."}
      - *ci_lower
      - *ci_upper
      - {name: new_site_lower, data_type: double, description: "The lower end of the 95% prediction interval for a new site's true value."}
      - {name: new_site_upper, data_type: double, description: "Its upper end."}
      - {name: between_sd, data_type: double, description: "The standard deviation of the sites' true values, on the scale that is pooled."}

  - name: group_performance
    description: >-
      One row per model, site or subgroup, metric and horizon. Sites have the by_site validation, and
      subgroups the headline one.
    config: {meta: {stored: evaluation, grain: [analysis, model, validation, variable, level, metric, horizon_days]}}
    columns:
      - *study
      - *run_id
      - *analysis
      - *model
      - *validation
      - {name: variable, data_type: varchar, description: "The study's `site`, or one of its `subgroups`."}
      - {name: level, data_type: varchar, description: "The site or subgroup."}
      - {name: metric, data_type: varchar, description: "As in `performance`."}
      - *horizon_days
      - {name: estimate, data_type: double, description: "The metric. Null where it is undefined."}
      - *ci_lower
      - *ci_upper
      - *is_headline
      - {name: n_patients, data_type: bigint, description: "Patients in the group."}
      - {name: n_events, data_type: bigint, description: "Those of them who had the event or, at a horizon, were seen to have it by then."}
      - {name: note, data_type: varchar, description: "Why the estimate is null."}

  - name: model_checks
    description: One row per model and check of whether to rely on it.
    config: {meta: {stored: evaluation, grain: [analysis, model, check_name, variable, horizon_days, model_version]}}
    columns:
      - *study
      - *run_id
      - *analysis
      - *model
      - {name: check_name, data_type: varchar, description: "Such as sample_size, separation, convergence, variance_inflation, linearity, rare_levels, optimism, calibration, site_calibration, dropped_patients or beats_chance."}
      - {name: variable, data_type: varchar, description: "The predictor, site or subgroup checked, if the check is of one."}
      - *horizon_days
      - {name: status, data_type: varchar, description: "passed, caution, failed or not_applicable."}
      - {name: observed, data_type: double, description: "What was measured."}
      - {name: threshold, data_type: double, description: "The limit it is held to."}
      - {name: message, data_type: varchar, description: "What it means and what to do, in plain words."}
      - *model_version
      - {name: is_in_verdict, data_type: boolean, description: "False for calibration at another horizon than the lead one."}

  - name: imputed_values
    description: >-
      One row per missing value that the published models were given an estimate of. Folds and pooled
      coefficients make their own.
    config: {meta: {stored: evaluation, grain: [patient_id, variable]}}
    columns:
      - *study
      - *run_id
      - *patient_id
      - *variable
      - {name: number, data_type: double, description: "The estimate of a numeric variable."}
      - {name: level, data_type: varchar, description: "The likeliest level of a categorical variable."}

  - name: model_comparisons
    description: >-
      One row per validation and pair of a study's models, on the patients that both have and within the same
      folds. Each difference is model_a's figure less model_b's.
    config: {meta: {stored: evaluation, grain: [validation, analysis_a, model_a, analysis_b, model_b]}}
    columns:
      - *study
      - *run_id
      - *validation
      - {name: model_a, data_type: varchar, description: "One model."}
      - {name: model_b, data_type: varchar, description: "The other."}
      - {name: difference, data_type: double, description: "In the metric, by DeLong's paired test or the jackknife, allowing for refitting."}
      - *ci_lower
      - *ci_upper
      - {name: z, data_type: double, description: "The difference over its standard error."}
      - {name: p_value, data_type: double, description: "Two-sided."}
      - {name: adjusted_p_value, data_type: double, description: "With Holm's correction for the pairs of the same two analyses."}
      - {name: better_model, data_type: varchar, description: "The better one, if adjusted_p_value is under 0.05."}
      - *is_headline
      - {name: analysis_a, data_type: varchar, description: "That of model_a."}
      - {name: analysis_b, data_type: varchar, description: "That of model_b."}
      - {name: metric, data_type: varchar, description: "auc or, if either model takes the time to the event, concordance."}
      - {name: estimate_a, data_type: double, description: "Model_a's on these patients. Against another analysis, less any allowance for its selection."}
      - {name: estimate_b, data_type: double, description: "Model_b's."}
      - {name: n_patients, data_type: bigint, description: "Patients that both were tested on."}
      - {name: n_events, data_type: bigint, description: "Those of them who had the event."}
      - {name: horizon_days, data_type: integer, description: "Of the next figures: the lead horizon or, if one of them lacks it, the fullest that both have."}
      - {name: brier_difference, data_type: double, description: "Below 0 favours model_a. Null unless both give a risk of the same thing."}
      - {name: brier_lower, data_type: double, description: "The lower end of its paired 95% interval."}
      - {name: brier_upper, data_type: double, description: "The upper end."}
      - {name: threshold, data_type: double, description: "The risk at which net benefit is compared: the study's, or the share with the event."}
      - {name: net_benefit_difference, data_type: double, description: "Per patient. Above 0 favours model_a."}
      - {name: net_benefit_lower, data_type: double, description: "The lower end of its paired 95% interval."}
      - {name: net_benefit_upper, data_type: double, description: "The upper end."}
      - {name: conclusion, data_type: varchar, description: "Which ranks patients better, in a sentence, going by this pair's own interval."}
      - {name: is_against_existing, data_type: boolean, description: "Whether this is the headline of the study's own best model against an existing score as it stands."}

  - name: alerts
    description: >-
      For a study with `stay`: the alerts that a model would raise in held-out stays, and the events that they warn of.
      One row per model, validation and cut-off, and one more for each cut-off of an existing score.
    config: {meta: {stored: evaluation, grain: [analysis, model, validation, cut_off, matched_model, matched_cut_off]}}
    columns:
      - *study
      - *run_id
      - *analysis
      - *model
      - *model_version
      - *validation
      - {name: is_headline, data_type: boolean, description: "Whether these are the stays of the study's headline. An existing score is given on those too."}
      - *horizon_days
      - {name: cut_off, data_type: double, description: "The risk, or points, at or above which a moment alerts, outside the quiet time."}
      - {name: share_of_stays_alerted, data_type: double, description: "Those with any alert."}
      - {name: share_of_events_warned, data_type: double, description: "Of the stays with the event, those with an alert in the window before it."}
      - {name: alerts_per_100_days, data_type: double, description: "For each 100 days of stays, which is a day of 100 beds. Each moment stands for the usual step."}
      - {name: alerts_per_event_warned, data_type: double, description: "All alerts, for each event that is warned of."}
      - {name: median_lead_hours, data_type: double, description: "From the first alert in that window to the event. It needs `outcome.at`."}
      - {name: n_stays, data_type: bigint, description: "Stays."}
      - {name: n_stays_alerted, data_type: bigint, description: "Those with any alert."}
      - {name: n_events, data_type: bigint, description: "Those with the event."}
      - {name: n_events_warned, data_type: bigint, description: "Those of them that were warned of."}
      - {name: n_alerts, data_type: bigint, description: "Alerts."}
      - {name: matched_model, data_type: varchar, description: "The existing score whose alerts this cut-off was chosen to match. Null for the model's own cut-offs."}
      - {name: matched_cut_off, data_type: double, description: "That score's cut-off."}

  - name: capacity_decisions
    description: >-
      Whom a model would flag, on its headline predictions. One row per model, horizon, cut-off and group: all
      patients, each site and each subgroup. With `stay` it counts stays, and the events that an alert warns of.
    config: {meta: {stored: evaluation, grain: [analysis, model, horizon_days, rule, capacity, variable, level]}}
    columns:
      - *study
      - *run_id
      - *analysis
      - *model
      - *model_version
      - *validation
      - *horizon_days
      - {name: rule, data_type: varchar, description: "top, for a share of patients; or threshold, for the study's."}
      - {name: capacity, data_type: double, description: "That share: 0.01, 0.02, 0.05, 0.1 or 0.2."}
      - {name: cutoff, data_type: double, description: "The risk, or points, at or above which a patient is flagged. It is the same for every group."}
      - {name: variable, data_type: varchar, description: "The study's `site`, or one of its `subgroups`. Null for all patients."}
      - {name: level, data_type: varchar, description: "The site or subgroup."}
      - {name: n_patients, data_type: bigint, description: "Patients in the group."}
      - {name: n_events, data_type: bigint, description: "Those of them seen to have the event, by the horizon."}
      - {name: n_flagged, data_type: bigint, description: "Those at or above the cut-off."}
      - {name: share_flagged, data_type: double, description: "Their share. All who tie at the cut-off count, so it can pass the capacity."}
      - {name: sensitivity, data_type: double, description: "Of those with the event, the share flagged."}
      - {name: sensitivity_lower, data_type: double, description: "The lower end of its 95% interval."}
      - {name: sensitivity_upper, data_type: double, description: "The upper end."}
      - {name: ppv, data_type: double, description: "Of those flagged, the share with the event."}
      - {name: ppv_lower, data_type: double, description: "The lower end of its 95% interval."}
      - {name: ppv_upper, data_type: double, description: "The upper end."}
      - {name: number_needed_to_contact, data_type: double, description: "Flagged patients for each one with the event."}
      - {name: mean_risk, data_type: double, description: "The group's mean predicted risk."}
      - {name: observed_risk, data_type: double, description: "The share of the group with the event. A calibrated model has the two alike."}

  - name: cumulative_incidence
    description: Observed incidence by the headline held-out risk. One row per timed model, risk group and day.
    config: {meta: {stored: evaluation, grain: [model, risk_group, days]}}
    columns:
      - *study
      - *run_id
      - *model
      - *validation
      - {name: risk_group, data_type: varchar, description: "all, or the low, middle or high third. Tied patients stay together."}
      - {name: days, data_type: integer, description: "Days from the start of follow-up."}
      - {name: n_patients, data_type: bigint, description: "Patients in the group."}
      - {name: n_at_risk, data_type: bigint, description: "Those still followed and free of any event as that day begins."}
      - {name: n_events, data_type: bigint, description: "Events up to that day."}
      - {name: incidence, data_type: double, description: "The Aalen-Johansen estimate. Null once the group's follow-up has run out."}
      - {name: predicted_risk, data_type: double, description: "The group's mean predicted risk, on days that are horizons."}

  - name: penalty_path
    description: One row per penalised regression and penalty tried.
    config: {meta: {stored: evaluation, grain: [model, step]}}
    columns:
      - *study
      - *run_id
      - *model
      - {name: step, data_type: integer, description: "From 1, the strongest."}
      - {name: penalty, data_type: double, description: "Per patient, on terms scaled by their standard deviation."}
      - {name: n_terms, data_type: integer, description: "Terms that a rate model keeps at it, up to the chosen one."}
      - {name: held_out_loss, data_type: double, description: "Minus the log-likelihood per patient, over inner folds."}
      - {name: std_error, data_type: double, description: "Of its excess over the least loss, across those folds. For rate models."}
      - {name: is_chosen, data_type: boolean, description: "Whether the model uses this penalty."}

  - name: leaderboard
    description: One row per validated model of the latest fit, whatever its analysis, with its headline figures.
    config: {meta: {stored: evaluation, grain: [analysis, model]}}
    columns:
      - *study
      - *run_id
      - *analysis
      - *model
      - *model_version
      - {name: rank, data_type: integer, description: "From 1, by the metric before any allowance, among the models with that metric."}
      - *validation
      - {name: metric, data_type: varchar, description: "auc or concordance."}
      - {name: estimate, data_type: double, description: "Its headline figure, as in `performance`."}
      - *ci_lower
      - *ci_upper
      - {name: selection_allowance, data_type: double, description: "What was taken off the estimate, since the same patients chose the model."}
      - {name: difference, data_type: double, description: "Its metric less that of rank 1, on the same patients and before any allowance."}
      - {name: difference_lower, data_type: double, description: "The lower end of that difference's 95% interval."}
      - {name: difference_upper, data_type: double, description: "Its upper end. If that is above 0, the model is not shown to be worse."}
      - {name: log_likelihood, data_type: double, description: "Held out, per patient, of the outcome or of the outcome by `horizon_days`. Higher is better."}
      - {name: horizon_days, data_type: integer, description: "Of the likelihood and the next three figures: the lead horizon, unless too few events fall by then."}
      - {name: brier, data_type: double, description: "The Brier score. Lower is better."}
      - {name: calibration_slope, data_type: double, description: "1 is ideal."}
      - {name: calibration_in_the_large, data_type: double, description: "0 is ideal."}
      - {name: n_patients, data_type: bigint, description: "Patients it was tested on."}
      - {name: n_events, data_type: bigint, description: "Those of them who had the event."}
      - {name: verdict, data_type: varchar, description: "As in `fitted_models`."}
      - *is_selected
      - {name: is_in_service, data_type: boolean, description: "Whether this version is the study's model in service."}
      - {name: reason, data_type: varchar, description: "Why it was or was not chosen."}

  - name: effect_curves
    description: >-
      The risk of a patient at every mean and reference level, as one predictor is changed. One row per validated
      model, predictor that it uses (at most the 100 strongest), value and horizon.
    config: {meta: {stored: evaluation, grain: [analysis, model, variable, point, horizon_days], holds: "risk between 0 and 1"}}
    columns:
      - *study
      - *run_id
      - *analysis
      - *model
      - *model_version
      - *variable
      - {name: point, data_type: integer, description: "From 1, in order of the number, or with the reference level first."}
      - {name: number, data_type: double, description: "The value of a numeric predictor. They span the middle 96% of patients."}
      - *level
      - *horizon_days
      - {name: risk, data_type: double, description: "The predicted probability of the event."}
      - {name: ci_lower, data_type: double, description: "The lower end of its 95% interval. Null where none is valid."}
      - *ci_upper

  - name: term_tests
    description: One row per `logit` or `cox` model, predictor and joint test of its terms.
    config: {meta: {stored: evaluation, grain: [analysis, model, variable, test]}}
    columns:
      - *study
      - *run_id
      - *analysis
      - *model
      - *model_version
      - {name: variable, data_type: varchar, description: "The predictor. Null for the test of all together."}
      - {name: test, data_type: varchar, description: "overall (it has no effect), nonlinear (its spline is straight) or proportional_hazards (its effect is constant over time)."}
      - {name: statistic, data_type: double, description: "A chi-square: Wald's or, for proportional hazards, the score test."}
      - {name: df, data_type: integer, description: "Its degrees of freedom."}
      - {name: p_value, data_type: double, description: "A small one speaks against what is in brackets under `test`."}

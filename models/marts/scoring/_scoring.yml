anchors:
  - &model_version {name: model_version, data_type: integer, description: "{{ doc('model_version') }}"}
  - &study {name: study, data_type: varchar, description: "{{ doc('study') }}"}
  - &run_id {name: run_id, data_type: varchar, description: "{{ doc('run_id') }}"}
  - &analysis {name: analysis, data_type: varchar, description: "{{ doc('analysis') }}"}
  - &model {name: model, data_type: varchar, description: "{{ doc('model') }}"}
  - &horizon_days {name: horizon_days, data_type: integer, description: "{{ doc('horizon_days') }}"}
  - &patient_id {name: patient_id, data_type: varchar, description: "{{ doc('patient_id') }}"}
  - &level {name: level, data_type: varchar, description: "{{ doc('level') }}"}
  - &term {name: term, data_type: varchar, description: "{{ doc('term') }}"}
  - &variable {name: variable, data_type: varchar, description: "{{ doc('variable') }}"}

models:
  - name: tonight_worklists
    description: One row per patient on each study's list. `<study>.worklist` shows one study's, in order.
    config: {meta: {stored: service, in_pieces: true, stamps: [scored_at], grain: [patient_id]}}
    columns:
      - *study
      - *run_id
      - {name: rank, data_type: integer, description: "From 1, the highest risk first. Null for a patient who could not be scored; those come first."}
      - *patient_id
      - {name: show, data_type: "map(varchar, varchar)", description: "The columns of `score.show`, as text."}
      - {name: risk, data_type: double, description: "The predicted probability of the event, by `horizon_days` if there is one."}
      - {name: points, data_type: double, description: "The total of a `points` model or, in place of a risk, of an existing score that only ranks."}
      - {name: horizon_days, data_type: integer, description: "`serve.horizon`, or else the model's first horizon."}
      - {name: not_scored_because, data_type: varchar, description: "Why there is no risk. Such a patient is not at low risk."}
      - {name: main_reasons, data_type: varchar, description: "What moves this patient's risk most, against a typical patient."}
      - {name: model, data_type: varchar, description: "The model in service."}
      - {name: model_version, data_type: integer, description: "Its version."}
      - {name: verdict, data_type: varchar, description: "That version's verdict, with how it has done since."}
      - {name: scored_at, data_type: timestamp, description: "When the build that made this score began, in UTC."}
      - {name: is_stale, data_type: boolean, description: "Whether tonight's list is missing, so that this is an older one."}
      - {name: checked_at, data_type: timestamp, description: "When a build last found this list current, in UTC."}
      - {name: as_of, data_type: timestamp, description: "The local time that this list is for."}
      - {name: is_flagged, data_type: boolean, description: "Whether `serve.flag` picks this patient, or they could not be scored. Null without that key."}
      - {name: previous_risk, data_type: double, description: "With `stay`: the same model's risk at that stay's moment before."}
      - {name: is_alert, data_type: boolean, description: "With `stay`, `id` and `serve.flag`: whether it is flagged, and outside the quiet time of that stay's last alert."}

  - name: tonight_first_scores
    description: >-
      The first risk that each model gave a patient before their outcome was known. The prospective
      validation judges some of these. Empty for a study without an `id`.
    config: {meta: {stored: service, in_pieces: true, grain: [analysis, model, patient_id, horizon_days, model_version]}}
    columns:
      - *study
      - *run_id
      - *analysis
      - *model
      - *patient_id
      - *horizon_days
      - {name: risk, data_type: double, description: "The risk as it was then."}
      - {name: scored_at, data_type: timestamp, description: "When, in UTC."}
      - *model_version
      - {name: scored_by, data_type: varchar, description: "The run that gave it."}
      - {name: is_prospective, data_type: boolean, description: "Whether it was given as the patient's follow-up began. Only these are judged."}
      - {name: points, data_type: double, description: "The total of a `points` model or, in place of a risk, of an existing score that only ranks."}
      - {name: predicted_at, data_type: timestamp, description: "The patient's `at` or, without one, the local time that the build was for."}
      - {name: was_in_service, data_type: boolean, description: "Whether this model made that night's list."}
      - {name: is_flagged, data_type: boolean, description: "As it was in `scores`."}
      - {name: arm, data_type: varchar, description: "silent, control or listed. Null if the list was live, with no controls."}

  - name: tonight_list_entries
    description: >-
      One row per patient who was ever due on the list, controls too, as they entered it. It is kept once a
      study with an `id` has `flag`, `silent`, `control_share` or `treated`.
    config: {meta: {stored: service, in_pieces: true, grain: [patient_id]}}
    columns:
      - *study
      - *run_id
      - *patient_id
      - {name: as_of, data_type: timestamp, description: "The local time of that list."}
      - {name: predicted_at, data_type: timestamp, description: "The patient's `at` or, without one, `as_of`."}
      - {name: days_followed, data_type: double, description: "The follow-up that had passed by then, if the extract said."}
      - {name: horizon_days, data_type: integer, description: "That list's horizon."}
      - {name: arm, data_type: varchar, description: "listed, control or silent."}
      - {name: control_share, data_type: double, description: "As `serve` had it then, or 0."}
      - *analysis
      - {name: model, data_type: varchar, description: "The model that was in service."}
      - *model_version
      - {name: has_score, data_type: boolean, description: "Whether it could score the patient."}
      - {name: is_flagged, data_type: boolean, description: "Whether `serve.flag` picked them then, with the controls taking their places too."}
      - {name: is_ever_flagged, data_type: boolean, description: "Whether `scores` flagged them on any night that they were due."}
      - {name: stay, data_type: varchar, description: "The study's `stay`."}
      - {name: is_alert, data_type: boolean, description: "As in `worklists`."}

  - name: tonight_monitoring
    description: >-
      How the model in service did, month by month. One row per version, month, site or subgroup, and metric,
      of the patients whom it scored in advance.
    config: {meta: {stored: service, grain: [analysis, model, model_version, month, variable, level, metric]}}
    columns:
      - *study
      - *run_id
      - *analysis
      - *model
      - *model_version
      - {name: month, data_type: date, description: "The first day of the month of `first_scores.predicted_at`."}
      - {name: variable, data_type: varchar, description: "The site or subgroup. Null for all patients."}
      - *level
      - {name: metric, data_type: varchar, description: "The counts patients, flagged and not_scored; or observed_risk, expected_risk, observed_to_expected, auc, sensitivity or ppv."}
      - {name: horizon_days, data_type: integer, description: "The list's horizon. Null for a count, or a yes/no outcome."}
      - {name: estimate, data_type: double, description: "The count or metric. In a trial, a metric is of the controls."}
      - {name: ci_lower, data_type: double, description: "{{ doc('ci_lower') }}"}
      - {name: ci_upper, data_type: double, description: "{{ doc('ci_upper') }}"}
      - {name: n_patients, data_type: bigint, description: "Patients whose outcome the metric rests on."}
      - {name: n_events, data_type: bigint, description: "Those of them who had the event."}
      - {name: note, data_type: varchar, description: "Says if treatment confounds it."}

  - name: tonight_drift
    description: >-
      Each predictor and the outcome, against the last run whose data differed. One row per comparison,
      variable, statistic and level.
    config: {meta: {stored: data, history: drift_history, grain: [comparison, variable, statistic, level]}}
    columns:
      - *study
      - *run_id
      - {name: comparison, data_type: varchar, description: "all_patients, or new_patients (ids that the earlier run lacked; for the outcome, those newly known). Either is set against all of the earlier run's patients."}
      - *variable
      - {name: statistic, data_type: varchar, description: "mean, sd, share (of a level) or share_missing."}
      - *level
      - {name: n_patients, data_type: bigint, description: "Patients it is measured on."}
      - {name: value, data_type: double, description: "The statistic now."}
      - {name: sd, data_type: double, description: "The standard deviation of the values behind it."}
      - {name: previous_n_patients, data_type: bigint, description: "Patients in the earlier run. Null in a first run."}
      - {name: previous_value, data_type: double, description: "The statistic then."}
      - {name: standardised_difference, data_type: double, description: "Now less then, in standard deviations. For sd, the logarithm of their ratio."}
      - {name: p_value, data_type: double, description: "Of Student's t, Fisher's test or, for sd, a z test that allows for heavy tails."}
      - {name: is_shifted, data_type: boolean, description: "Whether it moved by 0.1 standard deviations (0.2 for sd) or more, in 10 patients or more, with p under 0.01 after Bonferroni's correction."}

  - name: tonight_term_changes
    description: One row per term that entered a model, left it or changed sign at its latest fit.
    config: {meta: {stored: fit, grain: [analysis, model, term]}}
    columns:
      - *study
      - *run_id
      - *analysis
      - *model
      - *term
      - {name: change, data_type: varchar, description: "entered, left or changed_sign."}
      - {name: previous_estimate, data_type: double, description: "Its estimate in the fit before."}
      - {name: estimate, data_type: double, description: "Its estimate now."}

anchors:
  - &study {name: study, data_type: varchar, description: "{{ doc('study') }}"}
  - &run_id {name: run_id, data_type: varchar, description: "{{ doc('run_id') }}"}
  - &patient_id {name: patient_id, data_type: varchar, description: "{{ doc('patient_id') }}"}
  - &level {name: level, data_type: varchar, description: "{{ doc('level') }}"}
  - &term {name: term, data_type: varchar, description: "{{ doc('term') }}"}
  - &source_row {name: source_row, data_type: bigint, description: "{{ doc('source_row') }}"}
  - &variable {name: variable, data_type: varchar, description: "{{ doc('variable') }}"}

models:
  - name: tonight_patients
    description: One row per extract row.
    config: {meta: {stored: data, in_pieces: true, grain: [source_row]}}
    columns:
      - *study
      - *run_id
      - *patient_id
      - *source_row
      - {name: outcome, data_type: integer, description: "1 for the event, 0 otherwise. Null if not eligible, missing or not known yet."}
      - {name: has_competing_event, data_type: boolean, description: "Whether follow-up ended in the competing event."}
      - {name: days, data_type: double, description: "Days of follow-up. A same-day event counts as half a day."}
      - {name: site, data_type: varchar, description: "The study's `site`."}
      - {name: exclusion_reason, data_type: varchar, description: "The first rule in `attrition` that left the row out. Null if none did."}
      - {name: is_eligible, data_type: boolean, description: "Whether it passes `where`."}
      - {name: is_training, data_type: boolean, description: "Whether a version was fitted on it. A patient whose outcome came since the latest fit waits for the next."}
      - {name: is_later, data_type: boolean, description: "Whether `train_where` held it back for the later validation."}
      - {name: is_scored, data_type: boolean, description: "Whether it is due a row in `scores`."}
      - {name: first_seen_at, data_type: timestamp, description: "When a build first found this id eligible or scored it, in UTC."}
      - {name: first_version, data_type: integer, description: "The first version that was, or may have been, fitted on it."}
      - {name: is_treated, data_type: boolean, description: "Whether `outcome.treated` holds. Null without it."}
      - {name: trial_weight, data_type: double, description: "In a trial of the list: how many patients a control stands for in fits and checks, and 0 for a listed one."}
      - {name: is_confounded, data_type: boolean, description: "True if it was scored while the team acted on the list with no controls, so that it is not fitted and can fail no model."}

  - name: tonight_baseline_characteristics
    description: >-
      Table 1. One row per predictor, level and outcome group, over the patients fitted or held back as
      later patients.
    config: {meta: {stored: evaluation, grain: [variable, level, outcome_group]}}
    columns:
      - *study
      - *run_id
      - *variable
      - {name: label, data_type: varchar, description: "The predictor's `label`."}
      - {name: unit, data_type: varchar, description: "The predictor's `unit`."}
      - *level
      - {name: outcome_group, data_type: varchar, description: "event or no_event. Censored patients and competing events are no_event."}
      - {name: position, data_type: integer, description: "The order of the table's lines."}
      - {name: n_patients, data_type: bigint, description: "Patients of the group in this level or, for a number, with a value."}
      - {name: n_missing, data_type: bigint, description: "Patients of the group without a value."}
      - {name: share, data_type: double, description: "The level's share of the group's patients who have a value."}
      - {name: mean, data_type: double, description: "The mean of a number."}
      - {name: sd, data_type: double, description: "Its sample standard deviation."}
      - {name: lower_quartile, data_type: double, description: "Its 25th percentile."}
      - {name: median, data_type: double, description: "Its median."}
      - {name: upper_quartile, data_type: double, description: "Its 75th percentile."}
      - {name: mean_z_score, data_type: double, description: "The group's mean, or share, in standard deviations from that of all patients."}
      - {name: standardised_difference, data_type: double, description: "Event less no_event, in units of the groups' average standard deviation."}
      - {name: test, data_type: varchar, description: "welch_t, chi_square, fisher_exact, or fisher_monte_carlo for a table too large to list."}
      - {name: p_value, data_type: double, description: "Of that test, for the variable as a whole. Null where people have several rows, or for a survey, since it would be too small."}
      - {name: total_weight, data_type: double, description: "For a survey, whose figures are weighted: that of the group's patients who have a value."}
      - {name: n_off_median, data_type: bigint, description: "For a number in a survey: the patients who are off its unweighted median. If they are few, reports hide it."}

  - name: tonight_terms
    description: One row per candidate term, with the frequency filter's decision.
    config: {meta: {stored: evaluation, grain: [term]}}
    columns:
      - *study
      - *run_id
      - *variable
      - *level
      - {name: reference_level, data_type: varchar, description: "The level that a dummy is compared with."}
      - *term
      - {name: position, data_type: integer, description: "The order of the terms."}
      - {name: n_patients, data_type: bigint, description: "Training patients in the level, with a value of the number, or with the feature."}
      - {name: is_kept, data_type: boolean, description: "Whether models may use it."}
      - {name: reason, data_type: varchar, description: "Why not: constant, no patients, two units, or too few patients (who are pooled as `other`, if that is a term)."}
      - {name: knots, data_type: "double[]", description: "For a bend of a spline, that spline's knots."}
      - {name: centre, data_type: double, description: "For a measure of a set, the median that is taken from its value."}
      - {name: n_impossible, data_type: bigint, description: "For a measure of a set, any patients who count as not measured because one of their results cannot be true."}
      - {name: label, data_type: varchar, description: "The code's name in its set's `dictionary`."}
      - {name: unit, data_type: varchar, description: "And its unit there."}
  - name: tonight_correlations
    description: One row per pair of kept terms, or term and `outcome`. Each pair appears once.
    config: {meta: {stored: evaluation, grain: [term_a, term_b]}}
    columns:
      - *study
      - *run_id
      - {name: term_a, data_type: varchar, description: "The earlier term."}
      - {name: term_b, data_type: varchar, description: "The later term, or outcome."}
      - {name: correlation, data_type: double, description: "Pearson's r, among training patients who have both values."}
      - {name: n_patients, data_type: bigint, description: "Those patients."}

  - name: tonight_missing_values
    description: One row per predictor, outcome and time, over eligible patients whose outcome is due.
    config: {meta: {stored: evaluation, grain: [variable, role]}}
    columns:
      - *study
      - *run_id
      - *variable
      - {name: role, data_type: varchar, description: "predictor, outcome or time."}
      - {name: n_patients, data_type: bigint, description: "Those patients."}
      - {name: n_missing, data_type: bigint, description: "Those without a usable value."}
      - {name: n_blank, data_type: bigint, description: "Those with an empty value, or a token such as NA, whether or not it was filled."}
      - {name: n_missing_code, data_type: bigint, description: "Those with a code listed under `missing`."}
      - {name: n_out_of_range, data_type: bigint, description: "Those with a value outside `range`."}
      - {name: share_missing, data_type: double, description: "n_missing over n_patients."}
      - {name: n_filled, data_type: bigint, description: "Blanks that the block gives a meaning, as with `if_missing`. They do not count as missing."}
      - {name: filled_with, data_type: varchar, description: "The level or number that they were given."}

  - name: tonight_missing_patterns
    description: One row per set of variables that are missing together.
    config: {meta: {stored: evaluation, grain: [pattern, n_variables]}}
    columns:
      - *study
      - *run_id
      - {name: pattern, data_type: varchar, description: "The missing variables. Null for complete patients."}
      - {name: n_variables, data_type: integer, description: "How many they are."}
      - {name: n_patients, data_type: bigint, description: "Eligible patients who lack exactly these."}
      - {name: share, data_type: double, description: "Their share of the eligible patients whose outcome is due."}

  - name: tonight_dropped_patients
    description: >-
      How patients dropped for missing values differ from those kept, in the values they do have. One row
      per variable and level.
    config: {meta: {stored: evaluation, grain: [variable, statistic, level]}}
    columns:
      - *study
      - *run_id
      - *variable
      - {name: statistic, data_type: varchar, description: "mean or share."}
      - *level
      - {name: n_kept, data_type: bigint, description: "Kept patients with a value."}
      - {name: kept_value, data_type: double, description: "Their mean, or share in the level."}
      - {name: n_dropped, data_type: bigint, description: "Dropped patients with a value."}
      - {name: dropped_value, data_type: double, description: "Their mean, or share in the level."}
      - {name: standardised_difference, data_type: double, description: "Dropped less kept, in standard deviations. Beyond 0.1 either way, dropping changes who is studied."}

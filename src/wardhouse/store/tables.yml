anchors:
  - &study {name: study, data_type: varchar, description: "{{ doc('study') }}"}
  - &run_id {name: run_id, data_type: varchar, description: "{{ doc('run_id') }}"}
  - &patient_id {name: patient_id, data_type: varchar, description: "{{ doc('patient_id') }}"}
  - &level {name: level, data_type: varchar, description: "{{ doc('level') }}"}
  - &source_row {name: source_row, data_type: bigint, description: "{{ doc('source_row') }}"}
  - &variable {name: variable, data_type: varchar, description: "{{ doc('variable') }}"}

models:
  - name: patient_values
    description: One row per eligible or scored row and variable, as cleaned.
    config: {meta: {stored: data, in_pieces: true, grain: [source_row, variable]}}
    columns:
      - *study
      - *run_id
      - *patient_id
      - *source_row
      - *variable
      - {name: number, data_type: double, description: "The value of a numeric variable."}
      - *level
      - {name: missing_reason, data_type: varchar, description: "blank, missing_code, out_of_range, unreadable or undeclared."}
      - {name: is_imputed, data_type: boolean, description: "Whether the models used an estimate in its place; see `imputed_values`."}

  - name: worklist_history
    description: One row per patient on each list that was ever published.
    config: {meta: {stored: derived}}
    columns:
      - *study
      - {name: run_id, data_type: varchar, description: "The run that published it, or found it still current."}
      - {name: as_of, data_type: timestamp, description: "The local time that the list was for."}
      - {name: is_withdrawn, data_type: boolean, description: "Whether that run was withdrawn afterwards."}
      - *patient_id
      - &rank {name: rank, data_type: integer, description: "As in `worklists`."}
      - &risk {name: risk, data_type: double, description: "As in `worklists`."}
      - &points {name: points, data_type: double, description: "As in `worklists`."}
      - &horizon_days {name: horizon_days, data_type: integer, description: "As in `worklists`."}
      - &is_flagged {name: is_flagged, data_type: boolean, description: "As in `worklists`."}
      - &model {name: model, data_type: varchar, description: "The model that was in service."}
      - &model_version {name: model_version, data_type: integer, description: "Its version."}

  - name: list_rows
    description: Each list's rows of `worklist_history`. Query that view.
    config: {meta: {stored: service, is_private: true, history: _lists}}
    columns: [*study, *run_id, *patient_id, *rank, *risk, *points, *horizon_days, *is_flagged, *model, *model_version]

  - name: runs
    description: One row per study and attempt, since the study began.
    config: {meta: {stored: derived}}
    columns:
      - *study
      - *run_id
      - {name: status, data_type: varchar, description: "fitted, scored (the models stood), unchanged, or failed (no result was stored)."}
      - {name: reason, data_type: varchar, description: "Why it, or one of its steps, failed."}
      - {name: started_at, data_type: timestamp, description: "When the study was read, in UTC."}
      - {name: finished_at, data_type: timestamp, description: "When the run was stored, in UTC."}
      - {name: duration_seconds, data_type: double, description: "From start to finish, the work on other studies included."}
      - {name: fit_seconds, data_type: double, description: "The time spent fitting and validating this study's models."}
      - {name: data_run_id, data_type: varchar, description: "The run that stored this one's patients."}
      - {name: fit_run_id, data_type: varchar, description: "The run that fitted this one's models."}
      - {name: service_run_id, data_type: varchar, description: "The run that made this one's list."}
      - {name: n_rows, data_type: bigint, description: "Rows in the extract."}
      - {name: n_eligible, data_type: bigint, description: "Rows that pass `where`."}
      - {name: n_patients, data_type: bigint, description: "Patients that the latest fit learned from, or held back as later patients."}
      - {name: n_events, data_type: bigint, description: "Those of them who had the event."}
      - {name: n_scored, data_type: bigint, description: "Patients given a risk in `scores`."}
      - {name: description, data_type: varchar, description: "The description of the study's node."}
      - {name: settings, data_type: varchar, description: "The study block as JSON, with every default filled in."}
      - {name: data_fingerprint, data_type: varchar, description: "Changes when any declared value of any row does."}
      - {name: training_fingerprint, data_type: varchar, description: "Changes when a row with a known outcome does."}
      - {name: settings_fingerprint, data_type: varchar, description: "Changes when the study block does."}
      - {name: checks_fingerprint, data_type: varchar, description: "Changes when a suite of expectations does."}
      - {name: code_fingerprint, data_type: varchar, description: "Changes when Wardhouse or a library that it computes with does."}
      - {name: versions, data_type: varchar, description: "Those libraries' versions, as JSON."}
      - {name: is_pruned, data_type: boolean, description: "Whether `wardhouse prune` has deleted the run's patient-level files."}
      - {name: target, data_type: varchar, description: "The dbt target that built it."}
      - {name: version, data_type: integer, description: "The version of its latest fit."}
      - {name: alarm, data_type: varchar, description: "Why the build failed, though this run was published: its model in service has failed."}
      - {name: is_change_accepted, data_type: boolean, description: "Whether `accept_change` let it past the checks against earlier nights."}
      - {name: is_withdrawn, data_type: boolean, description: "Whether `wardhouse withdraw` took its results back."}
      - {name: as_of, data_type: timestamp, description: "The local time that the build was for."}
      - {name: time_zone, data_type: varchar, description: "The zone of that time. Null means UTC."}
      - {name: failed_step, data_type: varchar, description: "training or scoring, if either failed."}
      - {name: has_list, data_type: boolean, description: "Whether it made that night's list, or saw that the last one still held."}
      - {name: served_version, data_type: integer, description: "The version that its list is from."}
      - {name: n_people, data_type: bigint, description: "With `patient`, the different people among `n_patients`."}
      - {name: patients_a_day, data_type: double, description: "With `at`, the eligible rows a day in the later half of that fit's extract, if it spans a month or so."}

  - name: studies
    description: One row per study, with the state of its results.
    config: {meta: {stored: derived}}
    columns:
      - *study
      - {name: run_id, data_type: varchar, description: "The latest good run, which the other marts hold. Null if there is none."}
      - {name: status, data_type: varchar, description: "published, or failed if either step of the latest attempt did."}
      - {name: is_stale, data_type: boolean, description: "Whether tonight's list is missing, so that the marts hold an older one."}
      - {name: reason, data_type: varchar, description: "Why the latest attempt failed."}
      - {name: n_patients, data_type: bigint, description: "Patients that the latest fit learned from, or held back as later patients."}
      - {name: n_events, data_type: bigint, description: "Those of them who had the event."}
      - {name: n_scored, data_type: bigint, description: "Patients given a risk in `scores`."}
      - {name: published_at, data_type: timestamp, description: "When a build last found the list current, in UTC."}
      - {name: fitted_at, data_type: timestamp, description: "When the published models were fitted, in UTC."}
      - {name: data_changed_at, data_type: timestamp, description: "When a build last saw different data, in UTC."}
      - {name: last_attempt_at, data_type: timestamp, description: "When a build last tried this study, in UTC."}
      - {name: description, data_type: varchar, description: "The description of the study's node."}
      - {name: settings, data_type: varchar, description: "The study block as JSON, with every default filled in."}
      - {name: failed_step, data_type: varchar, description: "training or scoring, if the latest attempt failed. After a fault of training alone, the version in service still makes the list."}
      - {name: as_of, data_type: timestamp, description: "The local time that the list is for."}

  # Each study has its own columns in these.
  - name: cohort
    description: The clean values, a row per eligible or scored row. `patient_values` holds only the gaps.
    config: {meta: {stored: data, is_private: true, in_pieces: true, grain: [source_row]}}
  - name: to_score
    description: All that a version needs to score each patient of the list again.
    config: {meta: {stored: service, is_private: true, in_pieces: true}}
  - name: design_sets
    description: Each fitted patient's terms from any sets of codes or measures.
    config: {meta: {stored: evaluation, is_private: true}}

  - name: design_terms
    description: The SQL of each term, in order.
    config: {meta: {stored: evaluation, is_private: true}}
    columns:
      - {name: column_name, data_type: varchar, description: "Its column in the design."}
      - {name: sql, data_type: varchar, description: "Over the cohort's columns."}

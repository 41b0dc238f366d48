models:
  - name: int_studies
    description: >-
      One row per listed study: its validated settings or its problem, and whether to fit, only
      score, or keep it. Stages the rows that `int_rows` shows.
  - {name: int_previous_patients, description: One row per patient of each study's last good run.}
  - {name: int_previous_scores, description: One row per first score kept by each study's last good run.}
  - {name: int_previous_drift, description: One row per statistic of each study's last good run.}
  - {name: int_previous_terms, description: One row per coefficient of each study's last fit.}
  - {name: int_gate, description: One row per check by the Great Expectations suites.}
  - {name: fit_logit, description: "The logit analysis's tables, packed as lists of rows."}
  - {name: fit_model_search, description: "The model search's tables, packed as lists of rows."}
  - {name: fit_time_to_event, description: "The rate models' tables, packed as lists of rows."}
  - {name: fit_classifiers, description: "The classifier comparison's tables, packed as lists of rows."}
  - {name: int_scores, description: "The scores from each study's stored models, packed as lists of rows."}
  - name: published
    description: Adds each run to the history and replaces marts.duckdb. One row per study, with any problem.
  - {name: reports, description: Draws the report of each study that changed. One row per study.}

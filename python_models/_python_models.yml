models:
  - name: int_plans
    description: >-
      One row per listed study, with its validated settings and its last good run. If its extract may
      have changed, its `recipe` says how to read and clean it.
  - {name: int_gate, description: One row per check by the Great Expectations suites.}
  - name: fit
    description: >-
      One row per study whose models were fitted or judged again. It writes `fitted_models`,
      `coefficients`, `predictions` and each learner's own marts beside it, in `wardhouse_work`.
  - {name: predict, description: "One row per study that was scored. It writes `scores` beside it, in `wardhouse_work`."}
  - name: published
    description: >-
      Audits each study's tables, adds its run to the history, refreshes marts.duckdb and draws the
      reports. One row per study, with any problem.

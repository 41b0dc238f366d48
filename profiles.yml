wardhouse:
  target: local
  outputs:
    local:
      type: duckdb
      # dbt's private database. Analysts read marts.duckdb, beside it.
      path: "{{ env_var('WARDHOUSE_DIR', '') or 'warehouse' }}/build.duckdb"
      # DuckDB and the fits each use every core, so one node runs at a time.
      threads: 1
      plugins:
        - module: wardhouse

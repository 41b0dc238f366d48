models:
  - name: hospital_truth
    description: One row per simulated stay, with its true rate of return.
    config: &example
      materialized: table
      enabled: "{{ (project_name == 'wardhouse') | as_bool }}"
  - {name: hospital_stays, description: One row per simulated stay., config: *example}
  - {name: hospital_diagnoses, description: One row per simulated diagnosis., config: *example}
  - {name: hospital_drugs, description: One row per simulated prescription., config: *example}
  - {name: hospital_labs, description: One row per simulated laboratory result., config: *example}
  - {name: hospital_discharges, description: "One row per stay, with the time to the next.", config: *example}
  - name: hospital
    description: >-
      Return to hospital after discharge, from diagnoses, drugs and laboratory results. The hospital and
      its patients are simulated.
    config:
      <<: *example
      meta:
        study:
          id: stay_id
          patient: mrn
          at: discharged
          where: return_outcome is not null -- discharged alive by the end of 2025
          outcome:
            column: return_outcome
            event: [returned]
            competing: [died]
            time: return_days
            label: return to hospital
          predictors:
            age: {type: numeric, unit: years, per: 10}
            episode_days: {type: numeric, label: length of stay, unit: days}
            is_emergency: {type: categorical, label: emergency admission}
            diagnoses: {type: codes, dictionary: hospital_names}
            drugs: codes
            labs: {type: measures, dictionary: hospital_names}
          subgroups: [ward]
          analyses:
            prediction: {horizons: [30, 90, 365]}
            time_to_event: {horizons: [30, 90, 365]}
            existing:
              lace: {score: lace, horizon: 30}
          score:
            where: is_latest_stay and discharge_date >= '2025-12-25'
            show: [mrn, ward, discharged]

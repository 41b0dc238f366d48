seeds:
  - name: heart_failure_survival
    description: >-
      Death after discharge (not readmission) in heart failure. Data: the SUPPORT study (Knaus et
      al., Ann Intern Med 1995), from hbiostat.org/data, courtesy of the Vanderbilt University
      Department of Biostatistics.
    config:
      enabled: "{{ (project_name == 'wardhouse') | as_bool }}"
      meta:
        study:
          id: sno
          where: hospdead = 0 -- discharged alive
          outcome: {column: death, event: ["1"], time: '"d.time" - slos', label: death after discharge}
          missing: impute
          predictors:
            age: {type: numeric, unit: years, per: 10}
            sex: categorical
            race: categorical
            comorbidities: {type: numeric, column: num.co}
            diabetes: {type: categorical, levels: {"0": "no", "1": "yes"}}
            dementia: {type: categorical, levels: {"0": "no", "1": "yes"}}
            cancer: {type: categorical, column: ca}
            coma_score: {type: numeric, column: scoma, per: 10}
            dependence: {type: numeric, column: adlsc, label: daily activities needing help}
            length_of_stay: {type: numeric, column: slos, unit: days}
            blood_pressure: {type: numeric, column: meanbp, missing: [0], label: mean arterial pressure, unit: mmHg, per: 10}
            heart_rate: {type: numeric, column: hrt, missing: [0], unit: beats/min, per: 10}
            breathing_rate: {type: numeric, column: resp, missing: [0], unit: breaths/min}
            temperature: {type: numeric, column: temp, unit: °C}
            white_cells: {type: numeric, column: wblc, unit: 1000/µL}
            creatinine: {type: numeric, column: crea, unit: mg/dL}
            sodium: {type: numeric, column: sod, unit: mmol/L}
            # These were measured in about half of the patients.
            albumin: {type: numeric, column: alb, unit: g/dL, max_missing: 0.6}
            bilirubin: {type: numeric, column: bili, unit: mg/dL, max_missing: 0.6}
            glucose: {type: numeric, unit: mg/dL, per: 10, max_missing: 0.6}
            urea_nitrogen: {type: numeric, column: bun, unit: mg/dL, per: 10, max_missing: 0.6}
            ph: {type: numeric, label: arterial pH, per: 0.1, max_missing: 0.6}
            oxygenation: {type: numeric, column: pafi, label: PaO2/FiO2, per: 100, max_missing: 0.6}
          subgroups: [sex]
          analyses:
            prediction: {}
            time_to_event: {}

seeds:
  - name: hospital_names
    description: The dictionary of the simulated hospital's diagnoses and tests.
    config:
      enabled: "{{ (project_name == 'wardhouse') | as_bool }}"
      meta: {extract: true}

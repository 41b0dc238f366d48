-- One row per stay, with when the patient next came back.
{{ wardhouse.readmissions(
    ref('hospital_stays'), patient='mrn', admitted='admitted', discharged='discharged',
    died='died_on', end_of_follow_up='2025-12-31'
) }}

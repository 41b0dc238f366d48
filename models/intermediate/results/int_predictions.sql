-- One row per model, validation, patient and horizon. `weight` undoes censoring.
select
    study,
    analysis,
    model,
    validation,
    is_headline,
    source_row,
    fold,
    horizon_days,
    observed,
    weight,
    risk
from ({{ wardhouse.unpack(ref('int_fits'), 'predictions') }})

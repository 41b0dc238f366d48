-- One row per variable of each study being refreshed, with its cleaning rules from the study block.
select
    study,
    unnest(from_json(recipe -> 'variables', '[{
        "position": "integer", "variable": "varchar", "column_name": "varchar", "role": "varchar",
        "type": "varchar", "label": "varchar", "unit": "varchar", "max_missing": "double",
        "is_measure": "boolean",
        "reads_numbers": "boolean", "missing_numbers": ["double"], "bands": ["varchar"],
        "codes": [{"code": "varchar", "level": "varchar", "listed_as": "varchar"}],
        "has_closed_levels": "boolean", "reference_codes": ["varchar"],
        "blank_number": "double", "blank_level": "varchar", "blank_codes": ["varchar"]
    }]'), max_depth := 2)
from {{ ref('int_studies') }}
where recipe is not null

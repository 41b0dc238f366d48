-- One row per predictor in each product of predictors, or spline, that an analysis asks for.
with products as (
    select
        study,
        unnest(from_json(recipe -> 'products', '[{
            "is_candidate": "boolean",
            "parts": [{"variable": "varchar", "is_centred": "boolean", "has_reference": "boolean", "n_knots": "integer"}]
        }]'), max_depth := 2),
        unnest(range(json_array_length(recipe, 'products')::integer)) as product
    from {{ ref('int_studies') }}
    where recipe is not null
)

select
    study,
    product,
    is_candidate,
    len(parts) as n_parts,
    generate_subscripts(parts, 1) as place,
    unnest(parts, max_depth := 2)
from products

-- Ends the build with each failed study's message, once the other studies are safely published.
select
    if(count(problem) > 0, error(chr(10) || string_agg(problem, chr(10) order by study)), count(*))
        as n_studies
from {{ ref('published') }}

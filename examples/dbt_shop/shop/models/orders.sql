select id, country, cents
from {{ source('raw', 'orders') }}
where status = 'paid' and cents >= {{ var('least_cents', 0) }}

select country, sum(cents) as cents
from {{ ref('orders') }}
group by country

-- The ends of a link from `{{ source }}` to `{{ target }}`, as a walk in the direction `upstream` meets them.
CASE WHEN upstream THEN {{ target }} ELSE {{ source }} END AS near,
CASE WHEN upstream THEN {{ source }} ELSE {{ target }} END AS far

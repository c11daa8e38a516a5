-- Two histories become one: the newest version of each record.
INSERT INTO {{ schema }}.{{ table }} BY NAME SELECT * FROM {{ schema }}_aside.{{ table }};
DELETE FROM {{ schema }}.{{ table }}
WHERE rowid IN (
    SELECT rowid FROM {{ schema }}.{{ table }}
    QUALIFY row_number() OVER (PARTITION BY {{ key }} ORDER BY {{ newest }} DESC, rowid DESC) > 1
)

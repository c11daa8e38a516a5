DELETE FROM {{ schema }}.{{ table }}
WHERE rowid IN (SELECT rowid FROM {{ schema }}.{{ table }} ORDER BY {{ age }} DESC, rowid DESC OFFSET {{ keep }})

WHEN upstream IS NULL THEN error('direction must be UPSTREAM or DOWNSTREAM')

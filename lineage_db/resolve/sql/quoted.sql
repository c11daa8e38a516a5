-- A name, quoted only where needed: for a leading digit, ASCII punctuation or a space.
CASE WHEN regexp_matches({{ x }}, '^[0-9]|[\x00-/:-@\[-^`{-\x{a0}\x{2000}-\x{202f}\x{3000}\x{feff}]')
     THEN '"' || replace({{ x }}, '"', '""') || '"' ELSE {{ x }} END

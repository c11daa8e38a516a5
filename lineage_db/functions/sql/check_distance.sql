WHEN NOT coalesce(max_steps >= 1 AND max_steps = floor(max_steps), false)
    THEN error('distance must be a whole number from 1 up, or NULL for no limit')

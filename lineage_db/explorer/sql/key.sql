-- The page tells the columns of one object apart by the ends of their ids, which keeps its data small.
right({{ x }}::VARCHAR, 12)

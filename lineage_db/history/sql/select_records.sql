SELECT to_json(found) FROM (SELECT {columns} FROM {schema}.{table} WHERE {condition}) AS found

-- Part of `home`: the alias of the database that a macro reads its history from.
any_value(value) FILTER (is_database AND {{ include resolve/fold x=value }} = {{ include resolve/fold x=coalesce({{ history }},current_database()) }})

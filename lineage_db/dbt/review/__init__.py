"""`check --dbt`: what a compiled project would do to a database.

`production` reads what the database holds. `dry_build` binds the project on the empty copy, by dbt's
`table_rules`, which gives the `outcomes`. `changes` compares those with production, `flow` follows a change
downstream, and `findings` puts it all together.
"""

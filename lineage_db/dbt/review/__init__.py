"""`check --dbt`: what a compiled project would do to a database.

`production` reads what the database holds, `dry_build` binds the project on the empty copy, `changes`
compares the two, `flow` follows changes downstream, and `findings` puts those together.
"""

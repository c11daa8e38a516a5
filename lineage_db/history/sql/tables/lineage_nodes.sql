-- A table, view or stage, through all its builds and names. record_key is the object's id.
-- What names are looked up by: the container, then the folded schema path and name.
address VARCHAR,
container VARCHAR,
-- How it is found today. HOME: in the history's own database. FILE: in the attached file at
-- `location`. MEMORY: under its alias. CATALOG (not DuckDB's) and NAME: taken on trust.
binding VARCHAR,
namespace VARCHAR,
catalog_name VARCHAR,
catalog_type VARCHAR,
location VARCHAR,
schema_path VARCHAR[],
object_name VARCHAR,
domain VARCHAR,
-- Kept only while it lives, to bridge what flows through it.
transient BOOLEAN,
build INTEGER,
built_us BIGINT,
written_us BIGINT,
dropped_us BIGINT,
names STRUCT(began_us BIGINT, ended_us BIGINT, resumed BOOLEAN, name VARCHAR)[],
-- Addresses that it has left. Whoever takes one is its next build, once it is dropped.
vacated STRUCT(address VARCHAR, since_us BIGINT)[],
columns STRUCT(
    column_id UUID, name VARCHAR, type VARCHAR, position INTEGER, retired BOOLEAN,
    names STRUCT(began_us BIGINT, ended_us BIGINT, resumed BOOLEAN, name VARCHAR)[],
    earlier_types STRUCT(type VARCHAR, until_us BIGINT)[]
)[],
-- For a view: the bare names that its text looks up, and a hash of the query as the user wrote it.
depends_on VARCHAR[],
statement_hash VARCHAR,
-- The fingerprint, by which other tools' changes show. The hash is of the definition in DuckDB's catalog,
-- or 'broken' for a view that does not bind. stored_rows includes deleted rows that are not reclaimed yet.
definition_hash VARCHAR,
stored_rows BIGINT,
row_count BIGINT,
-- Whether a statement that we saw made the current build. NULL until a node of format 1 is looked at.
seen_built BOOLEAN,
-- The hashes of the logic that has written it lately, oldest first, each with the last build that it wrote.
-- See lineage_logic_versions.
logic STRUCT(slot VARCHAR, hash VARCHAR, state VARCHAR, build INTEGER)[],
-- What people said of the object, of a column, or of a field at `path` within one. `kind` is TAG,
-- DESCRIPTION, SOURCE (it is raw data) or ALIAS (another name for it). `scope` is who keeps it up to
-- date, such as a dbt project; NULL for the user.
annotations STRUCT(kind VARCHAR, value VARCHAR, column_id UUID, path VARCHAR[], scope VARCHAR)[]

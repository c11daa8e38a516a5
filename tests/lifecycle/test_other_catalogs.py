"""Real SQLite, DuckLake and PostgreSQL catalogs. Their extensions are packaged for DuckDB 1.5.5 only."""

import importlib.util
import os
import shutil
from pathlib import Path

import duckdb
import pytest
from postgres_server import PostgresServer, programs_folder
from support import IS_DUCKDB_2, gaps, missing, up

import lineage_db

pytestmark = pytest.mark.skipif(IS_DUCKDB_2, reason="no extension packages exist for DuckDB 2.0")

LOADED_AS = {"sqlite": "sqlite_scanner", "postgres": "postgres_scanner", "ducklake": "ducklake"}


def load(con, name):
    spec = importlib.util.find_spec(f"duckdb_extension_{name}")
    found = spec and list(
        Path(spec.submodule_search_locations[0]).glob(f"extensions/v{duckdb.__version__}/*")
    )
    if not found:
        missing(f"duckdb-extension-{name} is not installed for DuckDB {duckdb.__version__}")
    path = f"{LOADED_AS[name]}.duckdb_extension"
    if not os.path.exists(path):
        shutil.copy(found[0], path)
    con.execute(f"LOAD './{path}'")


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    if programs_folder() is None:
        missing("PostgreSQL is not installed")
    with PostgresServer(tmp_path_factory.mktemp("postgres")) as running:
        yield running


@pytest.fixture(params=["sqlite", "ducklake", "postgres"])
def attach(request, folder):
    kind = request.param
    if kind == "postgres":
        server = request.getfixturevalue("server")
        address = server.url(server.create_database())
    else:
        address = f"{kind}:other.{kind}"

    def attach(con, alias):
        load(con, kind)
        con.execute(f"ATTACH '{address}' AS {alias}" + " (TYPE postgres)" * (kind == "postgres"))

    attach.kind = kind
    return attach


def upstream(con, name):
    sql = "SELECT source_object_name || '.' || source_column_name FROM get_lineage(?, 'COLUMN', 'UPSTREAM')"
    return [source for (source,) in con.execute(sql, [name]).fetchall()]


def test_lineage_runs_through_another_catalog_under_any_alias(con, attach, warnings):
    schema = "public" if attach.kind == "postgres" else "main"
    attach(con, "far")
    con.execute("CREATE TABLE far.t AS SELECT a AS x FROM src; INSERT INTO far.t SELECT b FROM src")
    con.execute("CREATE TABLE back AS SELECT x FROM far.t; DETACH far")
    assert upstream(con, "back.x") == [f"far.{schema}.t.x", "shop.main.src.a", "shop.main.src.b"]
    assert upstream(con, "far.t.x") == ["shop.main.src.a", "shop.main.src.b"]
    con.close()
    with lineage_db.connect("shop.duckdb") as con:
        attach(con, "near")
        con.execute("ALTER TABLE near.t RENAME TO u")
        assert upstream(con, "back.x")[0] == f"near.{schema}.u.x"
        con.execute("DROP TABLE near.u")
        assert up(con, "back") == [] and gaps(con) == []
    assert warnings() == []


def test_another_catalog_may_be_the_one_in_use(con, attach, warnings):
    attach(con, "far")
    con.execute("USE far; CREATE TABLE t AS SELECT abs(a) AS x FROM shop.src; CREATE TABLE u AS FROM t")
    con.execute("BEGIN; INSERT INTO t SELECT b FROM shop.src; ROLLBACK")
    con.execute("BEGIN; INSERT INTO t SELECT c FROM shop.src; COMMIT")
    schema = "public" if attach.kind == "postgres" else "main"
    assert upstream(con, "u.x") == [f"far.{schema}.t.x", "shop.main.src.a", "shop.main.src.c"]
    assert con.lineage.impact("shop.src.a").fetchall() and gaps(con) == [] and warnings() == []


def test_a_postgres_password_is_not_stored(con, server):
    load(con, "postgres")
    database = server.create_database()
    settings = f"host=127.0.0.1 port={server.port} user=lineage password={server.password} dbname={database}"
    con.execute(f"ATTACH '{settings}' AS far (TYPE postgres); CREATE TABLE far.t AS FROM src")
    con.execute(f"CREATE TABLE t AS FROM postgres_scan('{settings}', 'public', 't')")
    journal = Path("shop.duckdb.lineage").read_text()
    sql = "SELECT DISTINCT target_namespace FROM trace_lineage('far.t', 'UPSTREAM')"
    assert con.execute(sql).fetchall() == [(f"postgres://127.0.0.1:{server.port}",)]
    assert server.password not in journal + str(con.execute("FROM system_history.log_history").fetchall())


def test_time_travel_and_change_feeds_are_transparent(con):
    load(con, "ducklake")
    con.execute("ATTACH 'ducklake:lake.ducklake' AS lake; CREATE TABLE lake.t AS SELECT a FROM src")
    con.execute("CREATE TABLE past AS FROM lake.t AT (VERSION => 1)")
    con.execute("CREATE TABLE feed AS FROM lake.table_changes('t', 1, 1)")
    assert upstream(con, "past.a") == upstream(con, "feed.a") == ["lake.main.t.a", "shop.main.src.a"]
    assert upstream(con, "feed.change_type") == [] and gaps(con) == []

"""Real SQLite, DuckLake, PostgreSQL and MySQL catalogs. Only DuckDB 1.5.5 has packaged extensions."""

import importlib.util
import os
import shutil
from pathlib import Path

import duckdb
import mysql_server
import pytest
from click.testing import CliRunner
from postgres_server import PostgresServer, programs_folder
from service.made_events import dataset, done
from support import IS_DUCKDB_2, gaps, missing, up

import lineage_db
from lineage_db.cli import main
from lineage_db.graph.links import read_graph
from lineage_db.scanner import load_into, scan
from lineage_db.service.ingest.intake import Intake

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(IS_DUCKDB_2, reason="no extension packages exist for DuckDB 2.0"),
]

LOADED_AS = {
    "sqlite": "sqlite_scanner",
    "postgres": "postgres_scanner",
    "mysql": "mysql_scanner",
    "ducklake": "ducklake",
}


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


def test_a_table_that_another_tool_made_there_has_an_unknown_origin(con, attach):
    with duckdb.connect() as plain:
        attach(plain, "far")
        plain.execute("CREATE TABLE far.raw(x INT); CREATE TABLE far.log(x INT)")
    attach(con, "far")
    con.execute("INSERT INTO far.log FROM far.raw")
    assert gaps(con) == [("UNKNOWN_ORIGIN", "log"), ("UNKNOWN_ORIGIN", "raw")]
    statuses = "SELECT status FROM lineage_coverage() WHERE object_name LIKE 'far%' ORDER BY object_name"
    assert con.execute(statuses).fetchall() == [("PARTIAL",), ("UNKNOWN",)]
    con.lineage.mark_source("far.raw")
    con.execute("DROP TABLE far.log; CREATE TABLE far.log AS FROM far.raw")
    assert (gaps(con), con.execute(statuses).fetchall()) == ([], [("TRACED",), ("SOURCE",)])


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


@pytest.fixture(scope="module")
def mysql(tmp_path_factory):
    if mysql_server.program("mariadbd") is None:
        missing("MariaDB is not installed")
    script = "CREATE DATABASE shop;\nCREATE TABLE shop.orders(id INT);"
    with mysql_server.MysqlServer(tmp_path_factory.mktemp("mysql"), script) as running:
        yield running


def readers_of_one_node(con, namespace, name, scanned):
    """Has an event and a scan read the table too, and gives who reads each node that has readers."""
    intake = Intake.open(con)
    intake.accept([intake.parse(done(1, [dataset(name, namespace=namespace)], ["ingested"]))])
    Path("job.sql").write_text(f"INSERT INTO scanned (id) SELECT id FROM {scanned}")
    load_into(con, scan("job.sql"))
    sql = """SELECT list(DISTINCT target_object_name.split('.')[-1]).list_sort()
             FROM system_history.lineage_trace WHERE source_column_name IS NULL GROUP BY source_id"""
    return [names for (names,) in con.execute(sql).fetchall()]


@pytest.mark.parametrize("way", ["secret", "default secret", "environment", "service", "query"])
def test_postgres_is_named_by_its_address_however_that_was_given(con, server, monkeypatch, way):
    load(con, "postgres")
    name, port, login = server.create_database(), server.port, f"user=lineage password={server.password}"
    secret = f"(TYPE postgres, HOST '127.0.0.1', PORT {port}, DATABASE '{name}')"
    if way == "environment":
        for variable, value in (("PGHOST", "127.0.0.1"), ("PGPORT", str(port)), ("PGDATABASE", name)):
            monkeypatch.setenv(variable, value)
    Path("services").write_text(f"[shop]\nhost=127.0.0.1\nport={port}\ndbname={name}\n")
    monkeypatch.setenv("PGSERVICEFILE", os.path.abspath("services"))
    url = f"postgresql://lineage:{server.password}@/?host=127.0.0.1&port={port}&dbname={name}"
    attach = {
        "secret": f"CREATE SECRET s {secret}; ATTACH '{login}' AS pg (TYPE postgres, SECRET s);DROP SECRET s",
        "default secret": f"CREATE SECRET {secret}; ATTACH '{login}' AS pg (TYPE postgres)",
        "environment": f"ATTACH '{login}' AS pg (TYPE postgres)",
        "service": f"ATTACH 'service=shop {login}' AS pg (TYPE postgres)",
        "query": f"ATTACH '{url}' AS pg (TYPE postgres)",
    }
    con.execute(f"{attach[way]}; ATTACH ':memory:' AS later")
    con.execute("CREATE TABLE pg.orders(id INT); CREATE TABLE recorded AS FROM pg.orders")
    found = readers_of_one_node(
        con, f"postgres://127.0.0.1:{port}", f"{name}.public.orders", "pg.public.orders"
    )
    assert found == [["ingested", "recorded", "scanned"]]


@pytest.mark.parametrize("is_hidden", [False, True])
def test_two_databases_under_one_alias_stay_apart(con, server, is_hidden):
    load(con, "postgres")
    for reader in ("first", "second"):
        name = server.create_database()
        plain = f"HOST '127.0.0.1', PORT {server.port}, DATABASE '{name}', "
        plain += f"USER lineage, PASSWORD '{server.password}'"
        settings = f"URI '{server.url(name)}'" if is_hidden else plain
        con.execute(f"DETACH DATABASE IF EXISTS pg; CREATE OR REPLACE SECRET s (TYPE postgres, {settings})")
        con.execute("ATTACH '' AS pg (TYPE postgres, SECRET s)")
        con.execute(f"CREATE TABLE pg.t AS SELECT 1 AS a; CREATE TABLE {reader} AS FROM pg.t")
    sql = "SELECT target_object_name FROM get_lineage('pg.t', 'TABLE', 'DOWNSTREAM')"
    assert con.execute(sql).fetchall() == [("shop.main.second",)]
    assert len(up(con, "first")) == 1
    assert gaps(con) == [("UNKNOWN_ADDRESS", "t")] * is_hidden


def test_postgres_attached_with_one_schema(con, server):
    load(con, "postgres")
    url = server.url(server.create_database())
    con.execute(f"ATTACH '{url}' AS whole (TYPE postgres); CREATE SCHEMA whole.sales")
    con.execute("CREATE TABLE whole.sales.t AS SELECT a FROM src; DETACH whole")
    con.execute(f"ATTACH '{url}' AS pg (TYPE postgres, SCHEMA 'sales'); CREATE TABLE back AS FROM pg.t")
    assert upstream(con, "back.a") == ["pg.sales.t.a", "shop.main.src.a"]
    assert upstream(con, "pg.t.a") == ["shop.main.src.a"]


@pytest.mark.parametrize("table", ["my.orders", "my.shop.orders", "my.main.orders"])
def test_mysql_has_its_database_for_a_schema(con, mysql, table):
    load(con, "mysql")
    login = f"user={mysql_server.USER} password={mysql_server.PASSWORD}"
    con.execute(f"CREATE SECRET s (TYPE mysql, HOST '127.0.0.1', PORT {mysql.port}, DATABASE 'shop')")
    con.execute(f"ATTACH '{login}' AS my (TYPE mysql, SECRET s); CREATE TABLE recorded AS FROM {table}")
    assert upstream(con, "recorded.id") == ["my.shop.orders.id"]
    namespace = f"mysql://127.0.0.1:{mysql.port}"
    assert readers_of_one_node(con, namespace, "shop.orders", table) == [["ingested", "recorded", "scanned"]]
    named = {node.name: node.outside_name for node in read_graph(con).nodes}
    assert named["my.shop.orders"] == (namespace, "shop.orders")


@pytest.mark.parametrize("kind", ["sqlite", "ducklake"])
def test_a_main_database_that_is_not_duckdbs_keeps_its_history_beside_it(folder, monkeypatch, warnings, kind):
    with duckdb.connect() as plain:
        load(plain, kind)
        (platform,) = plain.execute("PRAGMA platform").fetchone()
    installed = folder / "home" / ".duckdb" / "extensions" / f"v{duckdb.__version__}" / platform
    installed.mkdir(parents=True)
    shutil.move(f"{LOADED_AS[kind]}.duckdb_extension", installed)
    monkeypatch.setenv("HOME", str(folder / "home"))
    database = f"{kind}:lake.{kind}"
    lineage_db.connect(database).execute("SELECT 1").close()
    assert not os.path.exists(f"lake.{kind}.lineage.duckdb"), "a reader makes no file"
    with lineage_db.connect(database) as con:
        con.execute("CREATE TABLE s(a INT); CREATE TABLE t AS SELECT a FROM s")
    with lineage_db.connect(database) as con:
        assert (upstream(con, "t.a"), warnings()) == (["lake.main.s.a"], [])
    shown = CliRunner().invoke(main, ["show", database, "t.a"])
    assert shown.exit_code == 0 and "s.a" in shown.output, shown.output
    for script, code, said in (("ADD COLUMN b INT", 0, "Nothing recorded"), ("RENAME a TO b", 1, "BREAK t")):
        Path("change.sql").write_text(f"ALTER TABLE s {script}; UPDATE s SET b = 1")
        checked = CliRunner().invoke(main, ["check", database, "change.sql"])
        assert checked.exit_code == code and said in checked.output, checked.output
    page = CliRunner().invoke(main, ["export", database, "--to", "html"])
    assert page.exit_code == 0 and "lake.main.t" in page.output, page.output[:300]

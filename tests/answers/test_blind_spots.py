"""Where lineage is not known, every answer says so, and goes on."""

import json
import re
import shutil

import duckdb
import pytest
from click.testing import CliRunner
from support import ROOT, edges

import lineage_db
from lineage_db.capture.access import report
from lineage_db.cli import main
from lineage_db.history.events import Wrote
from lineage_db.model import Gap, LineageKind, QueryLineage, Target
from lineage_db.remedies import REMEDIES

pytestmark = pytest.mark.slow


def fill_from_python(con, target, source, column=None):
    """What is recorded when rows that may have come from `source` are written from Python."""
    target, source = (
        lineage_db.extract(f"INSERT INTO {name} FROM {name}", con).targets[0].relation
        for name in (target, source)
    )
    gap = Gap("IN_MEMORY_SOURCE", "from Python", target, column)
    lineage = QueryLineage(LineageKind.DML, (Target(target, possible=(source,)),), (gap,))
    report(con, "INSERT", [Wrote(lineage)])


def rows(con, sql):
    found = con.execute(sql).fetchall()
    return sorted(" ".join(map(str, row)).replace("d.main.", "") for row in found)


def run(*arguments):
    return CliRunner().invoke(main, arguments, catch_exceptions=False)


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """raw -> people ~> copy -> mart, where `copy.who` came through Python. `old` predates the history."""
    path = tmp_path_factory.mktemp("blind") / "d.duckdb"
    with duckdb.connect(path) as plain:
        plain.execute("CREATE TABLE old(a INT, b INT)")
    with lineage_db.connect(path) as con:
        con.execute("""CREATE TABLE raw AS SELECT 'a@b.c' AS mail, 1 AS id;
            CREATE TABLE people AS SELECT mail AS email FROM raw;
            CREATE TABLE copy AS SELECT '' AS who, 1 AS fixed""")
        fill_from_python(con, "copy", "people", "who")
        con.execute(
            "CREATE TABLE mart AS SELECT who FROM copy; CREATE TABLE n AS SELECT count(*) AS n FROM raw"
        )
        con.lineage.tag("people.email", "pii")
    return path


@pytest.fixture
def database(built, folder):
    shutil.copy(built, folder)
    return "d.duckdb"


@pytest.fixture
def plain(database):
    with duckdb.connect(database, read_only=True) as con:
        yield con


def test_a_possible_edge_is_traced_but_never_observed(plain):
    ask = "SELECT distance, source_object_name, target_object_name, origin FROM "
    ask += "trace_lineage('mart', 'UPSTREAM')"
    assert rows(plain, ask) == ["1 copy mart observed", "2 people copy possible", "3 raw people observed"]
    assert edges(plain, "get_lineage('mart', 'TABLE', 'UPSTREAM')") == ["copy>mart"]
    assert edges(plain, "get_lineage('people', 'TABLE', 'DOWNSTREAM')") == []
    assert edges(plain, "system_history.lineage_trace WHERE origin = 'possible'") == ["people>copy"]


def test_a_column_walk_crosses_a_possible_edge_only_where_the_gap_is(plain):
    whole = ["copy.who>mart.who", "people>copy", "raw.mail>people.email"]
    assert edges(plain, "trace_lineage('mart.who', 'UPSTREAM')") == whole
    assert edges(plain, "trace_lineage('raw.mail', 'DOWNSTREAM')") == whole
    assert edges(plain, "trace_lineage('mart.who', 'UPSTREAM', 2)") == whole[:2]
    assert edges(plain, "trace_lineage('copy.fixed', 'UPSTREAM')") == []


def test_impact_tags_and_origins_go_on_through_a_possible_edge(plain):
    ask = "SELECT distance, object_name, column_name, effect, path FROM lineage_impact('people.email')"
    assert rows(plain, ask) == [
        "1 copy None UNKNOWN ['people', 'copy']",
        "1 copy who UNKNOWN ['people.email', 'copy.who']",
        "2 mart None UNKNOWN ['people', 'copy', 'mart']",
        "2 mart who UNKNOWN ['people.email', 'copy.who', 'mart.who']",
    ]
    ask = "SELECT object_name, column_name, masked FROM lineage_tags()"
    assert rows(plain, ask) == ["copy who None", "mart who None", "people email False"]
    ask = "SELECT distance, object_name, column_name, gaps FROM lineage_origins('mart.who')"
    assert rows(plain, ask) == [
        "1 copy who ['IN_MEMORY_SOURCE: copy']",
        "3 raw mail ['IN_MEMORY_SOURCE: copy']",
    ]


def test_staleness_and_doubt_of_unused_columns_cross_a_possible_edge(database):
    with lineage_db.connect(database, record_reads=True) as con:
        con.execute("UPDATE people SET email = 'x'")
        con.execute("SELECT n FROM n").fetchall()
        assert rows(con, "SELECT rebuild_order, object_name FROM lineage_stale()") == ["1 copy", "2 mart"]
        ask = "SELECT column_name, gaps FROM lineage_unused() WHERE object_name = 'd.main.people'"
        assert rows(con, ask) == ["email ['IN_MEMORY_SOURCE: copy']"]


def test_a_row_count_comes_from_the_object_counted(plain, database):
    ask = "SELECT source_object_name, source_column_name, target_column_name, type, subtype FROM "
    expected = ["raw None n DIRECT AGGREGATION"]
    assert rows(plain, ask + "trace_lineage('n.n', 'UPSTREAM', indirect := false)") == expected
    assert rows(plain, ask + "system_history.lineage_trace WHERE target_column_name = 'n'") == expected
    assert edges(plain, "get_lineage('n.n', 'COLUMN', 'UPSTREAM')") == []
    assert rows(plain, "SELECT object_name, column_name, path FROM lineage_origins('n.n')") == [
        "raw None ['raw', 'n.n']"
    ]
    assert rows(plain, "SELECT effect FROM lineage_impact('raw') WHERE column_name = 'n'") == ["ROWS"]


def test_coverage_has_every_live_table_and_written_file_but_none_of_ours(database, folder):
    (folder / "in.csv").write_text("a\n1\n")
    with lineage_db.connect(database) as con:
        con.execute("""COPY (FROM 'in.csv') TO 'out.csv'; CREATE VIEW v AS FROM old;
            CREATE TEMP TABLE tmp(a INT); DROP TABLE n""")
    with duckdb.connect(database) as plain:
        plain.execute("CREATE TABLE unseen(a INT, b INT, c INT); CREATE TABLE system_history.logins(id INT)")
        assert [row.replace(f"{folder}/", "") for row in rows(plain, "FROM lineage_coverage()")] == [
            "out.csv TRACED 1 1 []",
            "copy PARTIAL 2 1 ['IN_MEMORY_SOURCE']",
            "d.system_history.logins UNKNOWN 1 0 ['UNKNOWN_ORIGIN']",
            "mart TRACED 1 1 []",
            "old UNKNOWN 2 0 ['UNKNOWN_ORIGIN']",
            "people TRACED 1 1 []",
            "raw TRACED 2 2 []",
            "unseen UNKNOWN 3 0 ['UNKNOWN_ORIGIN']",
            "v TRACED 2 2 []",
        ]


def test_the_coverage_command_gates_until_the_raw_tables_are_marked(database):
    result = run("coverage", database, "--min", "70")
    assert result.exit_code == 1
    assert "Coverage is 66.6%: 6 of 9 columns" in result.stdout
    assert "UNKNOWN_ORIGIN (1 object)\n  Rebuild it through lineage_db." in result.stdout
    assert run("source", database, "old", "copy").exit_code == 0
    result = run("coverage", database, "--min", "100%", "--json")
    statuses = {row["object_name"]: row["status"] for row in json.loads(result.stdout)}
    assert (result.exit_code, statuses["d.main.old"]) == (0, "SOURCE")
    assert run("impact", database, "mart").stderr == "Nothing recorded depends on it.\n"
    assert run("coverage", database, "--min", "101").exit_code == 2


@pytest.mark.parametrize(
    "command", ["impact DB mart", "impact DB mart --json", "stale DB", "changes DB --since 0s", "tags DB"]
)
def test_a_command_that_finds_nothing_more_says_how_much_is_unknown(database, command):
    assert "2 objects have unknown sources" in run(*command.replace("DB", database).split()).stderr


def test_show_explains_the_gap_of_a_node_with_no_edge(database):
    result = run("show", database, "OLD.a")
    assert result.stdout.startswith("old.a  [gap: UNKNOWN_ORIGIN]\n")
    assert "Remedy: Rebuild it through lineage_db." in result.stdout
    assert "2 objects have unknown sources" in result.stderr


def test_show_draws_a_possible_edge_between_the_columns_at_its_ends(database):
    assert (
        """Feeds
└── people.email
    └── copy  [gap: IN_MEMORY_SOURCE]  (possible)
        └── copy.who  [gap: IN_MEMORY_SOURCE]
            └── mart.who
"""
        in run("show", database, "raw.mail").stdout
    )


def test_the_docs_give_each_gap_code_the_remedy_that_the_commands_print():
    page = (ROOT / "docs/lineage.md").read_text(encoding="utf-8").partition("## Gaps")[2]
    assert dict(re.findall(r"(?m)^\| `([A-Z_]+)` \| [^|]+ \| ([^|]+) \|$", page)) == REMEDIES


def test_a_file_read_under_other_names_does_not_end_the_impact(con):
    con.execute("""
        COPY src(a, b) TO 'bare.csv' (HEADER false);
        COPY src TO 'named.csv';
        CREATE TABLE numbered AS FROM read_csv('bar*.csv', header = false);
        CREATE TABLE renamed AS FROM read_csv('named.csv', names = ['x']);
        CREATE TABLE whole AS SELECT content FROM read_text('named.csv');
        CREATE TABLE filled AS SELECT a AS x, b AS y FROM src LIMIT 0;
        COPY filled FROM 'bare.csv';
        CREATE TABLE matched AS SELECT a, filename FROM read_csv('named.csv', filename = true);
    """)
    ask = "SELECT DISTINCT object_name.split('.')[-1] FROM {} ORDER BY ALL"
    cut = [("filled",), ("numbered",), ("renamed",), ("whole",)]
    assert con.execute(ask.format("system_history.lineage_gaps")).fetchall() == cut
    assert set(cut[1:]) <= set(con.execute(ask.format("lineage_impact('src.a')")).fetchall())

"""Lineage whose history is out of reach waits on disk. Also: the rules of other systems' files."""

import multiprocessing
import os

import duckdb
import pytest
from support import down, gaps, python, up

import lineage_db

JOB = """
import lineage_db
with lineage_db.connect('shop.duckdb', history='h.duckdb') as con:
    con.execute('CREATE TEMP TABLE w AS FROM src; CREATE TABLE t AS FROM w')
"""
forks = pytest.mark.skipif(not hasattr(os, "fork"), reason="Windows does not fork")


@pytest.mark.parametrize("delivered_by", ["the holder", "the next job"])
def test_a_job_whose_history_another_process_holds(folder, delivered_by):
    lineage_db.connect("shop.duckdb", history="h.duckdb").execute("CREATE TABLE src(a INT)").close()
    with lineage_db.connect("other.duckdb", history="h.duckdb") as holder:
        done = python(JOB)
        assert done.returncode == 0 and "lineage waits in" in done.stderr
        if delivered_by == "the next job":
            os.rename("h.duckdb.lineage-waiting", "later")
        else:
            assert holder.execute("SELECT count(*) FROM system_history.lineage_trace").fetchall() == [(2,)]
    if delivered_by == "the next job":
        os.rename("later", "h.duckdb.lineage-waiting")
    with lineage_db.connect("shop.duckdb", history="h.duckdb") as con:
        assert (up(con, "t.a", "COLUMN"), gaps(con)) == (["src.a>t.a"], [])
    assert sorted(os.listdir()) == ["h.duckdb", "other.duckdb", "shop.duckdb"]


def test_a_history_that_comes_free_gets_what_waited_once(folder):
    with lineage_db.connect("other.duckdb", history="h.duckdb"):
        con = lineage_db.connect("shop.duckdb", history="h.duckdb")
        con.execute("CREATE TABLE s(a INT); CREATE TABLE x AS FROM s; ALTER TABLE x RENAME TO t")
        with pytest.raises(lineage_db.LineageError, match="not up to date"):
            up(con, "t")
    with con:
        assert (up(con, "t"), gaps(con)) == (["s>t"], [])
    assert sorted(os.listdir()) == ["h.duckdb", "other.duckdb", "shop.duckdb"]


FORKED = """
import multiprocessing, sys, lineage_db
con = lineage_db.connect(sys.argv[1], config={'threads': 1})
if sys.argv[2] == 'after a write':
    con.execute("COPY (SELECT 1 AS a) TO 'first.csv'")

def work(number):
    con.execute(f"COPY (SELECT a + {number} AS a FROM 'in.csv') TO 'out{number}.csv'")

with multiprocessing.get_context('fork').Pool(2) as pool:
    pool.map(work, range(4))
    print(len(con.execute("FROM get_lineage('in.csv', 'STAGE', 'DOWNSTREAM')").fetchall()), flush=True)
    pool.map(work, range(4, 6))
print(len(con.execute("FROM get_lineage('in.csv', 'STAGE', 'DOWNSTREAM')").fetchall()))
con.close()
"""


@forks
@pytest.mark.parametrize(("database", "when"), [("shop.duckdb", "after a write"), (":memory:", "at once")])
def test_forked_workers_on_an_inherited_connection(folder, monkeypatch, database, when):
    assert "fork" in multiprocessing.get_all_start_methods()
    (folder / "in.csv").write_text("a\n1\n")
    monkeypatch.setenv("TMPDIR", str(folder))
    done = python(FORKED, database, when)
    assert done.stdout.split() == ["4", "6"], done.stderr
    assert [name for name in os.listdir() if "lineage" in name] == []


@pytest.fixture
def windows_rules(monkeypatch):
    """Windows neither renames nor removes a file that is open, nor renames one onto it."""
    opened, real = {}, {name: getattr(os, name) for name in ("open", "close", "replace", "remove")}
    refusals = []

    def open_file(path, *arguments):
        descriptor = real["open"](path, *arguments)
        opened[descriptor] = os.path.abspath(path)
        return descriptor

    def refusing(name):
        def call(*paths):
            if {*map(os.path.abspath, paths)} & {*opened.values()}:
                refusals.append(paths)
                raise PermissionError(13, "The process cannot access the file")
            return real[name](*paths)

        return call

    monkeypatch.setattr(os, "open", open_file)
    monkeypatch.setattr(
        os, "close", lambda descriptor: (opened.pop(descriptor, None), real["close"](descriptor))
    )
    monkeypatch.setattr(os, "replace", refusing("replace"))
    monkeypatch.setattr(os, "remove", refusing("remove"))
    return refusals


def test_no_open_file_is_renamed_or_removed(folder, warnings, windows_rules):
    with lineage_db.connect("shop.duckdb") as con:
        con.execute("CREATE TABLE s(a INT); CREATE TABLE t AS FROM s").lineage.flush()
        con.execute("CREATE TABLE u AS FROM t")
        assert os.path.getsize("shop.duckdb.lineage") > 200, "the journal is still in use"
    assert (windows_rules, warnings(), os.listdir()) == ([], [], ["shop.duckdb"])


def test_a_journal_that_a_virus_scanner_holds_open_is_kept_and_replayed_once(folder, warnings, windows_rules):
    with lineage_db.connect("shop.duckdb") as con:
        con.execute("CREATE TABLE s(a INT); CREATE TABLE x AS FROM s; ALTER TABLE x RENAME TO t")
        held = os.open("shop.duckdb.lineage", os.O_RDONLY)
        con.lineage.flush()
        con.execute("CREATE TABLE x AS FROM t")
    os.close(held)
    with lineage_db.connect("shop.duckdb") as con:
        assert (down(con, "s"), gaps(con)) == (["s>t", "t>x"], [])
    assert windows_rules and (warnings(), os.listdir()) == ([], ["shop.duckdb"])


def test_the_users_own_objects_in_our_schema_are_theirs(folder):
    with duckdb.connect("shop.duckdb") as plain:
        plain.execute(
            "CREATE SCHEMA system_history; CREATE TABLE system_history.lineage_notes AS SELECT 1 AS a"
        )
        plain.execute("CREATE VIEW system_history.shown AS FROM system_history.lineage_notes")
    with lineage_db.connect("shop.duckdb") as con:
        con.execute("CREATE TABLE t AS FROM system_history.shown")
        assert up(con, "t") == ["system_history.lineage_notes>system_history.shown", "system_history.shown>t"]
        con.lineage.remove()
        assert [row[2] for row in con.execute("SHOW ALL TABLES").fetchall()] == [
            "t",
            "lineage_notes",
            "shown",
        ]
    with lineage_db.connect("shop.duckdb", history="h.duckdb") as con:
        assert con.execute("FROM system_history.shown").fetchall() == [(1,)]


def test_a_users_table_with_one_of_our_names_is_never_taken_over(folder, warnings):
    with duckdb.connect("shop.duckdb") as plain:
        plain.execute(
            "CREATE SCHEMA system_history; CREATE TABLE system_history.log_history AS SELECT 1 AS a"
        )
    with lineage_db.connect("shop.duckdb") as con:
        con.execute("CREATE TABLE t AS SELECT 2 AS a")
        with pytest.raises(lineage_db.LineageError, match=r"log_history is not ours.*history="):
            con.lineage.flush()
        con.lineage.remove()
        assert con.execute("FROM system_history.log_history").fetchall() == [(1,)]
    assert "log_history is not ours" in warnings()[0]

"""In a new process, a connection to an existing file opens its history only once it does more than read."""

import duckdb
import pytest
from support import python, up


@pytest.fixture
def run(con, folder):
    """Runs code with `con` open on shop.duckdb, and returns what it prints."""
    con.execute("CREATE TABLE old AS SELECT a FROM src").close()

    def run(code):
        opening = "import os, sys, duckdb, lineage_db\ncon = lineage_db.connect('shop.duckdb')\n"
        done = python(opening + code)
        assert (done.returncode, done.stderr) == (0, "")
        return done.stdout.strip()

    return run


def sources(name):
    with duckdb.connect("shop.duckdb", read_only=True) as plain:
        return up(plain, name)


def test_a_reader_does_not_import_the_recorder(run):
    code = """
rows = con.execute(" select a + ? from src;", [1]).fetchall()
con.close()
print(rows, isinstance(con, duckdb.DuckDBPyConnection), 'lineage_db.recording.recorder' in sys.modules)
"""
    assert run(code) == "[(2,)] True False"


@pytest.mark.parametrize(
    "write",
    [
        "con.execute('SELECT 1; CREATE TABLE t AS FROM src')",
        "con.execute(query='CREATE TABLE t AS FROM src')",
        "execute = con.execute; con.cursor(); execute('CREATE TABLE t AS FROM src')",
        "con.table('src').to_table('t')",
        "duckdb.sql('FROM src', connection=con).to_table('t')",
        "lineage_db.wrap(con, history='other.duckdb').execute('CREATE TABLE t AS FROM src')",
        "os.environ['LINEAGE_DB_HISTORY'] = 'other.duckdb'; con.execute('CREATE TABLE t AS FROM src')",
        "os.chdir('..'); con.execute('CREATE TABLE t AS FROM src')",
    ],
)
def test_the_first_write_is_recorded_in_the_file(run, write):
    run(f"con.execute('FROM src').fetchall(); {write}")
    assert sources("t") == ["src>t"]


def test_a_with_block_still_closes_the_history(run):
    run("with con:\n    con.execute('CREATE TABLE t AS FROM src')\nos._exit(0)")
    assert sources("t") == ["src>t"]


def test_threads_that_first_write_together_all_record(run):
    run("""
from concurrent.futures import ThreadPoolExecutor
with ThreadPoolExecutor(4) as pool:
    list(pool.map(lambda n: con.cursor().execute(f"CREATE TABLE t{n} AS FROM src"), range(4)))
""")
    assert [sources(f"t{n}") for n in range(4)] == [[f"src>t{n}"] for n in range(4)]


def test_it_sees_the_callers_variables_and_another_connections_lineage(run):
    code = """
def main():
    numbers = duckdb.connect().sql("SELECT 7 AS n").to_arrow_table()
    print(con.execute("FROM numbers").fetchall(), end=" ")
    lineage_db.connect("shop.duckdb").execute("CREATE TABLE t AS FROM old")
    print(con.execute("SELECT count(*) FROM get_lineage('t', 'TABLE', 'UPSTREAM')").fetchall())
main()
"""
    assert run(code) == "[(7,)] [(2,)]"


def test_a_crashed_process_is_replayed_by_a_reader(run):
    run("con.execute('CREATE TABLE t AS FROM src'); os._exit(0)")
    run("con.close()")
    assert sources("t") == ["src>t"]

"""`import lineage_db as duckdb`, `install()`, and `lineage-db run` on a Python program."""

import os
import pkgutil
import subprocess
import sys

import duckdb
import pytest
from click.testing import CliRunner
from support import python, up

import lineage_db
from lineage_db.cli import main

pytestmark = pytest.mark.slow

MODULE_CALLS = """
import pandas
frame = pandas.DataFrame({"k": [1]})
duckdb.execute("CREATE TABLE src AS FROM frame")
duckdb.sql("CREATE TABLE by_sql AS FROM src")
duckdb.table("src").to_table("by_relation")
duckdb.cursor().execute("CREATE TABLE by_cursor AS FROM src")
duckdb.query_df(frame, "f", "CREATE TABLE by_frame AS SELECT src.k FROM f, src")
duckdb.begin(); duckdb.execute("CREATE TABLE undone AS FROM src"); duckdb.rollback()
ASK = "SELECT split_part(target_object_name, '.', 3) FROM trace_lineage('src', 'DOWNSTREAM') ORDER BY 1"
print(*(name for (name,) in duckdb.execute(ASK).fetchall()))

con = duckdb.connect()
duckdb.execute("CREATE TABLE src(a INT); CREATE TABLE given(a INT)", connection=con)
duckdb.executemany("INSERT INTO given SELECT a + ? FROM src", [[1]], connection=con)
print(*duckdb.sql(ASK, connection=con).fetchall()[0])

duckdb.close()
duckdb.execute("CREATE TABLE src(a INT); CREATE TABLE reopened AS FROM src")
print(*duckdb.default_connection().execute(ASK).fetchone())
"""


@pytest.mark.parametrize(
    "opening",
    [
        "import lineage_db as duckdb",
        "import duckdb, lineage_db; lineage_db.install(); f = duckdb.execute; lineage_db.install(); "
        "assert f is duckdb.execute",
    ],
)
def test_module_level_calls_record(opening):
    done = python(opening + MODULE_CALLS)
    expected = ["by_cursor by_frame by_relation by_sql", "given", "reopened"]
    assert (done.stdout.splitlines(), done.stderr) == (expected, "")


def test_every_name_of_duckdb_is_there():
    assert [name for name in duckdb.__all__ if not hasattr(lineage_db, name)] == []
    assert not {module.name for module in pkgutil.iter_modules(lineage_db.__path__)} & set(dir(duckdb))
    assert lineage_db.sqltype("INT") == lineage_db.sqltypes.INTEGER
    assert lineage_db.func.PythonUDFType is duckdb.func.PythonUDFType
    assert (lineage_db.Error, lineage_db.__version__) == (duckdb.Error, duckdb.__version__)
    assert {"sql", "connect", "install"} <= set(dir(lineage_db))
    assert not hasattr(lineage_db, "no_such_name")


def test_install_refuses_a_wrong_option_and_patches_nothing():
    with pytest.raises(TypeError, match="histroy"):
        lineage_db.install(histroy="x.duckdb")
    assert not hasattr(duckdb.connect(), "lineage")


def test_reading_loads_no_heavy_library(con, folder):
    con.close()
    done = python(
        "import sys, lineage_db; con = lineage_db.connect('shop.duckdb'); "
        "con.execute('FROM src').fetchall(); con.close(); "
        "print({'sqlglot', 'pyarrow', 'structlog', 'click', 'pandas'} & set(sys.modules))"
    )
    assert done.stdout.strip() == "set()", done.stderr


PROGRAM = """
import sys, duckdb, sibling
duckdb.sql("SELECT 1")  # the default connection must not take the history file
con = duckdb.connect("shop.duckdb")
con.execute("CREATE TABLE src(a INT); CREATE TABLE t AS FROM src")
print(__name__, sys.modules["__main__"].con is con, sys.argv[1:])
sys.exit(3)
"""


def run(*arguments):
    command = [sys.executable, "-P", "-m", "lineage_db", "run", *arguments]
    return subprocess.run(command, capture_output=True, text=True, timeout=120)


@pytest.mark.parametrize("target", [["my jobs/load.PY"], ["-m", "load"]], ids=["script", "module"])
def test_run_records_an_untouched_program(folder, target):
    home = folder / "my jobs" if len(target) == 1 else folder
    home.mkdir(exist_ok=True)
    (home / "sibling.py").touch()
    (home / ("load.PY" if len(target) == 1 else "load.py")).write_text(PROGRAM, "utf-8-sig", newline="\r\n")
    done = run("--history", "h.duckdb", *target, "--history", "x", "-m", "--help")
    printed = "__main__ True ['--history', 'x', '-m', '--help']\n"
    assert (done.returncode, done.stdout, done.stderr) == (3, printed, "")
    with lineage_db.connect("shop.duckdb", history="h.duckdb") as con:
        assert up(con, "t") == ["src>t"]


def test_a_programs_error_is_shown_as_python_shows_it(folder):
    (folder / "bad.py").write_text("open('no such file')\n")
    plain = subprocess.run([sys.executable, "bad.py"], capture_output=True, text=True)
    ours = run("bad.py")
    assert (ours.returncode, ours.stderr) == (plain.returncode, plain.stderr)


@pytest.mark.parametrize(
    ("arguments", "named"), [(["nope.py"], "nope.py"), (["-m"], "-m"), (["x.duckdb"], "FILE.sql")]
)
def test_run_names_what_is_missing(folder, arguments, named):
    result = CliRunner().invoke(main, ["run", *arguments], catch_exceptions=False)
    assert result.exit_code != 0
    assert named in result.output.splitlines()[-1]
    assert os.listdir(folder) == []


def test_run_names_a_missing_module(folder):
    done = run("-m", "no_such")
    assert (done.returncode, done.stderr) == (1, "Error: there is no module no_such that can be run\n")

"""Files as people save them, files that are broken, and files that must not run."""

import codecs
import runpy
import sys

import pytest

from lineage_db import scanner
from lineage_db.scanner.python import machine
from lineage_db.scanner.weave.files import dumps

DAG = '''# {}
import airflow
SQLExecuteQueryOperator(task_id="a", sql="my queries/q.sql")
SQLExecuteQueryOperator(task_id="b", sql="""
    CREATE TABLE u AS -- café
    SELECT "größe" FROM t""")
'''
SQL = '-- {}\nCREATE TABLE t AS\nSELECT "é" AS "größe" FROM s;\nCALL x();\n'
SAVED_AS = {
    "bom": lambda text: codecs.BOM_UTF8 + text.encode(),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "declared": lambda text: text.format("-*- coding: latin-1 -*-").encode("latin-1"),
}


@pytest.mark.parametrize("encode", SAVED_AS.values(), ids=SAVED_AS)
def test_files_as_people_save_them_scan_like_clean_ones(scan, encode):
    clean = scan({"a.py": DAG.encode(), "my queries/q.sql": SQL.encode()}, "clean", name="n")
    saved = scan({"a.py": encode(DAG), "my queries/q.sql": encode(SQL)}, "as saved", name="n")
    assert (clean.columns("t"), clean.columns("u")) == ("größe=s.é", "größe=t.größe")
    assert clean.places == ["W_SQL_NOT_TRACED my queries/q.sql:4"]
    assert dumps(saved.weave) == dumps(clean.weave)


def test_broken_files_are_reported_and_the_scan_goes_on(scan):
    found = scan(
        {
            "a.py": "x = 1\ndef (",
            "b.py": b"\xff\xfd",
            "c.py": b"# coding: no-such\n",
            "d.py": "x = " + "[" * 500 + "]" * 500,
            "e.sql": b" " * 5_000_001,
            "f.sql": "CREATE TABLE t AS SELECT x FROM s",
        }
    )
    assert found.places == [
        "E_PARSE a.py:2",
        "E_READ b.py:1",
        "E_READ c.py:1",
        "E_PARSE d.py:1",
        "E_READ e.sql:1",
    ]
    assert found.edges == ["s>t"]


@pytest.mark.parametrize(
    "code",
    [
        "x = 'ab'\nfor _ in range(99):\n    x += x",
        "for a in range(9999):\n    for b in range(9999):\n        pass",
        "x = " + " + ".join("1" * 900),
    ],
)
def test_code_that_would_take_too_long_is_cut_short(scan, monkeypatch, code):
    monkeypatch.setattr(machine, "MAX_STEPS", 20_000)
    found = scan({"a.py": code, "b.sql": "CREATE TABLE t AS SELECT x FROM s"})
    assert (found.places, found.edges) == (["E_LIMIT a.py:1"], ["s>t"])


def test_endless_code_ends(scan):
    code = "def f(n):\n    return f(n + 1)\nwhile True:\n    9**9**9, 'a' * 999999999999, f(0), range(10**12)"
    assert scan({"a.py": "import b\n" + code, "b.py": "import a"}).codes == []


def test_scanned_code_does_not_run(save, tmp_path):
    """Python tells an audit hook of all code that it executes and all files that it opens."""
    marks = tmp_path / "marks"
    marks.mkdir()
    folder = save(
        {
            "effects.py": f"""
                import os, pathlib
                open("{marks}/open", "w").close()
                pathlib.Path("{marks}/path").write_text("x")
                os.mkdir("{marks}/mkdir")
                exec("open('{marks}/exec', 'w').close()")
                def macro():
                    open("{marks}/macro", "w").close()
                    return "s"
                macro()
            """,
            "dag.py": """
                from effects import macro
                with DAG("d", user_defined_macros={"m": macro}):
                    SQL(task_id="t", sql="CREATE TABLE t AS SELECT x FROM {{ m() }}")
            """,
        }
    )
    scanner.scan(folder)  # so that the scanner's own imports are done
    events = []
    listening = [True]
    sys.addaudithook(lambda event, arguments: listening and events.append((event, arguments)))
    try:
        weave = scanner.scan(folder)
    finally:
        listening.clear()

    assert [edge.from_ for edge in weave.edges] == ["s"]
    assert {event for event, _ in events} <= {
        "open",
        "compile",
        "os.walk",
        "os.scandir",
        "builtins.id",
        "sys._getframe",
        "object.__getattr__",
    }
    assert {arguments[1] for event, arguments in events if event == "open"} == {"r"}
    assert list(marks.iterdir()) == []
    runpy.run_path(str(folder / "effects.py"))
    assert len(list(marks.iterdir())) == 5


def test_nothing_outside_the_scanned_folder_is_read(scan, save, tmp_path):
    outside = save({"q.sql": "CREATE TABLE t AS SELECT x FROM s"}, "outside") / "q.sql"
    (save({"a.txt": ""}) / "link.sql").symlink_to(outside)
    found = scan(f"SQL(task_id='a', sql='../outside/q.sql')\nSQL(task_id='b', sql=open('{outside}').read())")
    assert (found.edges, found.codes) == ([], ["E_READ", "W_DYNAMIC_SQL", "W_FILE_NOT_FOUND"])


def test_environments_and_excluded_files_are_left_out(scan):
    broken = dict.fromkeys([".git/a.py", "env/lib/a.py", "tests/a.py", "b/old_a.py"], "def (")
    assert scan(broken | {"env/pyvenv.cfg": ""}, exclude=["tests/", "old_*"]).codes == []


def test_secrets_stay_out_of_the_weave(scan):
    found = scan("""
        import pandas as pd
        copy = "COPY t (a) FROM 's3://b/k' CREDENTIALS 'aws_secret_access_key=hunter2'"
        SQL(task_id="a", conn_id="redshift", sql=copy)
        SQL(task_id="b", sql="CALL f('postgres://me:hunter2@host/db')")
        d = pd.read_csv("https://me:hunter2@host/a.csv?token=hunter2")
        d["b"] = d["a"].map(lambda v: encrypt(v, password="hunter2"))
        d.to_sql("u_" + connect("hunter2").name, "postgresql://me:hunter2@host/db")
    """)
    assert len(found.edges) == 2
    assert "hunter2" not in dumps(found.weave)

"""`lineage-db run` records the processes that a program starts, and changes nothing else about them."""

import os
import subprocess
import sys
import textwrap

import pytest
from support import ROOT, up

import lineage_db

WORK = """
import sys

def work(name):
    import duckdb
    with duckdb.connect(f"{name}.duckdb") as con:
        con.execute("CREATE TABLE a AS SELECT 1 x; CREATE TABLE b AS FROM a")

if __name__ == "__main__":
    work(sys.argv[1])
"""
PROGRAM = f"""
import multiprocessing, os, subprocess, sys
from work import work

def python(*arguments, **options):
    subprocess.run([sys.executable, *arguments], check=True, **options)

def process(method):
    child = multiprocessing.get_context(method).Process(target=work, args=["w"])
    child.start()
    child.join()

ROOT = {str(ROOT)!r}
if __name__ == "__main__":
"""
slow = pytest.mark.slow
WAYS = {
    "spawn": ("process('spawn')",),
    "forkserver": ("process('forkserver')", slow),
    "fork": ("process('fork')", slow),
    "a shell": ("os.system(f'{sys.executable} work.py w')", slow),
    "a grandchild with its own environment": (
        "python('-c', f'import program; program.python(\"work.py\", \"w\", env=dict(PYTHONPATH={ROOT!r}))')",
    ),
    "PYTHONPATH replaced": ("os.environ['PYTHONPATH'] = ROOT; process('spawn')", slow),
    "exec": ("os.execve(sys.executable, [sys.executable, 'work.py', 'w'], {'PYTHONPATH': ROOT})", slow),
    "ours imported first": ("python('-c', 'import lineage_db.api, work; work.work(\"w\")')", slow),
}


def run(folder, main, *options, path=()):
    (folder / "work.py").write_text(WORK)
    (folder / "program.py").write_text(PROGRAM + textwrap.indent(textwrap.dedent(main), "    "))
    command = [sys.executable, "-m", "lineage_db", "run", *options, "program.py"]
    env = {**os.environ, "PYTHONPATH": os.pathsep.join([*path, str(ROOT)])}
    done = subprocess.run(command, capture_output=True, text=True, timeout=120, env=env)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout.splitlines()


@pytest.mark.parametrize(
    "main", [pytest.param(main, marks=marks, id=name) for name, (main, *marks) in WAYS.items()]
)
def test_a_child_records_with_the_options_of_the_run(folder, main):
    run(folder, main, "--history", "h.duckdb")
    with lineage_db.connect("w.duckdb", history="h.duckdb") as con:
        assert up(con, "b.x", "COLUMN") == ["a.x>b.x"]


def test_children_are_otherwise_as_they_would_be(folder):
    (folder / "site").mkdir()
    (folder / "site" / "sitecustomize.py").write_text("MARK = 'mine'")
    (folder / "bare").mkdir()
    (folder / "bare" / "lineage_db.py").write_text("raise ModuleNotFoundError('lineage_db')")
    (folder / "bare" / "duckdb.py").write_text("ANSWER = 42")
    main = """
        python("-c", "import sys; print(sys.modules['sitecustomize'].MARK)")
        python("-c", "import sys; print([each for each in sys.path if 'startup' in each])")
        python("-c", "import sys; print({'duckdb', 'lineage_db', 'typing', 'subprocess'} & set(sys.modules))")
        python("-c", "import duckdb; print(duckdb.ANSWER)", env={"PYTHONPATH": "bare"})
        python("-c", "import os; print(os.environ['LINEAGE_DB_HISTORY'][-8:])", env={})
        subprocess.run(["/usr/bin/env"], env={"ONLY": "this"})
    """
    printed = run(folder, main, "--history", "h.duckdb", path=["site"])
    assert printed == ["mine", "[]", "set()", "42", "h.duckdb", "ONLY=this"]

"""What a user waits for: a script as a process of its own, from the first import to the exit.

usage: whole_process.py [NAME...]     (all of them by default)
"""

from __future__ import annotations

import itertools
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import tpc
from harness import compare, scratch_folder

EXAMPLES = Path(__file__).resolve().parent.parent / "examples"
#: Runs the statements of a file, one call each.
PIPELINE = """
import {module}
with {module}.connect('{module}_file.duckdb') as con:
    for statement in open('pipeline.sql').read().split(';\\n'):
        con.execute(statement)
"""
READS = {
    "execute": "con.execute('FROM src').fetchall()",
    "sql": "con.sql('FROM src').fetchall()",
    "table": "con.table('src').fetchall()",
    "cursor": "con.cursor().execute('FROM src').fetchall()",
}


def timed(code: str, module: str, prepare: Callable[[str], object]) -> float:
    prepare(module)
    started = time.perf_counter()
    done = subprocess.run([sys.executable, "-c", code.format(module=module)], capture_output=True, text=True)
    seconds = time.perf_counter() - started
    if done.returncode or done.stderr:
        sys.exit(done.stderr)
    return seconds


def against_plain(name: str, code: str, prepare: Callable[[str], object], rounds: int, target: float) -> None:
    """`prepare` is called before each run, and is not timed."""
    ours, plain = (partial(timed, code, module, prepare) for module in ("lineage_db", "duckdb"))
    compare(name, ours, plain, rounds=rounds, target=target)


def shop() -> None:
    shutil.copytree(EXAMPLES / "shop", "examples/shop")
    script, limits = Path("examples/shop/pipeline.sql").read_text(), itertools.count(1)
    assert "revenue > 20" in script

    def other_literals(_: str) -> None:
        Path("pipeline.sql").write_text(script.replace("revenue > 20", f"revenue > {next(limits)}"))

    def no_database(module: str) -> None:
        other_literals(module)
        Path(f"{module}_file.duckdb").unlink(missing_ok=True)

    against_plain("the shop, the first time", PIPELINE, no_database, 11, 2.5)
    against_plain("the shop again, with other literals", PIPELINE, other_literals, 15, 1.3)


def tpch() -> None:
    import duckdb

    path = f"{os.path.dirname(sys.executable)}{os.pathsep}{os.environ['PATH']}"
    subprocess.run(
        [shutil.which("tpchgen-cli", path=path) or "tpchgen-cli", "parquet", "-s", "1", "-o", "tpch"],
        check=True,
    )
    with duckdb.connect("loaded.duckdb") as con:
        con.execute(
            "".join(f"CREATE TABLE {each.stem} AS FROM '{each}';" for each in Path("tpch").glob("*.parquet"))
        )
    queries = (query.strip().removesuffix(";") for query in tpc.queries("tpch"))
    statements = (f"CREATE OR REPLACE TABLE q{number} AS {query}" for number, query in enumerate(queries))
    Path("pipeline.sql").write_text(";\n".join(statements))

    def only_the_data(module: str) -> None:
        shutil.copy("loaded.duckdb", f"{module}_file.duckdb")
        os.sync()

    against_plain("TPC-H at scale 1 as 22 CTAS, the first time", PIPELINE, only_the_data, 5, 1.25)
    against_plain("TPC-H again", PIPELINE, lambda _: None, 7, 1.05)


def read() -> None:
    """Each side's file is its own work, so ours has a history."""
    opening = "import {module}; con = {module}.connect('{module}_file.duckdb')"
    setup = f"{opening}; con.execute('CREATE TABLE src AS SELECT 1').close()"
    for module in ("lineage_db", "duckdb"):
        timed(setup, module, lambda _: None)
    for name, call in READS.items():
        code = f"{opening}; {call}; con.close()"
        against_plain(f"import, connect, one read by {name}(), close", code, lambda _: None, 21, 1.15)


BENCHMARKS = {function.__name__: function for function in (shop, read, tpch)}

if __name__ == "__main__":
    for chosen in sys.argv[1:] or BENCHMARKS:
        with scratch_folder():
            BENCHMARKS[chosen]()

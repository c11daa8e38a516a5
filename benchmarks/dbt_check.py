"""`check --dbt` of a generated project, against that project's `dbt compile`. It needs dbt-duckdb.

python benchmarks/dbt_check.py [MODELS [ROUNDS]]

The models lie in ten layers, each joins two of the layer before, and each has a test. dbt compiles with
its partial parse, which is its quickest. The edit changes a column of the first layer, which retypes it in
all the models downstream.
"""

from __future__ import annotations

import os
import subprocess
import sys
from pathlib import Path

import duckdb
from harness import compare, scratch_folder

from lineage_db.dbt.manifest import read_project
from lineage_db.dbt.materializations import statements

LAYERS, COLUMNS = 10, [f"c{number}" for number in range(12)]
DBT = [Path(sys.executable).with_name("dbt"), "--quiet", "compile"]
CLI = [sys.executable, "-m", "lineage_db"]


def run(*command: object) -> str:
    environment = {**os.environ, "DO_NOT_TRACK": "1", "DBT_SEND_ANONYMOUS_USAGE_STATS": "false"}
    done = subprocess.run(list(map(str, command)), env=environment, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stdout + done.stderr)
    return done.stdout


def model(number: int, width: int) -> str:
    if number < width:
        return f"select id, {', '.join(COLUMNS)} from {{{{ source('raw', 'events') }}}} where c0 > {number}"
    left, right = number - width, number - width - number % width + (number + 1) % width
    values = ", ".join(f"a.{name} + coalesce(b.{name}, 0) as {name}" for name in COLUMNS)
    return (
        f"{{{{ config(materialized='{'view' if number // width % 3 == 1 else 'table'}') }}}}\n"
        f"with recent as (select * from {{{{ ref('m{left}') }}}} where c1 > 0)\n"
        f"select a.id, {values}\nfrom recent a left join {{{{ ref('m{right}') }}}} b on a.id = b.id"
    )


def generate(size: int) -> None:
    Path("dbt_project.yml").write_text("name: big\nprofile: big\nmodels: {big: {+materialized: table}}\n")
    Path("profiles.yml").write_text(
        "big: {outputs: {default: {type: duckdb, path: big.duckdb, threads: 4}}}\n"
    )
    Path("models").mkdir()
    for number in range(size):
        Path(f"models/m{number}.sql").write_text(model(number, size // LAYERS))
    tests = (
        f"  - {{name: m{number}, columns: [{{name: id, data_tests: [unique]}}]}}\n" for number in range(size)
    )
    source = "{name: events, columns: [{name: c5, config: {tags: [pii]}}]}"
    sources = f"sources: [{{name: raw, schema: main, tables: [{source}]}}]\n"
    Path("models/schema.yml").write_text(f"{sources}models:\n{''.join(tests)}")


def build() -> None:
    """As `dbt run` would, in a fraction of its time."""
    project = read_project(".")
    with duckdb.connect("big.duckdb") as con:
        con.execute(f"CREATE TABLE events(id INT, {' INT, '.join(COLUMNS)} INT)")
        for resource in project.built():
            con.execute(*statements(project, resource))
    run(*CLI, "backfill", "big.duckdb", "--dbt", ".")


def main(size: int = 500, rounds: int = 1) -> None:
    generate(size)
    run(*DBT)
    build()
    check = (*CLI, "check", "big.duckdb", "--dbt", ".")
    assert run(*check) == ""
    first = Path("models/m0.sql")
    first.write_text(first.read_text().replace("c3,", "c3::BIGINT as c3,"))
    run(*DBT)

    def checked() -> None:
        assert "m0.c3 is retyped" in run(*check)

    def compiled() -> None:
        run(*DBT)

    compare(
        f"check --dbt of {size} models, against dbt compile", checked, compiled, rounds=rounds, target=1.0
    )


if __name__ == "__main__":
    with scratch_folder():
        main(*map(int, sys.argv[1:]))

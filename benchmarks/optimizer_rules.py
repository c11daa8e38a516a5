"""Shows why the planner applies none of sqlglot's optimizer rules: what each changes, and what it costs.

usage: python benchmarks/optimizer_rules.py [--queries N]

Each rule rewrites the tests' labelled queries and N random ones, and the result is planned again. "Changed"
counts the queries on which the rule fails, or that then have other edges, steering columns or gaps. The rules
after `qualify` run on its output, where that is unchanged. A query that sqlglot misreads is left out.
"""

from __future__ import annotations

import argparse
import inspect
import logging
import random
import statistics
import sys
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

import duckdb
import sqlglot
from harness import scratch_folder
from sqlglot import exp
from sqlglot.optimizer.optimizer import RULES
from sqlglot.schema import MappingSchema

from lineage_db.planner import plan

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
from planner import cases, generator, planning

CREATE = "CREATE TABLE r AS "


def queries(count: int) -> Iterator[tuple[str, str]]:
    """Each with its setup."""
    for case in cases.read_cases():
        if case.can_run and case.sql.startswith(CREATE):
            yield case.setup, case.sql.removeprefix(CREATE)
    for number in range(count):
        made = generator.Generator(random.Random(number))
        tables = (
            f"CREATE TABLE {name} ({', '.join(generator.quote(column) + ' INT' for column in columns)});"
            for name, columns in made.tables.items()
        )
        yield generator.MACROS + "".join(tables), made.query().sql


class Comparison:
    """The tallies, by rule."""

    def __init__(self) -> None:
        self.tried: Counter[str] = Counter()
        self.changed: Counter[str] = Counter()
        #: A rule's processor time, over that of planning the same query.
        self.costs: dict[str, list[float]] = defaultdict(list)

    def add(self, con: duckdb.DuckDBPyConnection, query: str) -> None:
        catalog = planning.catalog(con)

        def lineage(text: str) -> object:
            found = plan(CREATE + text, catalog).lineage
            return planning.columns(found), planning.steering(found), planning.gaps(found)

        expected = lineage(query)
        started = time.process_time()
        lineage(query)
        planning_time = time.process_time() - started
        tree = sqlglot.parse_one(query, read="duckdb")
        if lineage(tree.sql("duckdb")) != expected:
            return
        options = {"schema": schema_of(con), "dialect": "duckdb", "isolate_tables": False}
        for rule in RULES:
            name, copy = rule.__name__, tree.copy()
            taken = {key: options[key] for key in inspect.getfullargspec(rule).args if key in options}
            self.tried[name] += 1
            try:
                started = time.process_time()
                rewritten: exp.Expr = rule(copy, **taken)
                self.costs[name].append((time.process_time() - started) / planning_time)
                is_same = lineage(rewritten.sql("duckdb")) == expected
            except Exception:
                is_same = False
            self.changed[name] += not is_same
            if name == "qualify":
                if not is_same:
                    return
                tree = rewritten


def schema_of(con: duckdb.DuckDBPyConnection) -> MappingSchema:
    tables: dict[str, dict[str, str]] = defaultdict(dict)
    listing = "SELECT table_name, column_name, data_type FROM duckdb_columns() WHERE NOT internal"
    for table, column, type_ in con.execute(listing).fetchall():
        tables[table][exp.to_identifier(column, quoted=True).sql("duckdb")] = type_
    return MappingSchema(dict(tables), dialect="duckdb")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--queries", type=int, default=100)
    args = parser.parse_args()
    logging.getLogger("sqlglot").setLevel(logging.ERROR)
    comparison = Comparison()
    for setup, query in queries(args.queries):
        with scratch_folder(), planning.connect(setup) as con:
            try:
                con.execute(CREATE + query).fetchall()
                comparison.add(con, query)
            except (duckdb.BinderException, duckdb.NotImplementedException, sqlglot.errors.SqlglotError):
                continue
    print(f"sqlglot {sqlglot.__version__}\n{'rule':<24}{'changed':>8}{'of':>6}{'time, over planning':>22}")
    for name, changed in comparison.changed.most_common():
        cost = statistics.median(comparison.costs[name])
        print(f"{name:<24}{changed:>8}{comparison.tried[name]:>6}{cost:>22.0%}")


if __name__ == "__main__":
    main()

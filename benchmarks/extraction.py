"""Times column lineage for the TPC-DS queries as CTAS, beside other tools, in one run.

usage: python benchmarks/extraction.py [--rounds N]

Our time includes parsing and every question to the live catalog; the other tools get the schema
ready-made, as our second row does.
polyglot-sql and openlineage-sql are timed if they are installed. The figure is the median, over the
queries, of each one's best round, in processor time.
"""

from __future__ import annotations

import argparse
import statistics
import time
from collections.abc import Callable
from importlib.metadata import version
from importlib.util import find_spec

import duckdb
import tpc
from sqlglot.lineage import lineage
from sqlglot.schema import MappingSchema

from lineage_db.engine.cache import CatalogCache
from lineage_db.engine.catalog import LiveCatalog
from lineage_db.engine.decorators import RecordingCatalog
from lineage_db.planner import plan

Tool = Callable[[], object]
PLANNER_ALONE = "lineage-db, schema given"


def tools_for(query: str, con: duckdb.DuckDBPyConnection, facts: CatalogCache) -> dict[str, Tool]:
    sql = f"CREATE OR REPLACE TABLE result AS {query}"
    con.execute(sql)
    schema: dict[str, dict[str, str]] = {}
    for table, column, type_ in con.execute(
        "SELECT table_name, column_name, data_type FROM duckdb_columns() WHERE NOT internal"
    ).fetchall():
        if table != "result" and table in query.lower():
            schema.setdefault(table, {})[column] = type_
    mapping = MappingSchema(dict(schema), dialect="duckdb")
    remembered = RecordingCatalog(LiveCatalog(con, facts))
    tools: dict[str, Tool] = {
        "lineage-db": lambda: plan(sql, LiveCatalog(con, facts)),
        PLANNER_ALONE: lambda: plan(sql, remembered),
        "sqlglot": lambda: lineage(None, query, schema=mapping, dialect="duckdb"),
    }
    if find_spec("polyglot_sql"):
        import polyglot_sql

        tables = [
            {"name": table, "columns": [{"name": name, "type": type_} for name, type_ in columns.items()]}
            for table, columns in schema.items()
        ]
        tools["polyglot-sql"] = lambda: polyglot_sql.analyze_query(
            query, {"dialect": "duckdb", "schema": {"tables": tables}}
        )
    if find_spec("openlineage_sql"):
        import openlineage_sql

        tools["openlineage-sql"] = lambda: openlineage_sql.parse([sql], dialect="generic")
    return tools


def best_times(tools: dict[str, Tool], rounds: int) -> dict[str, float]:
    """In milliseconds. The tools take turns, so that a busy machine slows them alike."""
    best: dict[str, float] = {}
    for _ in range(rounds):
        for name, tool in tools.items():
            start = time.process_time()
            try:
                tool()
            except Exception:
                if name.startswith("lineage-db"):
                    raise
                continue
            best[name] = min(best.get(name, float("inf")), (time.process_time() - start) * 1000)
    return best


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--rounds", type=int, default=5)
    args = parser.parse_args()
    queries = tpc.queries("tpcds")
    times: dict[str, list[float]] = {}
    with duckdb.connect() as con:
        con.execute(";".join(tpc.tpcds_tables()))
        for query in queries:
            for name, best in best_times(tools_for(query, con, CatalogCache("memory")), args.rounds).items():
                times.setdefault(name, []).append(best)
    medians = {name: statistics.median(found) for name, found in times.items()}
    print(f"DuckDB {duckdb.__version__}, {len(queries)} queries")
    print(f"{'tool':<26}{'done':>6}{'median ms':>11}{'times ours':>12}")
    for name, median in medians.items():
        label = name if name.startswith("lineage-db") else f"{name} {version(name)}"
        print(f"{label:<26}{len(times[name]):>6}{median:>11.2f}{median / medians['lineage-db']:>12.2f}")


if __name__ == "__main__":
    main()

"""Counts the statements for which the planner is exact, in two ways that need nothing but this repository.

usage: python benchmarks/exactness.py [--queries N] [--seed S]

Labelled statements have every column's sources written down, so they show an edge too many as well as one too
few. The labels are model-made, and the planner was developed against them.
Random queries need no labels: DuckDB runs each again with one source column or field changed, and any result
that changes must have an edge. That shows only edges that are missing.
"""

from __future__ import annotations

import argparse
import random
import sys
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

import duckdb
from harness import scratch_folder

from lineage_db.engine.cache import CatalogCache

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
from planner import cases, experiments, generator, planning


def check_case(case: cases.Case) -> bool:
    with scratch_folder(), planning.connect(case.setup) as con:
        cases.check(case, planning.run(con, case.sql).lineage)
    return True


def count(what: str, checks: Iterable[Callable[[], bool]]) -> int:
    """Print how many checks pass, and return how many fail. One that returns False is not counted."""
    passed = failed = 0
    for check in checks:
        try:
            passed += check()
        except AssertionError as error:
            failed += 1
            print("  wrong:", error or check)
    print(f"{passed:>6,} of {passed + failed:>6,} {what}", flush=True)
    return failed


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--queries", type=int, default=800, help="a quarter as many are over nested values")
    parser.add_argument("--seed", default="exactness")
    args = parser.parse_args()
    print(f"DuckDB {duckdb.__version__}")
    labelled = (partial(check_case, case) for case in cases.read_cases() if case.can_run)
    failed = count("labelled statements have exactly their edges", labelled)
    with planning.connect(generator.MACROS) as con:
        cache = CatalogCache("memory")
        for what, check, number in (
            ("random queries lack no edge between columns", experiments.check_columns, args.queries),
            ("random queries lack no edge between fields", experiments.check_fields, args.queries // 4),
        ):
            chances = (random.Random(f"{args.seed}:{n}") for n in range(number))
            failed += count(what, (partial(check, con, cache, chance) for chance in chances))
    sys.exit(failed > 0)


if __name__ == "__main__":
    main()

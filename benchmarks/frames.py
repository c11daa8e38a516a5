"""What following frames costs: the same code in two processes, one of which has no lineage_db.

It needs Python 3.12 or later. With `--cpu` it compares processor time, for a machine that is busy.
"""

from __future__ import annotations

import contextlib
import resource
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from harness import Result, compare

CLOCK = time.process_time if "--cpu" in sys.argv else time.perf_counter
TABLES = """
CREATE TABLE orders_{rows} AS
SELECT n AS id, n % 50 AS shop, (n * 7 % 100)::DOUBLE AS price, (n % 9 + 1)::DOUBLE AS quantity,
       'item ' || n % 1000 AS item, TIMESTAMP '2025-01-01' + INTERVAL (n % 365) DAY AS sold
FROM range({rows}) _(n);
CREATE OR REPLACE TABLE shops AS SELECT n AS shop, n % 5 AS region FROM range(50) _(n);
"""


def with_pandas(con: Any, rows: int) -> None:
    import numpy as np

    frame, shops = con.sql(f"FROM orders_{rows}").df(), con.sql("FROM shops").df()
    frame = frame.rename(columns={"id": "order_id"})
    frame["total"] = frame["price"] * frame["quantity"]
    frame["item"] = frame["item"].str.upper()
    frame["month"] = frame["sold"].dt.month
    frame["big"] = np.where(frame["total"] > 100, 1, 0)
    frame.loc[frame["quantity"] > 8, "price"] = 0.0
    frame["price"] = frame["price"].fillna(frame["price"].mean())
    frame = frame[frame["quantity"] > 1]
    frame = frame.merge(shops, on="shop", how="left")
    frame = frame.assign(net=lambda each: each["total"] * 0.8)
    frame["share"] = frame["total"] / frame.groupby("shop")["total"].transform("sum")
    frame = frame.sort_values(["shop", "sold"])
    frame["before"] = frame.groupby("shop")["total"].shift(1)
    frame["running"] = frame["total"].cumsum()
    frame = frame.astype({"quantity": "int64"})
    frame = frame.drop(columns=["sold"])
    frame = frame.drop_duplicates("order_id")
    frame = frame.query("month < 12")
    frame = frame.groupby(["region", "month"]).agg(net=("net", "sum"), share=("share", "max"))
    frame = frame.reset_index()
    con.execute("CREATE OR REPLACE TABLE mart AS FROM frame")


def with_polars(con: Any, rows: int) -> None:
    import polars as pl

    frame, shops = con.sql(f"FROM orders_{rows}").pl(), con.sql("FROM shops").pl()
    frame = frame.rename({"id": "order_id"})
    frame = frame.with_columns(total=pl.col("price") * pl.col("quantity"))
    frame = frame.with_columns(pl.col("item").str.to_uppercase())
    frame = frame.with_columns(month=pl.col("sold").dt.month())
    frame = frame.with_columns(big=pl.col("total") > 100)
    frame = frame.with_columns(price=pl.when(pl.col("quantity") > 8).then(0.0).otherwise("price"))
    frame = frame.with_columns(pl.col("price").fill_null(pl.col("price").mean()))
    frame = frame.filter(pl.col("quantity") > 1)
    frame = frame.join(shops, on="shop", how="left")
    frame = frame.with_columns(net=pl.col("total") * 0.8)
    frame = frame.with_columns(share=pl.col("total") / pl.col("total").sum().over("shop"))
    frame = frame.sort("shop", "sold")
    frame = frame.with_columns(before=pl.col("total").shift(1).over("shop"))
    frame = frame.with_columns(running=pl.col("total").cum_sum())
    frame = frame.cast({"quantity": pl.Int64})
    frame = frame.drop("sold")
    frame = frame.unique("order_id")
    frame = frame.filter(pl.col("month") < 12)
    frame = frame.group_by("region", "month").agg(pl.col("net").sum(), pl.col("share").max())
    frame = frame.sort("region")
    con.execute("CREATE OR REPLACE TABLE mart AS FROM frame")


def located_writes(con: Any) -> float:
    frame = con.sql("SELECT n::DOUBLE AS a, n AS b FROM range(1000000) _(n), (FROM shops LIMIT 1)").df()
    started = CLOCK()
    for row in range(1000):
        frame.loc[row, "a"] = 0.5
    return CLOCK() - started


def no_frames(con: Any) -> None:
    """Calls, loops and exceptions, in a process that follows frames of both libraries."""

    def parsed(text: str) -> int:
        return int(text)

    counts: dict[int, int] = {}
    for number in range(100_000):
        try:
            key = parsed(str(number % 1000) if number % 10 else "")
        except ValueError:
            key = 0
        counts[key] = counts.get(key, 0) + 1


def polars_rows(con: Any) -> float:
    frame = con.sql("FROM orders_500000 LIMIT 100000").pl().select("price", "quantity")
    started = CLOCK()
    sum(price * quantity for price, quantity in frame.iter_rows())
    return CLOCK() - started


def repeated(work: Callable[[Any], None], con: Any) -> None:
    for _ in range(10):
        work(con)


#: The work, the most that it may take, and its rounds. A small margin needs many.
CASES: dict[str, tuple[Callable[[Any], float | None], float, int]] = {
    "pandas: 20 steps on 500,000 rows": (partial(with_pandas, rows=500_000), 1.1, 9),
    "polars: 20 steps on 500,000 rows": (partial(with_polars, rows=500_000), 1.1, 9),
    "pandas: 20 steps on 10 rows": (partial(repeated, partial(with_pandas, rows=10)), 2, 7),
    "polars: 20 steps on 10 rows": (partial(repeated, partial(with_polars, rows=10)), 2, 7),
    "1,000 .loc writes on a million rows": (located_writes, 1.2, 21),
    "polars: a loop over 100,000 rows": (polars_rows, 1.1, 21),
    "Python that touches no frame": (no_frames, 1.01, 101),
}


def serve(module: str) -> None:
    """Run each case that is named on the input, and print its seconds. Any other line asks for the memory."""
    con = __import__(module).connect()
    for rows in (10, 500_000):
        con.execute(TABLES.format(rows=rows))
    with_pandas(con, 10)  # so that each case finds both libraries watched, whichever are chosen
    with_polars(con, 10)
    for line in sys.stdin:
        if line.strip() not in CASES:
            print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, flush=True)
            continue
        started = CLOCK()
        seconds = CASES[line.strip()][0](con)
        print(seconds or CLOCK() - started, flush=True)


@contextlib.contextmanager
def worker(module: str) -> Iterator[Callable[[str], float]]:
    command = [sys.executable, __file__, "--serve", module, *sys.argv[1:]]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:

        def ask(case: str) -> float:
            assert process.stdin and process.stdout
            print(case, file=process.stdin, flush=True)
            return float(process.stdout.readline())

        yield ask


def main() -> bool:
    if sys.version_info < (3, 12):
        print("skipped: frames are followed by default from Python 3.12 on")
        return False
    words = [word for word in sys.argv[1:] if not word.startswith("--")]
    results: list[Result] = []
    with worker("lineage_db") as ours, worker("duckdb") as plain:
        for name, (_, target, rounds) in CASES.items():
            if all(word in name for word in words):
                results.append(
                    compare(name, partial(ours, name), partial(plain, name), rounds=rounds, target=target)
                )
        memory = ours("memory") / plain("memory")
    print(f"{'peak memory':<58} {memory:6.2f}x  target 1.20x {'met' if memory <= 1.2 else 'MISSED'}")
    return memory > 1.2 or any(result.ratio > (result.target or 0) for result in results)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--serve"]:
        serve(sys.argv[2])
    else:
        sys.exit(main())

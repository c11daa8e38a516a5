"""What looking for secrets costs a statement, and that it grows no faster than the text.

python benchmarks/redact.py
"""

from __future__ import annotations

import time
from collections.abc import Callable
from functools import partial

from harness import compare

from lineage_db.text.redact import scrub, scrub_text

STATEMENT = (
    "CREATE OR REPLACE TABLE t AS SELECT o_orderkey, sum(l_extendedprice * (1 - l_discount)) AS revenue "
    "FROM orders JOIN lineitem ON l_orderkey = o_orderkey WHERE o_orderdate < '1995-03-15' GROUP BY ALL"
)
#: Repeated, each is a text that would make a careless pattern or parser start over again and again.
AWKWARD = ("a://b:", "password = f(", "token='", "token: {", "'token',", "\\", "eyJ")


def cpu_seconds(function: Callable[[str], str], *texts: str) -> float:
    started = time.process_time()
    for text in texts:
        function(text)
    return time.process_time() - started


def main() -> None:
    for name, ending in (("no secret", ""), ("a secret", " HAVING token = 'x'")):
        texts = [f"{STATEMENT}{ending} LIMIT {number}" for number in range(1000)]
        print(f"a new statement of 200 characters with {name}: {cpu_seconds(scrub, *texts) * 1e3:.1f} µs")
    for function in (scrub, scrub_text):
        for unit in AWKWARD:
            long, short = (f"token@ {unit * (size // len(unit))}" for size in (40_000, 10_000))
            compare(
                f"{function.__name__} of {unit!r} repeated, 40 kB / 10 kB",
                partial(cpu_seconds, function, long),
                partial(cpu_seconds, function, short),
                rounds=3,
                target=6,
            )


if __name__ == "__main__":
    main()

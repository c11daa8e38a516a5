"""What looking for secrets costs a statement, and that it grows no faster than the text.

python benchmarks/redact.py
"""

from __future__ import annotations

import timeit
from functools import partial

from harness import compare

from lineage_db.text.redact import scrub, scrub_text

STATEMENT = (
    "CREATE OR REPLACE TABLE t AS SELECT o_orderkey, sum(l_extendedprice * (1 - l_discount)) AS revenue "
    "FROM orders JOIN lineitem ON l_orderkey = o_orderkey WHERE o_orderdate < '1995-03-15' GROUP BY ALL"
)
#: Repeated, each is a text that would make a careless pattern or parser start over again and again.
AWKWARD = ("a://b:", "password = f(", "token='", "token: {", "'token',", "\\", "eyJ")


def main() -> None:
    for name, sql in (("no secret", STATEMENT), ("a secret", f"{STATEMENT} HAVING token = 'x'")):
        seconds = min(timeit.repeat(partial(scrub, sql), number=200, repeat=10)) / 200
        print(f"a statement of {len(sql)} characters with {name}: {seconds * 1e6:.1f} µs")
    for function in (scrub, scrub_text):
        for unit in AWKWARD:
            long, short = (f"token@ {unit * (size // len(unit))}" for size in (40_000, 10_000))
            compare(
                f"{function.__name__} of {unit!r} repeated, 40 kB / 10 kB",
                lambda text=long, function=function: function(text) and None,
                lambda text=short, function=function: function(text) and None,
                rounds=3,
                target=6,
            )


if __name__ == "__main__":
    main()

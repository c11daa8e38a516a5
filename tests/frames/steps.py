"""The cases of `cases/`, each a line: code ## column ## its sources ## what must at least steer it.

The code gets the tables below as frames, and leaves one in `r`. "-" is no source, and "?" asks for a gap.
Run as a program, it prints what every case gives, warns of and raises: `steps.py plain|followed FOLDER`.
"""

import re
import runpy
import sys
import warnings
from pathlib import Path
from typing import NamedTuple

TABLES = """
CREATE TABLE o AS
SELECT n AS id, n % 3 AS k, (n * 5 % 11)::DOUBLE AS p, (9 - n)::DOUBLE AS q, 'n ' || n AS s
FROM range(8) _(n);
CREATE TABLE c AS SELECT n AS k, (n * 4)::DOUBLE AS p FROM range(3) _(n);
CREATE TABLE e AS
SELECT TIMESTAMP '2024-02-27' + INTERVAL (n) DAY AS ts, n % 2 AS k, (n + 1)::DOUBLE AS v FROM range(6) _(n);
"""
FETCH = {"pandas": "df", "polars": "pl", "arrow": "to_arrow_table"}
HEAD = """\
import numpy as np, pandas as pd, polars as pl, pyarrow as pa, pyarrow.compute as pc
C = pl.col
{names} = [con.sql("FROM " + name).{fetch} for name in {tables}]
"""


class Case(NamedTuple):
    library: str
    number: int
    code: str
    column: str
    sources: list
    steering: list

    @property
    def name(self):
        return f"{self.library}_{self.number}"

    def run(self, con, folder, tail=""):
        tables = [name for name in "oce" if name == "o" or re.search(rf"\b{name}\b", self.code)]
        head = HEAD.format(names=f"[{', '.join(tables)}]", fetch=f"{FETCH[self.library]}()", tables=tables)
        path = Path(folder, f"{self.name}.py")
        path.write_text(f"{head}{self.code}\n{tail}\n")
        return runpy.run_path(str(path), {"con": con})["r"]


def read(name):
    for number, line in enumerate(
        Path(__file__).with_name("cases").joinpath(name).read_text().splitlines(), 1
    ):
        if line.startswith("# "):
            library = line[2:]
        else:
            code, column, sources, *steering = line.split(" ## ")
            sources = sources.replace("-", "").split()
            yield Case(
                library, number, code.replace("\\n", "\n"), column, sources, " ".join(steering).split()
            )


CASES = [case for library in FETCH for case in read(f"{library}.txt")]
#: What a wrapper around a library's methods would change.
HABITS = [
    "o['p'][0] = 5; r = o",
    "o['p'].fillna(0, inplace=True); r = o",
    "o[o.q > 2]['p'] = 1; r = o",
    "o['p'].loc[0] = 1; o['q'].iloc[0] = 2; r = o",
    "def f(d):\n    d['p'][0] = 5\n    limit = 3\n    return d.query('q > @limit')\nr = f(o)",
    "r = o[o.sort_values('q').q > 2]",
    "r = o['nothing']",
    "r = o.merge(c, on='nothing')",
    "o.loc[:, 'k'] = 'text'; r = o",
    "o.extra = [1] * 8; r = o",
    "import pickle; o.attrs['a'] = 1; r = pickle.dumps(o[['id', 'p']].assign(t=o.p * 2))",
    "r = pl.from_pandas(o).select(C('p').map_elements(lambda x: x + 1, return_dtype=pl.Float64))",
    "r = pa.table(o).select(['nothing'])",
    "r = pa.table(o).select()",
    "import pickle; r = pickle.loads(pickle.dumps(pa.table))(o).column_names",
]


def outcome(case, con, folder):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            found = case.run(con, folder)
            found = found.collect() if hasattr(found, "explain") else found
            if case.library != "pandas" and hasattr(found, "schema"):  # the order of groups is not fixed
                import pyarrow as pa

                found = type(found), sorted(map(repr, pa.table(found).to_pylist()))
            shown = repr((found, getattr(found, "attrs", None), getattr(found, "dtypes", None)))
        except Exception as error:
            shown = repr(error)
    return shown, [(each.category.__name__, Path(each.filename).name, each.lineno) for each in caught]


if __name__ == "__main__":
    import duckdb

    if sys.argv[1] == "followed":
        import lineage_db as duckdb
    connection = duckdb.connect()
    connection.execute(TABLES)
    habits = [Case("pandas", -number, code, "", [], []) for number, code in enumerate(HABITS)]
    for each in [*habits, *CASES]:
        if not any(word in each.code for word in ("now()", "unique('k')")):
            print(repr((each.code, outcome(each, connection, sys.argv[2]))))

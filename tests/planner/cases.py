"""The labelled statements in `fixtures/`. Each runs on DuckDB, and must give exactly the lineage it states.

A file starts with its setup. A case is

    -- case: what it shows        (ends in [2.0] if DuckDB 1.5 lacks the syntax)
    statements; the last is planned, and one that starts with a query is `CREATE TABLE r AS` it;
    -- column = table.column ...  (every column that has sources; `@name` is a file)
    -- also: relations that are read and give no column
    -- steers: table.column:SUBTYPE ...   (checked if present)
    -- gaps: CODE or CODE:column ...
"""

import re
from pathlib import Path
from typing import NamedTuple

from planner import planning

from lineage_db.engine import compat

QUERY = re.compile(
    r"(?i)\(|(select|from|pivot|unpivot|values|with(?![^;]*\b(insert|update|delete|merge)\b))\b"
)


class Case(NamedTuple):
    title: str
    setup: str
    sql: str
    expected: dict

    @property
    def can_run(self):
        return compat.IS_2 or not self.title.endswith("[2.0]")


def read_cases():
    for path in sorted(Path(__file__).with_name("fixtures").glob("*.sql")):
        setup, *cases = re.split(r"(?m)^-- case: ", path.read_text(encoding="utf-8"))
        for case in cases:
            title, *lines = case.strip().splitlines()
            *before, sql = (
                "\n".join(line for line in lines if not line.startswith("--")).rstrip(";").split(";\n")
            )
            notes = [re.split(r" = |: ", line[3:], maxsplit=1) for line in lines if line.startswith("-- ")]
            sql = f"CREATE TABLE r AS {sql}" if QUERY.match(sql) else sql
            expected = {key: set(value.split()) for key, value in notes}
            yield Case(f"{path.stem}: {title}", ";\n".join([setup, *before]), sql, expected)


def check(case, lineage):
    expected = dict(case.expected)
    also, steers = expected.pop("also", set()), expected.pop("steers", None)
    assert planning.gaps(lineage) == expected.pop("gaps", set())
    assert planning.columns(lineage) == expected
    own = {planning.short(target.relation) for target in lineage.targets if target.within}
    givers = {source.rpartition(".")[0] for sources in expected.values() for source in sources}
    assert planning.tables(lineage) - own == (givers | also) - own
    if steers is not None:
        assert planning.steering(lineage) == steers - {"none"}

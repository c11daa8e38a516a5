"""Each case in `fixtures/` runs on DuckDB, and must give exactly the lineage that it states.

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

import pytest
from planner import planning

from lineage_db.engine import compat
from lineage_db.model import with_expressions
from lineage_db.planner import plan
from lineage_db.planner.parsing import plain
from lineage_db.text.literals import shaped, value_of, with_literals

QUERY = re.compile(
    r"(?i)\(|(select|from|pivot|unpivot|values|with(?![^;]*\b(insert|update|delete|merge)\b))\b"
)


def read_cases():
    for path in sorted(Path(__file__).with_name("fixtures").glob("*.sql")):
        setup, *cases = re.split(r"(?m)^-- case: ", path.read_text(encoding="utf-8"))
        for case in cases:
            title, *lines = case.strip().splitlines()
            *before, sql = (
                "\n".join(line for line in lines if not line.startswith("--")).rstrip(";").split(";\n")
            )
            notes = [re.split(r" = |: ", line[3:], maxsplit=1) for line in lines if line.startswith("-- ")]
            marks = pytest.mark.skipif(title.endswith("[2.0]") and not compat.IS_2, reason="needs DuckDB 2.0")
            sql = f"CREATE TABLE r AS {sql}" if QUERY.match(sql) else sql
            expected = {key: set(value.split()) for key, value in notes}
            yield pytest.param(
                ";\n".join([setup, *before]), sql, expected, id=f"{path.stem}: {title}", marks=marks
            )


@pytest.mark.parametrize(("setup", "sql", "expected"), list(read_cases()))
def test_case(setup, sql, expected, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    expected = dict(expected)
    also, steers, gaps = (
        expected.pop("also", set()),
        expected.pop("steers", None),
        expected.pop("gaps", set()),
    )
    with planning.connect(setup) as con:
        con.execute(sql).fetchall()
        catalog = planning.catalog(con)
        by_sqlglot = plan(sql, catalog).lineage
        monkeypatch.setattr(plain, "parse_standard", lambda text: None)
        by_engine = plan(sql, catalog).lineage

    assert planning.gaps(by_sqlglot) == gaps
    assert planning.columns(by_sqlglot) == expected
    own = {planning.short(target.relation) for target in by_sqlglot.targets if target.within}
    givers = {source.rpartition(".")[0] for sources in expected.values() for source in sources}
    assert planning.tables(by_sqlglot) - own == (givers | also) - own
    if steers is not None:
        assert planning.steering(by_sqlglot) == steers - {"none"}
    assert by_engine == by_sqlglot


@pytest.mark.parametrize(("setup", "sql", "_"), [c for c in read_cases() if shaped(c.values[1]).literals])
def test_a_plan_holds_for_other_values_of_its_free_literals(setup, sql, _, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with planning.connect(setup) as con:
        con.execute(sql).fetchall()
        catalog = planning.catalog(con)
        first = plan(sql, catalog)
        fixed = first.fixed_literals
        free = [text for text in shaped(sql).literals if fixed is not None and value_of(text) not in fixed]
        others = {text: f"'other{n}'" if "'" in text else str(900 + n) for n, text in enumerate(free)}
        fresh = plan(with_literals(sql, others), catalog) if others else first

    reused = with_expressions(first.lineage, lambda text: with_literals(text, others))
    assert repr(reused) == repr(fresh.lineage)
    assert fresh.fixed_literals == fixed

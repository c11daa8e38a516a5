"""Plans the labelled statements of `cases.py` with both parsers, and with other literals."""

import pytest
from planner import cases, planning

from lineage_db.model import with_expressions
from lineage_db.planner import plan
from lineage_db.planner.parsing import plain
from lineage_db.text.literals import shaped, value_of, with_literals


@pytest.mark.parametrize("case", list(cases.read_cases()), ids=lambda case: case.title)
def test_case(case, tmp_path, monkeypatch):
    if not case.can_run:
        pytest.skip("needs DuckDB 2.0")
    monkeypatch.chdir(tmp_path)
    with planning.connect(case.setup) as con:
        con.execute(case.sql).fetchall()
        catalog = planning.catalog(con)
        by_sqlglot = plan(case.sql, catalog)
        assert_holds_for_other_literals(by_sqlglot, case.sql, catalog)
        monkeypatch.setattr(plain, "parse_standard", lambda text: None)
        by_engine = plan(case.sql, catalog)

    cases.check(case, by_sqlglot.lineage)
    assert by_engine.lineage == by_sqlglot.lineage


def assert_holds_for_other_literals(first, sql, catalog):
    """With other values for the literals that a plan does not fix, it differs only in those values."""
    fixed = first.fixed_literals
    free = [text for text in shaped(sql).literals if fixed is not None and value_of(text) not in fixed]
    others = {text: f"'other{n}'" if "'" in text else str(900 + n) for n, text in enumerate(free)}
    if others:
        fresh = plan(with_literals(sql, others), catalog)
        reused = with_expressions(first.lineage, lambda text: with_literals(text, others))
        assert (repr(reused), fixed) == (repr(fresh.lineage), fresh.fixed_literals)

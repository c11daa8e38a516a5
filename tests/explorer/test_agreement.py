"""A saved page works out impact by itself. On generated histories, it must be `lineage_impact`'s."""

import os
import random

import pyarrow
import pytest

import lineage_db
from lineage_db.capture.access import report
from lineage_db.history.events import Reported
from lineage_db.model import Gap, LineageKind, QueryLineage, Relation, Source, Target

pytestmark = pytest.mark.long

#: More of them: EXPLORER_HISTORIES=50 pytest tests/explorer/test_agreement.py
HISTORIES = int(os.environ.get("EXPLORER_HISTORIES", "3"))
QUESTIONS = 8
#: `t` is a new name; `s`, `u` and `w` are tables, and `x` and `y` columns.
STATEMENTS = [
    "CREATE TABLE {t} AS SELECT {x} AS a, {y} + 1 AS b, 1 AS c FROM {s}",
    "CREATE TABLE {t} AS SELECT a, b, c FROM {s} WHERE {x} > 0",
    "CREATE TABLE {t} AS SELECT {x} AS a, sum({y}) AS b, count(*) AS c FROM {s} GROUP BY 1",
    "CREATE TABLE {t} AS SELECT p.a, q.{x} AS b, p.c FROM {s} p JOIN {u} q ON p.{y} = q.a",
    "CREATE TABLE {t} AS SELECT 1 AS a, 2 AS b, count(*) AS c FROM {s}",
    "CREATE TABLE {t} AS SELECT p.a, n AS b, p.{x} AS c FROM {s} p, frame",
    "CREATE VIEW v_{t} AS SELECT {x} FROM {s} ORDER BY {y}",
    "CREATE OR REPLACE TABLE {s} AS SELECT a, {x} AS b, 0 AS c FROM {u}",
    "INSERT INTO {s} (a) SELECT {x} FROM {u}",
    "UPDATE {s} SET {x} = {y} + 1 WHERE c > 0",
    "UPDATE {s} p SET b = q.{x} FROM {u} q WHERE p.a = q.{y}",
    "DELETE FROM {s} p USING {u} q WHERE p.{x} = q.{y}",
    "SELECT {x} FROM {s} WHERE {y} > 0",
    "gap",
    "unmapped",
    "possible",
]


def generate(con, chance):
    con.execute("CREATE TABLE t0 AS SELECT 1 AS a, 2 AS b, 3 AS c; CREATE TABLE t1 AS FROM t0")
    con.register("frame", pyarrow.table({"n": [1]}))
    tables = ["t0", "t1"]
    for index, template in enumerate(chance.sample(STATEMENTS, 14), 2):
        (s, u), (x, y), t = chance.sample(tables, 2), chance.sample("abc", 2), f"t{index}"
        if template == "gap":
            con.execute(f"CREATE TABLE {t} AS SELECT a, b, c FROM {s}")
            lineage = QueryLineage(
                LineageKind.DML, (), (Gap("PARTIAL_SCAN", "", table(t), chance.choice([x, None])),)
            )
            report(con, "SCAN", [Reported(lineage, t, "inferred")])
        elif template == "unmapped":
            con.execute(f"CREATE TABLE {t}(a INT, b INT, c INT)")
            lineage = QueryLineage(LineageKind.DML, (Target(table(t), (Source(table(s), ()),)),))
            report(con, "SCAN", [Reported(lineage, t, "declared")])
        elif template == "possible":
            with con.lineage.job(t):
                con.execute(f"CREATE TABLE {t}(a INT, b INT, c INT); FROM {s}").fetchall()
                con.executemany(f"INSERT INTO {t} VALUES (?, ?, ?)", [(1, 2, 3), (4, 5, 6)])
        else:
            con.execute(template.format(t=t, s=s, u=u, x=x, y=y)).fetchall()
        if template.startswith("CREATE TABLE") or template.islower():
            tables.append(t)
    return tables


def table(name):
    return Relation("db", "main", name, location=os.path.realpath("db.duckdb"))


def expected(con, name):
    """For each object or reader: its effect and distance, and the columns whose values change."""
    rows = con.execute(
        "SELECT object_domain, object_name, column_name, effect, distance FROM lineage_impact(?)", [name]
    ).fetchall()
    return sorted(
        (
            shown.removeprefix("db.main."),
            effect,
            distance,
            sorted(
                row[2] for row in rows if row[1] == shown and row[2] and row[3] == "VALUES" and "." in name
            ),
        )
        for _, shown, column, effect, distance in rows
        if column is None
    )


def listed(ui):
    for more in ui.section("Impact").locator(".more").all():
        more.click()
    entries = (
        ui.section("Impact")
        .locator(".entry")
        .evaluate_all(
            "all => all.map(entry => ['.name', '.badge', '.note', '.detail'].map("
            "part => entry.querySelector(part)?.textContent ?? ''))"
        )
    )
    effects = {"rows only": "ROWS", "may be affected": "UNKNOWN"}
    return sorted(
        (
            name,
            effects.get(badge, "VALUES"),
            int(hops.split()[0]),
            sorted(set(detail.split(", ")) - {""}),
        )
        for name, badge, hops, detail in entries
        if hops
    )


@pytest.mark.parametrize("seed", range(HISTORIES))
def test_a_saved_page_has_the_impact_of_the_macro(ui, history, seed, monkeypatch):
    monkeypatch.setenv("LINEAGE_DB_RECORD_READS", "1")
    chance = random.Random(seed)
    made = history(lambda con: {"tables": generate(con, chance)})
    names = [name + column for name in made.tables[:5] for column in ("", ".a", ".b", ".c")]
    ui.open(made.saved)
    with lineage_db.connect(made.path, read_only=True) as con:
        answers = {name: expected(con, name) for name in chance.sample(names, QUESTIONS)}
    assert any(answers.values())
    for name, answer in answers.items():
        ui.find(f"db.main.{name}")
        assert listed(ui) == answer, name

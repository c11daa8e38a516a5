"""What the page is given."""

import json
import re

import pytest

import lineage_db
from lineage_db.errors import LineageError
from lineage_db.explorer.routes import respond
from lineage_db.explorer.start import find
from lineage_db.explorer.static import write_html

pytestmark = pytest.mark.slow


def get(con, route, **query):
    status, content_type, body = respond(con, f"data/{route}", {k: str(v) for k, v in query.items()})
    assert (status, content_type) == (200, "application/json"), body
    return json.loads(body)


def embedded(page):
    return json.loads(re.search(r'<script id="data" type="application/json">(.*?)</script>', page)[1])


def latest_objects(page):
    data = embedded(page)
    objects, details = (
        [data["records"][n] for n in data["states"][0][part]] for part in ("objects", "details")
    )
    details = {each["id"]: each for each in details}
    return {each["label"]: each | details[each["id"]] for each in objects}


@pytest.mark.parametrize("is_past", [False, True])
def test_edges_and_statuses_are_those_of_trace_lineage(zoo, is_past):
    moment = {"at": zoo.early} if is_past else {}
    with lineage_db.connect(zoo.path, read_only=True) as con:
        items = {item["id"]: item for item in get(con, "listing", **moment)["objects"]}
        for details in get(con, "details", ids=",".join(items), **moment):
            items[details["id"]] |= details
        expected = con.execute(
            "SELECT source_object_name, target_object_name, source_status, type = 'INDIRECT', origin "
            "FROM trace_lineage(?, 'UPSTREAM', as_of := make_timestamptz(?::BIGINT))",
            ["scored" if is_past else "bi.public.board", moment.get("at")],
        ).fetchall()
    drawn = {
        (
            items[edge["source"]]["name"],
            item["name"],
            "REPLACED" if edge["replaced"] else items[edge["source"]]["status"],
            edge["indirect"],
            edge["origin"],
        )
        for item in items.values()
        for edge in item["inputs"]
        if edge["source"] != item["id"] and item["label"] != zoo.hostile
    }
    assert drawn == set(expected)
    assert len(drawn) == (4 if is_past else 7)


def test_answers_follow_the_history_and_leave_the_users_result_alone(con):
    assert [each["readerCount"] for each in get(con, "listing")["objects"]] == [0]
    before = get(con, "about")["revision"]
    con.execute("CREATE TABLE t AS SELECT a FROM src")
    con.execute("SELECT 42")
    assert get(con, "about")["revision"] != before
    assert ["a"] in [[name for _, name in own] for own in get(con, "columns").values()]
    assert con.fetchall() == [(42,)]


@pytest.mark.parametrize(
    ("path", "query", "status", "message"),
    [
        ("bundle/explorer.js", {}, 404, "no such page"),
        ("data/listing", {"at": "yesterday"}, 400, "microseconds"),
        ("data/listing", {"at": "9" * 30}, 400, "microseconds"),
        ("data/impact", {"id": "'"}, 400, "no object"),
        ("data/runs", {"job": "'"}, 400, "no job"),
        ("data/details", {"ids": "a," * 200}, 400, "at most 200"),
    ],
)
def test_bad_requests_are_refused(shop, path, query, status, message):
    with lineage_db.connect(shop.path, read_only=True) as con:
        answer = respond(con, path, query)
    assert answer[0] == status
    assert message in json.loads(answer[2])["error"]


def test_a_vacuumed_moment_is_refused_and_not_offered(con):
    con.execute("CREATE TABLE t AS FROM src; CREATE TABLE u AS FROM src; DROP TABLE t")
    first = get(con, "timeline")["steps"][0]["at"]
    con.lineage.vacuum()
    assert first not in [step["at"] for step in get(con, "timeline")["steps"]]
    assert b"vacuumed" in respond(con, "data/listing", {"at": str(first)})[2]


def steps(con):
    edits = (step["edits"] for step in get(con, "timeline")["steps"])
    return [[(e["name"], e["column"], e["what"], e["before"], e["after"]) for e in step] for step in edits]


def test_each_step_says_what_changed_and_a_rebuild_is_none(con):
    con.execute("CREATE TABLE other(a INT); CREATE TABLE t AS SELECT a FROM src")
    built = len(steps(con))
    assert get(con, "listing")["edits"] == []
    con.execute("""
        CREATE OR REPLACE TABLE t AS SELECT a FROM src; DROP TABLE t; CREATE TABLE t AS SELECT a FROM src;
        CREATE TABLE t__dbt_tmp AS SELECT a FROM src; ALTER TABLE t RENAME TO t__dbt_backup;
        ALTER TABLE t__dbt_tmp RENAME TO t; DROP TABLE t__dbt_backup;
    """)
    assert steps(con)[built:] == []
    con.execute("""
        INSERT INTO t FROM other; ALTER TABLE t ADD b INT; ALTER TABLE t RENAME b TO c; ALTER TABLE t DROP c;
        ALTER TABLE t RENAME TO u; DROP TABLE u;
    """)
    assert [
        [edit for edit in step if edit[2] not in ("EXPRESSION", "TYPE")] for step in steps(con)[built:]
    ] == [
        [("u", None, "SOURCE", None, "main.other")],
        [("u", "b", "COLUMN", None, "b")],
        [("u", "c", "NAME", "b", "c")],
        [("u", "c", "COLUMN", "c", None)],
        [("u", None, "NAME", "t", "u")],
        [("u", None, "OBJECT", "u", None)],
    ]


@pytest.mark.parametrize("change", ["INSERT INTO {0} VALUES (1)", "ALTER TABLE {0} RENAME TO new_{0}"])
def test_the_revision_follows_the_same_change_to_two_tables(con, change):
    con.execute("CREATE TABLE p(x INT); CREATE TABLE q(x INT); CREATE TABLE r AS FROM p, q")
    before = get(con, "about")["revision"]
    con.execute(f"{change.format('p')}; {change.format('q')}")
    assert get(con, "about")["revision"] != before


def test_a_bare_name_is_found_in_its_one_schema_and_else_the_choices_are_given(con):
    con.execute("CREATE SCHEMA a; CREATE SCHEMA b; CREATE TABLE a.orders AS FROM src")
    assert find(con, "ORDERS.b") == find(con, "shop.a.orders.b")
    con.execute("CREATE TABLE b.orders AS FROM src")
    with pytest.raises(LineageError, match=r"is in 2 schemas. Pass one of: shop.a.orders, shop.b.orders$"):
        find(con, "orders")


def test_a_page_around_one_name_holds_nothing_else(shop):
    with lineage_db.connect(shop.path, read_only=True) as con:
        page = write_html(con, "DAILY_SALES")
        with pytest.raises(LineageError, match='named "daily_sails"'):
            write_html(con, "daily_sails")
    objects = latest_objects(page)
    assert set(objects) == {"orders.csv", "products.csv", "orders", "products", "order_lines", "daily_sales"}
    assert objects["order_lines"]["omitted"] == {"up": 0, "down": 1}
    assert "customer_value" not in page


def test_a_limit_keeps_the_nearest_and_counts_the_rest(crowd):
    with lineage_db.connect(crowd.path, read_only=True) as con:
        objects = latest_objects(write_html(con, "step_10", limit=5))
    assert set(objects) == {f"step_{n}" for n in range(8, 13)}
    assert objects["step_12"]["omitted"] == {"up": 0, "down": 1}


def test_a_page_carries_the_licences_of_its_libraries(con):
    page = write_html(con, None)
    assert all(f"== {name} " in page for name in ("preact", "@dagrejs/dagre", "d3-zoom"))

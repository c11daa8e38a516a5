"""What the page is given."""

import json
import re

import pytest

import lineage_db
from lineage_db.errors import LineageError
from lineage_db.explorer.routes import respond
from lineage_db.explorer.static import write_html


def get(con, route, **query):
    status, content_type, body = respond(con, f"data/{route}", {k: str(v) for k, v in query.items()})
    assert (status, content_type) == (200, "application/json"), body
    return json.loads(body)


def embedded(page):
    return json.loads(re.search(r'<script id="data" type="application/json">(.*?)</script>', page)[1])


def latest_objects(page):
    data = embedded(page)
    return {data["objects"][n]["label"]: data["objects"][n] for n in data["states"][0]["objects"]}


@pytest.mark.parametrize("is_past", [False, True])
def test_edges_and_statuses_are_those_of_trace_lineage(zoo, is_past):
    moment = {"at": zoo.early} if is_past else {}
    with lineage_db.connect(zoo.path, read_only=True) as con:
        ids = ",".join(get(con, "outline", **moment)["overview"])
        items = {item["id"]: item for item in get(con, "objects", ids=ids, **moment)}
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
    assert get(con, "outline")["overview"] == []
    before = get(con, "about")["revision"]
    con.execute("CREATE TABLE t AS SELECT a FROM src")
    con.execute("SELECT 42")
    assert get(con, "about")["revision"] != before
    assert [hit["label"] for hit in get(con, "search", text="t.a")] == ["t"]
    assert con.fetchall() == [(42,)]


@pytest.mark.parametrize(
    ("path", "query", "status", "message"),
    [
        ("bundle/explorer.js", {}, 404, "no such page"),
        ("data/outline", {"at": "yesterday"}, 400, "microseconds"),
        ("data/outline", {"at": "9" * 30}, 400, "microseconds"),
        ("data/impact", {"id": "'"}, 400, "no object"),
        ("data/objects", {"ids": "a," * 200}, 400, "at most 200"),
    ],
)
def test_bad_requests_are_refused(shop, path, query, status, message):
    with lineage_db.connect(shop.path, read_only=True) as con:
        answer = respond(con, path, query)
    assert answer[0] == status
    assert message in json.loads(answer[2])["error"]


def test_a_vacuumed_moment_is_refused_and_not_offered(con):
    con.execute("CREATE TABLE t AS FROM src; CREATE TABLE u AS FROM src; DROP TABLE t")
    first = get(con, "moments")[0]
    con.lineage.vacuum()
    assert first not in get(con, "moments")
    assert b"vacuumed" in respond(con, "data/outline", {"at": str(first)})[2]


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

"""Which field of a source column reaches which field of a written one."""

import pytest
from planner import planning

SIGNS = {"COPY": "=", "DERIVE": "<", "LENGTH": "#"}


@pytest.fixture
def con(folder):
    with planning.connect(
        """CREATE TABLE t (k INT, txt TEXT, doc JSON, s STRUCT(p INT, q STRUCT(u INT, v INT)),
            l STRUCT(e INT, f INT)[], m MAP(TEXT, STRUCT(g INT)));
        CREATE MACRO pick(d, key) AS d ->> key;
        COPY (SELECT {a: 1, b: {c: 2}} AS body, [{e: 1, f: 2}] AS items) TO 'events.json'"""
    ) as con:
        yield con


def routes(target):
    """`x.a=s.p` for a field that is copied, and `x<s.p` for one that something is computed from."""
    found = set()
    for edge in (edge for source in planning.sources(target) for edge in source.columns):
        for field in (field for field in edge.field_edges if field.use != "NONE"):
            ends = (edge.target.name, *field.target), (edge.source.name, *field.source)
            found.add(SIGNS[field.use].join(map(".".join, ends)))
    return found


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("s", "x=s"),
        ("s.q.u", "x=s.q.u"),
        ("s['q']['v'] + 1", "x<s.q.v"),
        ("struct_extract(s, 'Q')", "x=s.q"),
        ("{a: s.q, b: {c: k + 1}}", "x.a=s.q x.b.c<k"),
        ("coalesce(s, NULL)", "x=s"),
        ("CASE WHEN s.p > 0 THEN s.q END", "x=s.q x<s.p"),
        ("greatest(s, s).p", "x<s"),
        ("struct_insert(s.q, w := k)", "x.u=s.q.u x.v=s.q.v x.w=k"),
        ("struct_update(s, q := k)", "x.p=s.p x.q=k"),
        ("row(s.p, k)", "x<s.p x<k"),
        ("l[k].e", "x=l.e x<k"),
        ("unnest(l).f", "x=l.f"),
        ("list_transform(l, lambda one: {g: one.e})", "x.g=l.e"),
        ("list_transform(l, lambda one: 1)", "x<l"),
        ("list_filter(l, lambda one: one.f > 0)[1].e", "x=l.e x<l.f"),
        ("[one.e FOR one IN l IF one.f > 0]", "x=l.e x<l.f"),
        ("list_transform([{a: k, b: txt}], lambda one: one.a)", "x<k"),
        ("m['a'].g", "x<m"),
        ("doc -> 'a'", "x=doc.a"),
        ("doc -> 'a' -> 0 ->> 'b.c'", "x=doc.a.b.c"),
        ("t.doc ->> '$.a[*].\"b c\"[#-1]'", "x=doc.a.b_c"),
        ("json_extract_string(txt, '/a/b')", "x=txt.a.b"),
        ("doc -> '/a/0/b'", "x<doc.a"),
        ("doc -> '$.a.*.b'", "x<doc.a"),
        ("doc -> '$..b'", "x<doc"),
        ("json_extract(doc, ['$.a', 'b'])", "x=doc.a x=doc.b"),
        ("doc ->> txt", "x<doc x<txt"),
        ("doc.a[0]['b']", "x=doc.a.b"),
        ("doc[txt]", "x<doc x<txt"),
        ("pick(doc, 'a')", "x=doc.a"),
        ("json_array_length(doc, '$.a')", "x<doc.a"),
        ("json_object('a', k, 'b', doc -> 'c')", "x.a=k x.b=doc.c"),
        ("json_object(txt, k)", "x<txt x<k"),
        ("json_object('a', k, 'b', txt) ->> 'b'", "x<txt"),
        ("json_merge_patch(doc, json_object('a', k))", "x=doc x.a=k"),
        ("to_json(s) -> 'q'", "x=s.q"),
        ("{a: k}::JSON", "x.a=k"),
        ("doc::STRUCT(a INT, b STRUCT(c JSON))", "x.a<doc.a x.b.c=doc.b.c"),
        ("from_json(doc -> 'a', '[{\"b\": \"JSON\"}]')", "x.b=doc.a.b"),
        ("s::STRUCT(q STRUCT(u INT))", "x.q.u<s.q.u"),
        ("unnest(from_json(doc -> 'a', '[\"json\"]')) ->> 'b'", "x=doc.a.b"),
        ("s::TEXT", "x<s"),
        ("txt::JSON", "x=txt"),
        ("(SELECT list({a: s.p} ORDER BY k) FROM t)", "x.a=s.p x<k"),
    ],
)
def test_an_expressions_fields(con, expression, expected):
    (target,) = planning.run(con, f"CREATE TABLE r AS SELECT {expression} AS x FROM t").lineage.targets
    assert routes(target) == {route.replace("_", " ") for route in expected.split()}


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("CREATE TABLE r AS SELECT s.* FROM t", "p=s.p q=s.q"),
        ("CREATE TABLE r AS SELECT unnest(s, recursive := true) FROM t", "p=s.p u=s.q.u v=s.q.v"),
        ("CREATE TABLE r AS SELECT one.e FROM t, unnest(l) AS w(one)", "e=l.e"),
        ("CREATE TABLE r AS SELECT value FROM t, json_each(doc, '$.a')", "value<doc.a"),
        (
            "CREATE TABLE r AS SELECT q.u FROM (SELECT s.q FROM t UNION ALL SELECT {u: k, v: 0} FROM t)",
            "u=s.q.u u<k",
        ),
        ("CREATE TABLE r AS SELECT to_json(w) AS x FROM (SELECT k, doc FROM t) w", "x.k=k x.doc=doc"),
        (
            "CREATE TABLE r AS SELECT body.b.c, unnest(items).e AS e FROM 'events.json'",
            "c=body.b.c e=items.e",
        ),
        ("CREATE TABLE r AS SELECT body.* FROM 'events.json'", "a=body.a b=body.b"),
        ("COPY (SELECT {a: s.p} AS x FROM t) TO 'out.parquet'", "x.a=s.p"),
        ("INSERT INTO t (s) SELECT (k, (s.p, 0)) FROM t", "s.p<k s.q.u<s.p"),
        (
            """CREATE TABLE r AS WITH RECURSIVE down AS (
                SELECT doc AS d, s.p FROM t UNION ALL SELECT d -> 'child', p FROM down WHERE d NOT NULL
            ) SELECT d ->> 'name' AS x, p FROM down""",
            "x<doc p=s.p",
        ),
    ],
)
def test_a_statements_fields(con, sql, expected):
    assert routes(planning.run(con, sql).lineage.targets[0]) == set(expected.split())


def test_fields_steer(con):
    sql = "CREATE TABLE r AS SELECT unnest(l).e AS x FROM t WHERE doc ->> 'a' = 'x' AND s.q.u > 0 ORDER BY s"
    (source,) = planning.run(con, sql).lineage.targets[0].sources
    found = {(s.column.name, s.subtype, *((f.source, f.use) for f in s.fields)) for s in source.steering}
    assert found == {
        ("doc", "FILTER", (("a",), "DERIVE")),
        ("l", "JOIN", ((), "LENGTH")),
        ("s", "FILTER", (("q", "u"), "DERIVE")),
        ("s", "SORT"),
    }


def test_plain_columns_have_no_field_edges(con):
    sql = (
        "CREATE TABLE r AS SELECT coalesce(txt, 'a') AS x, max(k) AS y, list(txt) AS z, s FROM t GROUP BY ALL"
    )
    (source,) = planning.run(con, sql).lineage.targets[0].sources
    assert {edge.fields for edge in source.columns} == {()}


def test_paths_that_multiply_fall_back_to_the_whole_value(con):
    chain = "".join(f", c{n + 1} AS (SELECT coalesce(d -> 'a', d -> 'b') AS d FROM c{n})" for n in range(40))
    sql = f"CREATE TABLE r AS WITH c0 AS (SELECT doc AS d FROM t){chain} FROM c40"
    assert routes(planning.run(con, sql).lineage.targets[0]) == {"d<doc"}

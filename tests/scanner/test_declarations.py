"""Declared lineage, and the tiers of provenance."""

import pytest
from support import python

from lineage_db import declare

MIXED = """
    {imports}
    import pandas as pd
    d.configure(schema="public", dag="shop")

    @d.sql("SELECT x AS a, y AS b FROM s", inputs=["s"], outputs=["t"], column_map=[("z", "b", "by hand")])
    def first(): ...

    @d.task(inputs=["t"], outputs=["u"], copy=["a"], description="Cleans", transform="CLEAN")
    def second():
        frame = pd.read_sql("SELECT a, b FROM t", con)
        frame["a"] = frame["b"]
        frame["c"] = frame["b"] * 2
        frame[["a", "c"]].to_sql("u", con, index=False)

    @d.task(inputs=["u"], outputs=["v"])
    def third():
        somewhere.run()

    def fourth():
        cursor.execute("CREATE TABLE w AS SELECT c FROM v")
"""
OURS = MIXED.format(imports="from lineage_db import declare as d")


def origins(found):
    return {
        f"{edge.to}.{each.to_column.column}": (each.origin.source, each.origin.confidence)
        for edge in found.weave.edges
        for each in edge.column_lineage
    }


@pytest.mark.parametrize("imports", ["from lineage_db import declare as d", "import trace_weaver as d"])
def test_declarations_win_and_inference_fills_the_rest(scan, imports):
    found = scan({"job.py": MIXED.format(imports=imports)})
    assert found.columns("public.t") == "a=public.s.x b=public.s.z"
    assert found.columns("public.u") == "a=public.t.a c=public.t.b"
    assert origins(found) == {
        "public.t.a": ("inferred_sql", 0.85),
        "public.t.b": ("declared", None),
        "public.u.a": ("declared", None),
        "public.u.c": ("inferred_code", 0.7),
        "public.v.c": ("inferred_code", 0.4),
        "public.w.c": ("inferred_sql", 0.85),
    }
    assert [edge.origin.source for edge in found.weave.edges] == ["declared"] * 3 + ["inferred_sql"]
    assert (found.jobs["shop.second"].description, found.weave.edges[1].transform.kind) == ("Cleans", "CLEAN")
    assert found.codes == []


@pytest.mark.parametrize(("switch", "gone"), [("sql_infer", "inferred_sql"), ("code_infer", "inferred_code")])
def test_a_tier_can_be_switched_off(scan, switch, gone):
    sources = {source for source, _ in origins(scan({"job.py": OURS}, **{switch: False})).values()}
    assert gone not in sources
    assert "declared" in sources


@pytest.mark.parametrize("decorators", ["@task\n@declared", "@declared\n@task"])
def test_a_declaration_stacks_with_airflows_task(scan, decorators):
    found = scan(
        "from trace_weaver import lineage\ndeclared = lineage(inputs=['s3://b/{ds}.csv'], outputs='t')\n"
        f"{decorators}\ndef load(): ...\nwith DAG('d'):\n    load()"
    )
    assert (list(found.jobs), found.edges) == (["d.load"], ["s3://b/{ds}.csv>t"])
    assert found.codes == ["W_NO_COLUMN_LINEAGE"]


def test_a_declaration_settles_an_opaque_column(scan):
    code = """
        import pandas as pd
        from lineage_db.declare import task
        @task(inputs=["s", "r"], outputs=["t"], column_map=[(["s.a", "r.b"], "c")])
        def job():
            somewhere.model(pd.read_sql_table("s", con)).to_sql("t", con, index=False)
    """
    found = scan({"job.py": code})
    assert (found.columns("t"), found.codes) == ("c=r.b+s.a", [])


@pytest.mark.parametrize(
    ("arguments", "code"),
    [
        ("inputs=['s', 'r'], outputs=['t'], copy=['a']", "W_AMBIGUOUS_COLUMN"),
        ("outputs=['t'], copy=['a']", "E_MISSING_IO"),
        ("inputs=['s'], outputs=['t'], column_map=['a']", "E_DECLARATION"),
        ("inputs=['s'], outputs=['t'], copy=somewhere.NAMES", "W_NON_LITERAL"),
    ],
)
def test_a_faulty_declaration_is_reported(scan, arguments, code):
    found = scan({"job.py": f"from lineage_db.declare import task\n@task({arguments})\ndef job(): ..."})
    assert f"{code} job.py:2" in found.places


def test_the_decorators_return_the_function_and_load_no_duckdb():
    for decorate in (declare.task, declare.task(inputs=["s"]), declare.sql("SELECT 1", outputs="t")):
        assert decorate(origins) is origins
    code = "import sys, lineage_db.declare; print({'duckdb', 'sqlglot'} & set(sys.modules))"
    assert python(code).stdout == "set()\n"

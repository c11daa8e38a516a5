"""`check --dbt` and `backfill --dbt`, where real dbt is not needed."""

import os
from pathlib import Path

import duckdb
import pytest
from click.testing import CliRunner
from support import ROOT, gaps

import lineage_db
from lineage_db.cli import main
from lineage_db.dbt.manifest import read_project
from lineage_db.dbt.materializations import statements

pytestmark = pytest.mark.slow

EMAIL = {"email": {"name": "email", "description": "Where receipts go", "meta": {"tags": "pii"}}}


def build(project, before="", after=""):
    """As dbt would without the plugin, and then `backfill --dbt`."""
    project.write()
    manifest = read_project(".")
    with duckdb.connect("d.duckdb") as con:
        con.execute(f"CREATE TABLE people(id INT, email TEXT, age INT); {before}")
        for resource in manifest.built():
            for statement in statements(manifest, resource):
                con.execute(statement)
        con.execute(f"{after}; CHECKPOINT")
    assert project.run("backfill").exit_code == 0


def test_a_break_names_the_model_that_took_the_column_and_all_that_follows(project):
    project.source("people", columns=EMAIL)
    project.model("stg", "select id, email, age from {people}", "view")
    project.model("wide", "select * from {stg}")
    project.model("adults", "select id from {wide} where age > 17")
    project.model("counts", "select count(*) as n from {adults}")
    project.model("mail", "select md5(email) as h from {wide}")
    project.exposure("board", "counts")
    build(project)
    with lineage_db.connect("d.duckdb") as con:
        assert gaps(con) == []
        assert con.sql("SELECT description FROM lineage_descriptions('wide.email')").fetchall() == [
            ("Where receipts go",)
        ]
        readers = con.sql(
            "SELECT object_name FROM lineage_impact('model.p.adults') WHERE object_domain = 'QUERY'"
        )
        assert readers.fetchall() == [("exposure.p.board",)]
        with pytest.raises(duckdb.Error, match="no reads are recorded"):
            con.lineage.unused().fetchall()
        con.execute("CREATE VIEW another_teams AS SELECT age FROM wide")
    assert project.run("check", "--strict").exit_code == 0

    project.model("stg", "select id, email from {people}", "view")
    project.model("mail", "select email as h from {wide}")
    findings = project.check()
    assert list(findings) == [
        "BREAK another_teams",
        "BREAK adults",
        "TAG mail h",
        "CHANGE stg age",
        "CHANGE wide age",
        "CHANGE mail h",
    ]
    assert findings["BREAK adults"]["message"].startswith("reads wide.age, which is removed by model.p.stg")
    assert findings["BREAK adults"]["downstream"] == ["counts", "exposure.p.board"]
    assert "mail" not in findings["CHANGE stg age"]["downstream"]


def test_what_cannot_be_bound_here_is_a_note_only_when_it_changes(project):
    Path("visits.csv").write_text("id,page\n1,home\n")
    project.source("people")
    project.source(
        "visits", relation_name="'visits.csv'", meta={"external_location": "visits.csv"}, tags=["web"]
    )
    project.model("pages", "select id, page from {visits}", "view")
    project.model("top", "select page from {pages}")
    project.model("ages", "pivot (from {people}) on age using count(*)")
    project.model("log", "select id, age from {people}", "incremental", {"on_schema_change": "fail"})
    build(project, "INSERT INTO people VALUES (1, 'a', 30)")
    with lineage_db.connect("d.duckdb") as con:
        assert ("d.main.top",) in con.sql("SELECT object_name FROM lineage_tags('web')").fetchall()
    os.remove("visits.csv")
    assert project.check() == {}

    project.model("top", "select page, nothing from {pages}")
    project.model("ages", "pivot {people} on age using sum(id)")
    project.model("log", "select id from {people}", "incremental", {"on_schema_change": "fail"})
    project.model("fresh", "select 1 as one; drop table people")
    assert set(project.check()) == {"BREAK top", "BREAK log", "BREAK fresh", "NOTE ages"}
    project.model("pages", "select id, page, nothing from {visits}", "view")
    found = set(project.check("--full-refresh"))
    assert found == {"NOTE pages", "NOTE top", "CHANGE log age", "BREAK fresh", "NOTE ages"}


def test_tables_that_differ_from_their_queries_by_design_are_no_finding(project):
    price = {"price": {"name": "price", "data_type": "decimal(10, 2)"}}
    project.source("people")
    project.model(
        "priced",
        "select age * 1.5 as price from {people}",
        config={"contract": {"enforced": True}},
        columns=price,
    )
    project.model("totals", "select sum(age) as years from {people}", "external")
    project.model(
        "hooked", "select id from {people}", config={"post-hook": [{"sql": "alter table hooked add n int"}]}
    )
    project.model("log", "select id, age from {people}", "incremental")
    project.model("frame", "select id from {people}", language="python")
    project.model("all_of_it", "select * from {frame}", "view")
    build(
        project,
        "CREATE TABLE frame(id INT)",
        "ALTER TABLE priced ALTER price TYPE DECIMAL(10, 2); ALTER TABLE hooked ADD n INT;"
        "ALTER TABLE log DROP age",
    )
    assert project.check() == {}

    project.model("frame", "select id, age from {people}", language="python")
    project.model("ages", "select age from {all_of_it}")
    assert set(project.check()) == {"NOTE frame", "NOTE ages"}


def test_without_a_history_breaks_are_found_and_the_rest_is_said_to_be_unchecked(project):
    with duckdb.connect("d.duckdb") as con:
        con.execute(
            "CREATE TABLE people(id INT, email TEXT); CREATE TABLE a AS FROM people; CREATE TABLE b AS FROM a"
        )
    project.source("people", columns=EMAIL)
    project.model("a", "select id, email from {people}")
    project.model("b", "select id, email from {a}")
    assert list(project.check()) == ["NOTE"]
    project.model("a", "select email from {people}")
    assert {"BREAK b", "CHANGE a id", "NOTE"} <= set(project.check())


def test_the_comment_is_short_and_names_stay_text(project):
    project.source("people")
    project.model("hub", "select id from {people}")
    for number in range(40):
        project.model(f"m{number}", "select * from {hub}", "view")
    build(project)
    project.model("hub", """select id + length('<b>@all `x`</b>') as id, 1 as "`](x)" from {people}""")
    text = project.run("check", "--markdown").stdout
    assert len(text.splitlines()) < 65 and "more" in text and "```mermaid" in text
    assert "<b>" not in text and "@all" not in text and '`` hub."`](x)" ``' in text


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "run `dbt compile`"),
        ("{", "is not JSON"),
        ("[]", "is not a dbt manifest"),
        (
            '{"metadata": {"dbt_schema_version": "https://schemas.getdbt.com/dbt/manifest/v99.json"}}',
            "manifest v99",
        ),
        (
            '{"metadata": {"dbt_schema_version": "https://schemas.getdbt.com/dbt/catalog/v1.json"}}',
            "catalog v1",
        ),
    ],
)
def test_a_manifest_that_cannot_be_read_is_refused_by_name(project, content, message):
    project.write()
    manifest = Path("target/manifest.json")
    manifest.write_text(content) if content else manifest.unlink()
    result = CliRunner().invoke(main, ["check", "d.duckdb", "--dbt", "."])
    assert result.exit_code == 1 and message in result.output


def test_a_project_that_is_only_parsed_is_refused(project):
    project.model("a", "select 1", compiled_code=None)
    assert "holds no compiled SQL" in project.run("check").output


def test_the_page_shows_the_workflow_that_actionlint_checks():
    workflow = (ROOT / "examples/dbt/.github/workflows/lineage.yml").read_text()
    assert workflow in (ROOT / "docs/dbt.md").read_text()

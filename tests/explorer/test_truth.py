"""The page says only what is so: about changes, gaps, failures, the past, and having nothing to show."""

import contextlib
import json
import re
import subprocess
import sys
import urllib.request

import pytest
from service.made_events import done, run_event
from support import missing

import lineage_db
from lineage_db import scanner
from lineage_db.explorer.static import write_html

pytestmark = pytest.mark.slow

with contextlib.suppress(ImportError):  # the `browser` fixture then skips or fails
    from playwright.sync_api import expect

both_forms = pytest.mark.parametrize("form", ["served", "saved"])


@both_forms
def test_what_lies_behind_a_gap_may_be_affected_and_its_masking_is_unknown(ui, address, murky):
    ui.open(address(murky))
    ui.find("users.email")
    entry = ui.section("Impact").get_by_role("button", name="scores")
    expect(entry).to_contain_text("may be affected")
    assert "scores" not in ui.cards(".card.off-path")
    assert ui.badges("scores")[0] == "may be affected"
    entry.click()
    assert ui.panel.locator("header .badge").all_inner_texts() == ["1 gap", "pii unknown"]
    expect(ui.section("Sources")).to_contain_text("possible")
    ui.find("hashed")
    assert ui.panel.locator("header .badge").all_inner_texts() == ["pii masked"]


@both_forms
def test_a_column_that_only_filters_has_dependents_with_indirect_off(ui, address, murky):
    ui.open(address(murky))
    ui.keys("i")
    ui.find("orders.paid")
    assert ui.names("Impact") == ["totals"]
    expect(ui.section("Impact")).to_contain_text("rows only")
    ui.find("totals.n")
    expect(ui.section("Impact")).to_contain_text(
        re.compile("Nothing recorded depends on it.* unknown sources")
    )


def test_counts_and_constants_show_their_expression_and_descriptions_are_inherited(ui, murky):
    ui.open(murky.saved)
    ui.find("totals.n")
    expect(ui.section("Expression")).to_contain_text("count(*)")
    expect(ui.section("Made from")).to_contain_text(re.compile("orders.*its rows are counted"))
    ui.find("totals.currency")
    expect(ui.section("Expression")).to_contain_text("'EUR'")
    ui.find("hashed.id")
    expect(ui.panel).to_contain_text("The user's number. (from murky.main.users.id)")


def test_a_field_has_an_impact_of_its_own(ui, serve, murky):
    ui.open(serve(murky.path))
    ui.find("events.payload")
    assert ui.names("Impact") == ["cities", "mails"]
    ui.section("Fields").get_by_role("button", name="payload.city").click()
    ui.settle()
    assert ui.names("Impact") == ["cities"]


def test_a_scanned_job_has_never_run_and_has_a_file_and_a_line(ui, history, folder):
    (folder / "code").mkdir()
    (folder / "code/etl.py").write_text(
        "import duckdb\n\n\ndef clean():\n"
        "    duckdb.connect('x.duckdb').execute('CREATE TABLE clean AS SELECT a FROM raw')\n"
    )

    def fill(con):
        scanner.load_into(con, scanner.scan("code"))
        ((process,),) = con.execute("SELECT process FROM trace_lineage('clean', 'UPSTREAM')").fetchall()
        assert (json.loads(process)["code_file"], json.loads(process)["code_line"]) == ("etl.py", 4)

    ui.open(history(fill).saved)
    ui.page.locator(".job").click()
    expect(ui.panel).to_contain_text(re.compile("never run.*etl.py:4"))
    expect(ui.panel).not_to_contain_text("Last run")


@both_forms
def test_a_step_back_has_the_formula_text_type_and_run_of_that_moment(ui, address, murky):
    ui.open(address(murky))
    ui.find("prices.price")
    expect(ui.panel).to_contain_text(re.compile("double in.*cents / 100"))
    ui.click("History")
    expect(ui.page.locator(".timebar")).to_contain_text("Expression")
    assert [row[1:] for row in ui.rows(".timebar")] == [
        ["Expression", "cents * 2", "cents / 100"],
        ["Type", "INTEGER", "DOUBLE"],
    ]
    ui.click("Step back")
    expect(ui.panel).to_contain_text(re.compile(r"integer in.*cents \* 2.*SELECT cents \* 2 AS price"))
    expect(ui.panel).not_to_contain_text("cents / 100")
    ui.section("Written by").get_by_role("button").click()
    expect(ui.panel).to_contain_text(murky.first_run)


def test_a_saved_page_has_the_newest_states_of_what_it_holds_and_says_what_it_leaves_out(ui, con, folder):
    for factor in range(2, 11):
        con.execute(f"CREATE OR REPLACE TABLE t AS SELECT a * {factor} AS v FROM src")
    con.execute("".join(f"CREATE TABLE elsewhere_{n}(x INT);" for n in range(8)))
    (folder / "t.html").write_text(write_html(con, "t.v"), encoding="utf-8")
    ui.open((folder / "t.html").as_uri())
    ui.click("History")
    expect(ui.page.locator(".timebar")).to_contain_text("This page leaves out 3 earlier steps")
    for factor in (9, 8):
        ui.click("Step back")
        expect(ui.section("Expression")).to_contain_text(f"a * {factor}")


def test_the_page_follows_a_run_that_writes_or_renames_two_tables_and_a_link_stays_put(ui, serve, history):
    def run(sql):
        with lineage_db.connect(made.path) as con:
            con.execute(sql)

    made = history(
        lambda con: (
            con.execute(
                "CREATE TABLE p(x INT); CREATE TABLE q(y INT); CREATE TABLE both_of AS FROM p, q;"
                + "".join(f"CREATE TABLE t{n} AS FROM both_of;" for n in range(40))
            )
            and None
        )
    )
    ui.open(serve(made.path))
    opening = ui.page.evaluate("location.href")
    ui.find("both_of")
    graph = ui.page.evaluate("location.href")
    run("INSERT INTO p VALUES (1); INSERT INTO q VALUES (1)")
    expect(ui.card("both_of")).to_contain_text("stale")
    run("ALTER TABLE p RENAME TO p2; ALTER TABLE q RENAME TO q2")
    expect(ui.card("p2").or_(ui.card("q2"))).to_have_count(2)

    ui.open(opening)
    expect(ui.page.get_by_role("heading", name="Schemas and folders")).to_be_visible()
    ui.open(graph)
    expect(ui.card("both_of")).to_be_visible()
    ui.find("t7")
    run("DROP TABLE t7")
    expect(ui.page.get_by_role("alert")).to_contain_text("It may be gone")


def test_the_graph_of_a_temporary_table_says_why_it_is_empty(ui, con):
    con.execute("CREATE TEMP TABLE scratch AS FROM src; CREATE TABLE kept AS FROM scratch")
    ui.page.set_content(con.lineage.graph("scratch")._repr_html_())
    message = ui.page.frame_locator("iframe").locator(".empty")
    expect(message).to_contain_text(
        re.compile("scratch is temporary.*Ask for the graph of a table that it reads")
    )


@pytest.fixture
def hub(folder):
    """`lineage-db serve` on a free port of loopback."""
    try:
        import uvicorn  # noqa: F401
    except ImportError:
        missing("needs uvicorn")
    command = [sys.executable, "-m", "lineage_db", "serve", "hub.duckdb", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process.stdout.readline().split()[-1].rstrip("/")
        finally:
            process.terminate()


def test_a_hub_from_empty_to_a_job_that_fails(ui, hub):
    def post(*events):
        for event in events:
            request = urllib.request.Request(
                f"{hub}/api/v1/lineage", json.dumps(event).encode(), {"Content-Type": "application/json"}
            )
            urllib.request.urlopen(request, timeout=30).close()

    ui.open(hub)
    expect(ui.page.locator(".empty")).to_contain_text(f"OPENLINEAGE_URL={hub}")
    parent = {"run": {"runId": done(99)["run"]["runId"]}, "job": {"namespace": "jobs", "name": "dag"}}
    error = {"errorMessage": {"message": "disk is full", "programmingLanguage": "python"}}
    post(
        run_event("START", 1, ["feed"], ["clean"], run=1, run_facets={"parent": parent}),
        done(3, ["feed"], ["clean"], run=1),
        done(4, ["clean"], job="mailer"),
        done(5, job="idle"),
        run_event("START", 10, ["feed"], ["clean", "extra"], run=2),
        run_event("FAIL", 15, run=2, run_facets=error),
    )
    expect(ui.card("clean")).to_contain_text("job failed")
    ui.click("Jobs")
    assert [(row[0], row[2], row[4]) for row in ui.rows()] == [
        ("dag", "ran", ""),
        ("etl\ndisk is full", "FAILED", "5 min 0 s"),
        ("idle", "COMPLETED", ""),
        ("mailer", "COMPLETED", ""),
    ]
    ui.click("etl")
    expect(ui.panel).to_contain_text(re.compile("FAILED.*disk is full.*Last run.*:15:00"))
    assert ui.section("Runs").locator(".badge").all_inner_texts() == ["FAILED", "COMPLETED"]
    ui.find("extra")
    expect(ui.panel).to_contain_text("disk is full")
    assert "Written" not in ui.panel.locator("dt").all_inner_texts()
    ui.find("clean")
    assert ui.names("Impact") == ui.names("Read by") == ["mailer"]

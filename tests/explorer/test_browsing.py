"""Finding one's way in a warehouse of about 200 objects, on a laptop's screen."""

# ruff: noqa: RUF001
import contextlib
import re

import pytest

import lineage_db

pytestmark = pytest.mark.long

with contextlib.suppress(ImportError):  # the `browser` fixture then skips or fails
    from playwright.sync_api import expect


@pytest.fixture
def home(ui, serve, warehouse):
    ui.open(serve(warehouse.path))
    return ui


def test_it_opens_on_the_schemas_which_open_in_turn(home):
    groups = home.page.locator(".group")
    assert {"raw", "staging", "core", "finance", "reports"} <= set(groups.locator(".name").all_inner_texts())
    groups.filter(has_text="core").click()
    home.settle()
    assert len(home.rows()) == 13
    home.click("order_lines", home.page.locator(".page"))
    assert home.cards(".card.selected") == {"order_lines"}
    home.page.go_back()
    expect(home.page.get_by_role("heading", name="warehouse.core")).to_be_visible()

    tree = home.page.get_by_role("region", name="Objects")
    tree.get_by_role("button", name=re.compile("^sales")).click()
    home.click("summary", tree)
    assert home.cards(".card.selected") == {"sales.summary"}


def test_the_lists_have_what_the_macros_find(home, warehouse):
    with lineage_db.connect(warehouse.path, read_only=True) as con:
        for title, objects in {
            "Stale": "lineage_stale()",
            "Tagged": "lineage_tags()",
            "Not traced": "lineage_coverage() WHERE status IN ('PARTIAL', 'UNKNOWN')",
        }.items():
            ((count,),) = con.execute(f"SELECT count(DISTINCT object_name) FROM {objects}").fetchall()
            home.go_to_list(title)
            expect(home.page.get_by_role("heading", level=1)).to_have_text(f"{title} {count}")
            assert len(home.rows()) == count > 0
    home.go_to_list("Failed")
    assert re.match("build_operations\n.*stock.parquet", home.rows()[0][0])
    home.go_to_list("Changed")
    assert ["revenue_by_placed_on", "revenue_by_day"] in [row[2:] for row in home.rows()]


def test_a_trace_opens_on_its_values_at_a_size_that_can_be_read(home):
    home.find("finance.summary.refunds")
    stages = ("stg_{}_refunds", "{}_refunds", "{}/refunds.parquet")
    regions = {stage.format(region) for stage in stages for region in ("eu", "us", "apac", "latam")}
    path = {"finance_summary.csv", "finance.summary", "refunds_by_region", "order_facts", "refunds", *regions}
    assert home.cards() == path
    heights = home.page.locator(".card text").evaluate_all(
        "all => all.map(text => parseFloat(getComputedStyle(text).fontSize) * text.getScreenCTM().d)"
    )
    assert min(heights) >= 9
    expect(home.page.locator(".row.selected")).to_be_in_viewport()
    home.click("Show them")
    assert home.cards() > path | {"stores"}


def test_names_that_are_much_alike_are_told_apart(home):
    home.find("order_facts")
    home.section("Readers").get_by_role("searchbox").fill("revenue_by_region")
    assert home.names("Readers") == ["finance.revenue_by_region", "sales.revenue_by_region"]
    for period in ("weekly", "monthly"):
        name = f"revenue_after_refunds_{period}_by_region_in_reporting_currency"
        home.section("Readers").get_by_role("searchbox").fill(period)
        assert home.names("Readers") == [name]
        home.section("Readers").get_by_role("button").click()
        home.settle()
        assert "".join(home.card(name).locator(".label").all_text_contents()) == name
        home.page.go_back()
        expect(home.panel.get_by_role("heading", level=1)).to_have_text("order_facts")


def test_search_ranks_tables_first_finds_jobs_and_says_when_there_is_more(home):
    kinds = [hit.split()[0].endswith(".parquet") for hit in home.hits("order_items")]
    assert kinds == sorted(kinds) and len(set(kinds)) == 2
    assert len(home.hits("region")) == 30
    expect(home.page.locator("#hits")).to_contain_text(re.compile(r"30 of \d+ matches"))
    home.page.get_by_role("button", name="Show more").click()
    assert home.page.get_by_role("option").count() > 30
    home.find("build_sales")
    expect(home.panel.get_by_role("heading", level=1)).to_have_text("build_sales")
    assert "order_facts" in home.names("Reads")


def test_search_ignores_case_accents_and_quotes(ui, history):
    sql = (
        'CREATE TABLE "my table"("İl_Adı" TEXT, "a.b" INT); CREATE TABLE copy AS SELECT "a.b" FROM "my table"'
    )
    ui.open(history(lambda con: con.execute(sql) and None).saved)
    for text in ("İl_Adı", "il_adi", "IL_ADI", '"my table"."İl_Adı"', 'main."my table".il'):
        assert ui.hits(text) == ["İl_Adı in my table"], text
    assert ui.hits('"my table"') == ["my table in db.main"]
    assert ui.hits('"a.b"') == ["a.b in my table", "a.b in copy"]


def test_the_opposite_arrow_retraces_a_step_and_the_panel_is_near(home):
    home.find("sales.orders_by_city")
    home.keys("ArrowLeft")
    assert home.cards(".card.selected") == {"order_facts"}
    home.keys("ArrowRight")
    assert home.cards(".card.selected") == {"sales.orders_by_city"}
    home.press("order_facts")
    for _ in range(8):
        home.page.keyboard.press("Tab")
    assert home.panel.evaluate("panel => panel.contains(document.activeElement)")

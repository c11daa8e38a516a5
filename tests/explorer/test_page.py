"""The page in real Chromium, served and saved."""

import contextlib
import os
import re
import xml.etree.ElementTree as ElementTree
from urllib.parse import parse_qs, urlsplit

import pytest

import lineage_db
from lineage_db.text.names import split_name

pytestmark = pytest.mark.slow

with contextlib.suppress(ImportError):  # the `browser` fixture then skips or fails
    from playwright.sync_api import expect

both_forms = pytest.mark.parametrize("form", ["served", "saved"])


def traced(con, column, indirect):
    """What `trace_lineage` has upstream of a column, and `lineage_impact` downstream."""
    rows = con.execute(
        """SELECT source_object_name, source_column_name FROM trace_lineage($1, 'UPSTREAM', indirect := $2)
        UNION SELECT object_name, column_name FROM lineage_impact($1)
        WHERE effect = 'VALUES' OR $2 AND effect = 'ROWS'""",
        [column, indirect],
    ).fetchall()
    labels = (
        (os.path.basename(name) if os.path.isabs(name) else split_name(name)[-1], own) for name, own in rows
    )
    return {column} | {f"{label}.{own}" for label, own in labels if own}


@both_forms
def test_search_finds_objects_and_columns_as_you_type(ui, address, shop):
    ui.open(address(shop))
    assert [hit.split()[0] for hit in ui.hits("ORDER")][:4] == [
        "orders",
        "order_lines",
        "orders.csv",
        "orders",
    ]
    assert ui.hits("reve") == [
        f"revenue in {n}" for n in ("customer_value", "daily_sales", "best_customers.parquet")
    ]
    assert ui.hits("daily.rev") == ["revenue in daily_sales"]
    assert ui.hits("shop.main.products") == ["products in shop.main"]
    assert ui.hits("%_") == []
    ui.hits("reve")
    ui.keys("ArrowDown", "Enter")
    expect(ui.page.locator(".row.selected")).to_have_attribute("aria-label", "daily_sales.revenue")


@both_forms
def test_a_column_lights_its_path_both_ways(ui, address, shop):
    ui.open(address(shop))
    ui.press("products.price")
    assert ui.lit() == {
        "products.csv.price_cents",
        "products.price",
        "order_lines.amount",
        "daily_sales.revenue",
        "customer_value.revenue",
        "best_customers.parquet.revenue",
    }
    assert ui.page.locator(".line.value").count() == 5
    # The export filters on revenue, so price decides which of its rows there are.
    assert ui.lit(".row.rows") == {"best_customers.parquet.customer_hash", "best_customers.parquet.country"}
    expect(ui.page.locator(".line.indirect .stroke")).to_have_css("stroke-dasharray", "5px, 4px")
    assert ui.cards(".card.off-path") == {"orders.csv", "orders", "customers.csv", "customers"}
    expect(ui.section("Expression")).to_contain_text("price_cents / 100")
    expect(ui.section("SQL")).to_contain_text("CREATE OR REPLACE TABLE products AS")
    expect(ui.section("Impact").get_by_role("button")).to_have_count(4)

    ui.page.get_by_label("Indirect").click()
    ui.settle()
    assert ui.lit(".row.rows") == set()
    assert ui.page.locator(".line.indirect").count() == 0


@pytest.mark.long
@pytest.mark.parametrize(
    ("name", "columns"),
    [
        ("shop", ["orders.status", "customer_value.revenue"]),
        ("zoo", ["scored.points", "mixed.n", "mixed.gone", "blocked.id"]),
    ],
)
def test_the_lit_path_is_that_of_the_macros(ui, request, name, columns):
    """Through a cycle, an UPDATE within one table, a replaced build, and dropped tables and columns."""
    history = request.getfixturevalue(name)
    ui.open(history.saved)
    with lineage_db.connect(history.path, read_only=True) as con:
        for column in columns:
            ui.find(column)
            assert ui.lit() == traced(con, column, False), column
            assert ui.lit(".row.value, .row.rows") == traced(con, column, True)


@both_forms
def test_hops_open_and_close_one_at_a_time(ui, address, crowd):
    ui.open(address(crowd))
    ui.find("step_24")
    opening = {f"step_{n}" for n in range(12, 25)}
    assert ui.cards() == opening
    ui.page.get_by_label("Fit to the window").click()
    ui.press("Expand upstream of step_12")
    assert ui.cards() == opening | {"step_11"}
    ui.press("Collapse upstream of step_22")
    assert ui.cards() == {"step_22", "step_23", "step_24"}


def test_a_hop_closes_in_the_overview_but_for_what_is_reached_another_way(ui, shop):
    ui.open(shop.saved)
    everything = ui.cards()
    ui.press("Collapse upstream of customer_value")
    assert everything - ui.cards() == {"customers", "customers.csv"}
    ui.press("Expand upstream of customer_value")
    assert ui.cards() == everything


def test_only_the_neighbourhood_is_loaded_and_a_wide_hub_stays_small(ui, serve, crowd):
    ui.open(serve(crowd.path))
    ui.find("hub")
    asked = [parse_qs(urlsplit(url).query)["ids"][0] for url in ui.requests if "data/details" in url]
    assert len(",".join(asked).split(",")) == 10
    assert len(ui.cards()) == 10
    assert ui.card("hub").locator(".row").all_text_contents()[-1].endswith("290 more columns")
    expect(ui.section("Impact")).to_contain_text("Values change in 20 places")
    ui.press("Expand downstream of hub")
    assert len(ui.cards()) == 18

    ui.section("Columns").get_by_role("searchbox").fill("c219")
    ui.section("Columns").get_by_role("button").click()
    ui.settle()
    assert ui.lit() == {"wide.c219", "hub.c219", "reader_19.v"}


@both_forms
def test_a_link_restores_the_view(ui, address, crowd):
    ui.open(address(crowd))
    ui.find("hub.c205")
    ui.press("Expand downstream of hub")
    ui.keys("i", "-")

    def picture():
        box = ui.card("hub").bounding_box()
        return ui.cards(), ui.lit(), ui.page.get_by_label("Indirect").is_checked(), list(box.values())

    before, link = picture(), ui.page.evaluate("location.href")
    ui.page.go_back()
    expect(ui.page.get_by_role("heading", name="Schemas and folders")).to_be_visible()
    ui.page.goto("about:blank")
    ui.open(link)
    assert picture()[:3] == before[:3]
    assert picture()[3] == pytest.approx(before[3], abs=2)


def test_a_link_to_nothing_says_so(ui, serve, shop):
    ui.open(serve(shop.path) + "#focus=nothing&column=x&at=never&camera=1_x&up_a=b")
    expect(ui.page.get_by_role("alert")).to_contain_text("No lineage is recorded")
    assert len(ui.cards()) == 10


def test_the_keyboard_reaches_everything(ui, shop):
    ui.open(shop.saved)
    ui.keys("/")
    ui.find("daily_sales")
    ui.keys("ArrowDown", "ArrowDown", "ArrowLeft")
    assert ui.lit(".row.selected") == {"order_lines.category"}
    ui.keys("Escape", "[")
    assert "products" not in ui.cards()
    ui.keys("ArrowRight")
    assert ui.cards(".card.selected") < {"daily_sales", "customer_value"}
    ui.keys("Escape")
    ui.card("customers").get_by_role("button", name="customers", exact=True).focus()
    ui.keys("Enter", "c")
    assert ui.cards() == {"customers.csv", "customers", "customer_value", "best_customers.parquet"}
    ui.keys("?")
    expect(ui.section("Keys")).to_be_visible()


def test_dragging_pans_the_wheel_zooms_and_fit_brings_all_back(ui, shop):
    ui.open(shop.saved)
    ui.keys("f")
    start = ui.card("orders").bounding_box()
    ui.page.mouse.move(700, 700)
    ui.page.mouse.down()
    ui.page.mouse.move(600, 650)
    ui.page.mouse.up()
    assert ui.card("orders").bounding_box()["x"] == pytest.approx(start["x"] - 100, abs=1)
    ui.page.mouse.wheel(0, -300)
    ui.page.wait_for_timeout(100)
    assert ui.card("orders").bounding_box()["width"] > start["width"] * 1.2
    ui.keys("f")
    assert ui.card("orders").bounding_box() == pytest.approx(start, abs=1)


def test_what_is_not_plain_looks_different(ui, zoo):
    ui.open(zoo.saved)

    assert ui.cards(".card.dropped") == {"legacy"}
    assert ui.badges("board") == ["inferred"]
    assert ui.badges("mixed") == ["1 gap", "stale"]
    assert ui.lit(".row:has(.chip.tag)") >= {"people.address", "clean.address"}
    assert ui.lit(".row.dropped") == {"scored.gone", "clean.email"}
    looks = {
        ui.page.locator(f".line{kind} .stroke").first.evaluate(
            "line => getComputedStyle(line).strokeDasharray"
        )
        for kind in (".indirect", ".replaced", ".reported", ":not(.indirect, .replaced, .reported)")
    }
    assert len(looks) == 4

    ui.keys("f")
    ui.press("Job nightly")
    expect(ui.panel).to_contain_text(re.compile(f"airflow.*Last run.*{zoo.run_id}"))
    assert ui.names("Reads") == ["clean", "legacy"]
    ui.find("board.points")
    expect(ui.section("Made from")).to_contain_text("inferred 80%")


@both_forms
def test_the_time_control_shows_the_past(ui, address, zoo):
    ui.open(address(zoo))
    today = ui.cards()
    ui.page.get_by_role("button", name="History").click()
    slider = ui.page.get_by_role("slider")
    for position in reversed(range(int(slider.get_attribute("max")))):
        slider.fill(str(position))
        ui.settle()
        if "users" in ui.cards():
            break
    assert "users" in ui.cards() - today
    assert "people" in today - ui.cards()
    expect(ui.page.get_by_role("button", name="As of")).to_be_visible()
    ui.page.get_by_role("button", name="Latest").click()
    ui.settle()
    assert ui.cards() == today


@both_forms
def test_html_in_names_and_sql_stays_text(ui, address, zoo):
    ui.open(address(zoo))
    assert ui.hits("<img") == [f"{zoo.hostile} in {where}" for where in ("zoo.main", "default", zoo.hostile)]
    ui.keys("ArrowUp", "Enter")
    expect(ui.panel.get_by_role("heading", level=1)).to_have_text(zoo.hostile)
    for title in ("Expression", "SQL", "Written by"):
        expect(ui.section(title)).to_contain_text(zoo.hostile)
    expect(ui.panel.locator(".badge.tag")).to_have_text(zoo.hostile)
    assert ui.page.locator("img").count() == 0

    with ui.page.expect_download() as download:
        ui.page.get_by_label("Download SVG").click()
    elements = list(ElementTree.parse(download.value.path()).iter())
    assert {element.tag.rpartition("}")[2] for element in elements} == {
        "svg",
        "g",
        "rect",
        "path",
        "text",
        "title",
    }
    assert any((element.text or "").startswith(f"Job {zoo.hostile}") for element in elements)
    assert {"blocked", "scored"} <= {element.text for element in elements}
    assert all(element.get("fill") for element in elements if element.tag.endswith("}text"))


def test_a_saved_page_asks_for_nothing_and_follows_the_theme(ui, shop):
    ui.page.emulate_media(color_scheme="dark")
    ui.open(shop.saved)
    ui.press("order_lines")
    expect(ui.section("Impact")).to_contain_text("Values change in 3 places")
    assert ui.requests == [shop.saved]
    expect(ui.page.locator("body")).to_have_css("color-scheme", "dark")
    ui.page.get_by_label("Switch between light and dark").click()
    expect(ui.page.locator("body")).to_have_css("color-scheme", "light")


def test_a_notebook_shows_the_graph_inline(ui, zoo):
    with lineage_db.connect(zoo.path, read_only=True) as con:
        cell = con.lineage.graph("blocked.id")._repr_html_()
    ui.page.set_content(cell)
    frame = ui.page.frame_locator("iframe")
    expect(frame.locator(".row.selected")).to_have_attribute("aria-label", "blocked.id")
    frame.locator("svg.graph").get_by_role("button", name="clean", exact=True).click()
    expect(frame.get_by_role("region", name="Sources")).to_contain_text("1 not in this page")
    frame.get_by_role("button", name="Jobs").click()
    expect(frame.locator(".page")).to_contain_text("its lists have only those")
    assert ui.page.locator("body > *").count() == 1


def test_an_empty_history_says_how_to_start_and_then_fills(ui, serve, folder):
    path = str(folder / "fresh.duckdb")
    lineage_db.connect(path).close()
    ui.open(serve(path))
    expect(ui.page.locator(".empty")).to_contain_text("lineage-db run fresh.duckdb")
    with lineage_db.connect(path) as con:
        con.execute("CREATE TABLE a(x INT); CREATE TABLE b AS FROM a")
    expect(ui.page.locator(".card")).to_have_count(2)

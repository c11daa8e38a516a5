"""Histories to explore, the `ui` server, and real Chromium."""

import contextlib
import functools
import os
import runpy
import shutil
import threading
from pathlib import Path
from types import SimpleNamespace

import pyarrow
import pytest
from support import ROOT, copy_examples, missing

import lineage_db
from lineage_db.capture.access import report
from lineage_db.explorer.server import PageServer
from lineage_db.explorer.snapshot import Snapshot
from lineage_db.explorer.static import write_html
from lineage_db.history.events import Reported
from lineage_db.model import Column, ColumnEdge, LineageKind, QueryLineage, Relation, Source, Target

HOSTILE = "</script><!--<img src=x onerror=alert(1)>&amp;'"
WIDE_COLUMNS, HUB_READERS = 300, 20


class History(SimpleNamespace):
    """A database's `path`, and the facts that filling it returned."""

    @functools.cached_property
    def saved(self):
        """The address of its saved page."""
        page = Path(self.path).with_suffix(".html")
        with lineage_db.connect(self.path, read_only=True) as con:
            page.write_text(write_html(con, None), encoding="utf-8")
        return page.as_uri()


def build(folder, name, fill):
    with contextlib.chdir(folder), lineage_db.connect(f"{name}.duckdb") as con:
        return History(path=str(folder / f"{name}.duckdb"), **(fill(con) or {}))


@pytest.fixture(scope="session")
def shop(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shop")
    copy_examples(folder)

    def fill(con):
        con.execute((folder / "examples/shop/pipeline.sql").read_text())

    return build(folder, "shop", fill)


@pytest.fixture(scope="session")
def zoo(tmp_path_factory):
    """One of everything that looks different."""

    def fill(con):
        con.execute("""
            CREATE TABLE users(id INT, email TEXT, age INT); CREATE TABLE blocked(id INT);
            CREATE TABLE legacy(id INT, score DOUBLE);
        """)
        clean = "CREATE OR REPLACE TABLE clean AS FROM users WHERE id NOT IN (FROM blocked)"
        con.execute(clean)
        with con.lineage.job("nightly", namespace="airflow") as run_id:
            con.execute("""
                CREATE TABLE scored AS SELECT id, md5(email) AS hashed, score * age AS points, age AS gone
                FROM clean JOIN legacy USING (id)
            """)
        early = con.sql("SELECT epoch_us(current_timestamp)").fetchall()[0][0]
        con.register("frame", pyarrow.table({"n": [1]}))
        con.execute(f"""
            CREATE TABLE mixed AS SELECT points, n, gone FROM scored, frame;
            UPDATE mixed SET n = points + 1 WHERE gone > 0;
            INSERT INTO scored (points) SELECT n FROM mixed;
            ALTER TABLE scored DROP COLUMN gone; ALTER TABLE users RENAME email TO address;
            DROP TABLE legacy; ALTER TABLE users RENAME TO people; {clean.replace("users", "people")};
        """)
        con.lineage.tag("people.address", "pii")
        points = Column("points")
        source = Source(
            Relation("zoo", "main", "mixed", location=os.path.realpath("zoo.duckdb")),
            (ColumnEdge(points, points),),
        )
        board = Relation("", "", "bi.public.board", location="postgres://db:5432", columns=(points,))
        lineage = QueryLineage(LineageKind.DML, (Target(board, (source,), written=(points,)),))
        report(con, "SCAN", [Reported(lineage, "dags", "inferred", confidence=0.8)])
        with con.lineage.job(HOSTILE):
            text = HOSTILE.replace("'", "''")
            con.execute(f"""CREATE TABLE "{HOSTILE}" AS SELECT id || '{text}' AS "{HOSTILE}" FROM blocked""")
        con.lineage.tag(f'"{HOSTILE}"', HOSTILE)
        return {"early": early, "run_id": run_id, "hostile": HOSTILE}

    return build(tmp_path_factory.mktemp("zoo"), "zoo", fill)


@pytest.fixture(scope="session")
def crowd(tmp_path_factory):
    """Too much for one picture: a chain of 25 tables, and a wide hub with its readers."""

    def fill(con):
        con.execute(f"CREATE TABLE wide({', '.join(f'c{n} INT' for n in range(WIDE_COLUMNS))})")
        con.execute("CREATE TABLE hub AS FROM wide; CREATE TABLE step_0(x INT); CREATE TABLE alone(x INT)")
        for n in range(HUB_READERS):
            con.execute(f"CREATE TABLE reader_{n:02} AS SELECT c{n + 200} AS v FROM hub")
        for n in range(1, 25):
            con.execute(f"CREATE TABLE step_{n} AS FROM step_{n - 1}")

    return build(tmp_path_factory.mktemp("crowd"), "crowd", fill)


@pytest.fixture(scope="session")
def murky(tmp_path_factory):
    """What is easy to get wrong: rows that pass through Python, a filter, fields, a changed formula."""

    def fill(con):
        con.execute("""
            CREATE TABLE users AS SELECT 1 AS id, 'a@b' AS email;
            COMMENT ON COLUMN users.id IS 'The user''s number.';
            CREATE TABLE hashed AS SELECT id, md5(email) AS digest FROM users;
            CREATE TABLE orders(cents INT, paid BOOL);
            CREATE TABLE totals AS SELECT count(*) AS n, 'EUR' AS currency FROM orders WHERE paid;
            CREATE TABLE events(payload STRUCT(mail TEXT, city TEXT));
            CREATE TABLE mails AS SELECT payload.mail FROM events;
            CREATE TABLE cities AS SELECT payload.city FROM events;
            CREATE TABLE costs(cents INT);
        """)
        con.lineage.tag("users.email", "pii")
        with con.lineage.job("python"):
            rows = con.execute("SELECT email FROM users").fetchall()
            con.execute("CREATE TABLE scores(who TEXT)")
            con.executemany("INSERT INTO scores VALUES (?)", rows * 2)
        runs = []
        for formula in ("cents * 2", "cents / 100"):
            with con.lineage.job("pricing") as run_id:
                con.execute(f"CREATE OR REPLACE TABLE prices AS SELECT {formula} AS price FROM costs")
            runs.append(run_id)
        return {"first_run": runs[0]}

    return build(tmp_path_factory.mktemp("murky"), "murky", fill)


@pytest.fixture(scope="session")
def warehouse(tmp_path_factory):
    """The example of about 200 objects."""
    example = runpy.run_path(str(ROOT / "examples/warehouse/build.py"))
    return SimpleNamespace(path=str(example["build"](tmp_path_factory.mktemp("warehouse"))))


@pytest.fixture
def history(folder):
    """Call it with a function that fills a connection, for that database's path and its saved page."""
    return lambda fill: build(folder, "db", fill)


@pytest.fixture(scope="module")
def serve():
    """Call it with a database's path for the address of its explorer."""
    urls = {}
    with contextlib.ExitStack() as stack:

        def start(path, history=None):
            if path not in urls:
                snapshot = stack.enter_context(Snapshot(path, history, lineage_db.connect))
                server = stack.enter_context(PageServer(snapshot, 0))
                threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
                stack.callback(server.shutdown)
                urls[path] = server.url
            return urls[path]

        yield start


# Not for the session: while Playwright runs, no other test could start an event loop.
@pytest.fixture(scope="module")
def browser():
    try:
        from playwright.sync_api import expect, sync_playwright
    except ImportError:
        missing("Playwright is not installed")
    chromium = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if chromium is None:
        missing("Chromium is not on PATH")
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


class Explorer:
    """What a user does, and what they see."""

    def __init__(self, page):
        self.page = page
        self.requests = []
        self.problems = []
        self.panel = page.get_by_role("complementary")
        page.on("request", lambda request: self.requests.append(request.url))
        page.on("pageerror", lambda error: self.problems.append(error))
        page.on("console", lambda message: message.type == "error" and self.problems.append(message.text))
        page.on("dialog", lambda dialog: (self.problems.append(dialog.message), dialog.dismiss()))

    def open(self, url):
        self.page.goto(url)
        self.settle()

    def settle(self):
        self.page.wait_for_function(
            "() => document.querySelector('main') && !document.querySelector('[aria-busy=true]')", polling=10
        )

    def press(self, label):
        self.page.locator("svg.graph").get_by_role("button", name=label, exact=True).click()
        self.settle()

    def keys(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)
            self.settle()

    def hits(self, text):
        self.page.get_by_role("combobox").fill(text)
        self.page.wait_for_selector("#hits[aria-busy=false]")
        parts = (self.page.locator(f"#hits .{part}").all_inner_texts() for part in ("name", "where"))
        return [f"{name} in {where}" for name, where in zip(*parts, strict=True)]

    def find(self, text):
        self.hits(text)
        self.page.keyboard.press("Enter")
        self.page.wait_for_selector("#hits", state="detached")
        self.settle()

    def cards(self, selector=".card"):
        return set(self.page.locator(selector).evaluate_all("all => all.map(card => card.dataset.name)"))

    def card(self, name):
        return self.page.locator(f".card[data-name='{name}']")

    def lit(self, selector=".row.value:not(.toggle)"):
        return set(self.page.locator(selector).evaluate_all("all => all.map(row => row.ariaLabel)"))

    def section(self, title):
        return self.panel.get_by_role("region", name=title, exact=True)

    def names(self, title):
        """The names in one of the panel's lists."""
        return self.section(title).locator(".name").all_inner_texts()

    def click(self, name, within=None):
        (within or self.page).get_by_role("button", name=name, exact=True).first.click()
        self.settle()

    def go_to_list(self, title):
        self.page.get_by_role("list", name="Lists").get_by_role("button", name=title).click()
        self.settle()

    def rows(self, selector=".page"):
        """The cells of a table."""
        cells = "all => all.map(row => [...row.cells].map(cell => cell.innerText.trim()))"
        return self.page.locator(f"{selector} tbody tr").evaluate_all(cells)

    def badges(self, name):
        return self.card(name).locator(".header .chip text").all_text_contents()


@pytest.fixture
def ui(browser):
    with browser.new_context(viewport={"width": 1366, "height": 768}, reduced_motion="reduce") as context:
        explorer = Explorer(context.new_page())
        yield explorer
        assert explorer.problems == []
        assert [url for url in explorer.requests if not url.startswith(("http://127.0.0.1:", "file:"))] == []


@pytest.fixture
def address(form, serve):
    return lambda history: serve(history.path) if form == "served" else history.saved

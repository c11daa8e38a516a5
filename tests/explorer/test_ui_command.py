"""`lineage-db ui`, and the copy that it works from."""

import http.client
import json
import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from urllib.parse import urlsplit

import duckdb
import pytest
from click.testing import CliRunner

import lineage_db
from lineage_db.cli import main
from lineage_db.explorer.mirror import Mirror

pytestmark = pytest.mark.slow


def fetch(url, route="", **headers):
    connection = http.client.HTTPConnection(urlsplit(url).netloc, timeout=60)
    connection.request("GET", f"/{route}", headers=headers)
    response = connection.getresponse()
    return response.status, response.read()


def data(url, route):
    status, body = fetch(url, f"data/{route}")
    assert status == 200, body
    return json.loads(body)


def linked(url):
    """What the page does at each poll."""
    data(url, "about")
    listed = {i["id"]: i for i in data(url, "listing")["objects"] if i["sourceCount"] + i["readerCount"]}
    return {
        listed[i["id"]]["label"]: listed[i["id"]] | i for i in data(url, f"details?ids={','.join(listed)}")
    }


@contextmanager
def process(*arguments, **options):
    with subprocess.Popen(
        [sys.executable, *arguments], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, **options
    ) as child:
        try:
            yield child
        finally:
            child.kill()


LOOP = """
import lineage_db
for n in range(1, 7):
    with lineage_db.connect("busy.duckdb") as con:
        con.execute(f"CREATE TABLE t{n} AS FROM t{n - 1}")
"""


def test_a_pipeline_in_a_loop_never_fails_and_its_lineage_shows(folder, serve):
    with duckdb.connect("busy.duckdb") as con:
        con.execute("CREATE TABLE t0 AS FROM range(1000)")
    url = serve(str(folder / "busy.duckdb"))
    assert linked(url) == {}
    with process("-c", LOOP) as pipeline:
        deadline = time.monotonic() + 120
        while len(linked(url)) < 7 and not pipeline.poll() and time.monotonic() < deadline:
            time.sleep(0.02)
        assert pipeline.wait(60) == 0
    assert set(linked(url)) == {f"t{n}" for n in range(7)}


HOLD = """
import sys, lineage_db
con = lineage_db.connect("held.duckdb", history=sys.argv[1])
con.execute("CREATE TABLE a(x INT); CREATE TABLE b AS FROM a; CREATE VIEW v AS FROM b")
print("written", flush=True)
input()
"""


@pytest.mark.parametrize("history", ["", "lineage.duckdb"])
def test_what_a_running_process_has_not_flushed_shows(folder, serve, history, monkeypatch):
    with process("-c", HOLD, history) as writer:
        assert writer.stdout.readline() == "written\n"
        monkeypatch.setenv("LINEAGE_DB_HISTORY", history)
        files = {path.name: path.read_bytes() for path in folder.iterdir()}
        items = linked(serve(str(folder / "held.duckdb"), history or None))
        assert {path.name: path.read_bytes() for path in folder.iterdir()} == files
    assert {item["name"]: item["status"] for item in items.values()} == {
        f"held.main.{name}": "ACTIVE" for name in "abv"
    }
    assert items["v"]["up"][0]["id"] == items["b"]["id"]
    assert [item["gaps"] for item in items.values()] == [[], [], []]


def test_a_checkpoint_in_mid_copy_is_made_good_and_a_change_to_the_log_copies_only_that(folder, monkeypatch):
    with duckdb.connect("a.duckdb") as con:
        con.execute("CREATE TABLE small AS SELECT 1 AS n; CHECKPOINT")
        copyfile, copied = shutil.copyfile, []

        def interrupted(source, target):
            copyfile(source, target)
            copied.append(source)
            if copied == ["a.duckdb"]:
                con.execute("UPDATE small SET n = 2; CHECKPOINT")

        monkeypatch.setattr(shutil, "copyfile", interrupted)
        copy = Mirror("a.duckdb", str(folder / "copy.duckdb"))
        copy.update()
        assert (folder / "copy.duckdb").read_bytes() == (folder / "a.duckdb").read_bytes()
        assert copy.is_current()

        con.execute("CREATE TABLE late AS SELECT 3 AS n")
        assert not copy.is_current()
        copied.clear()
        copy.update()
        assert copied == ["a.duckdb.wal"]
    with duckdb.connect("copy.duckdb", read_only=True) as con:
        assert con.execute("FROM small, late").fetchall() == [(2, 3)]


def test_a_change_that_keeps_a_blocks_checksum_is_found(folder):
    """DuckDB's checksum does not change when two of a block's words swap places."""
    with duckdb.connect("a.duckdb") as con:
        con.execute("CREATE TABLE t AS SELECT hash(range) AS h FROM range(200000)")
    os.utime("a.duckdb", (0, 0))
    copy = Mirror("a.duckdb", str(folder / "copy.duckdb"))
    copy.update()
    content = bytearray((folder / "a.duckdb").read_bytes())
    at = 3 * 4096 + 2 * 262144 + 800
    content[at : at + 16] = content[at + 8 : at + 16] + content[at : at + 8]
    assert content != (folder / "copy.duckdb").read_bytes()
    (folder / "a.duckdb").write_bytes(content)
    assert not copy.is_current()
    copy.update()
    assert content == (folder / "copy.duckdb").read_bytes()


def test_the_server_outlasts_a_file_that_is_deleted_and_made_anew(folder, serve):
    def make(name):
        with lineage_db.connect("again.duckdb") as con:
            con.execute(f"CREATE TABLE a(x INT); CREATE TABLE {name} AS FROM a")

    make("first")
    url = serve(str(folder / "again.duckdb"))
    assert set(linked(url)) == {"a", "first"}
    os.remove("again.duckdb")
    deadline = time.monotonic() + 60
    while (answer := fetch(url, "data/about"))[0] == 200 and time.monotonic() < deadline:
        time.sleep(0.05)
    assert answer[0] == 503
    assert b"there is no file" in answer[1]
    assert fetch(url)[0] == 200
    make("second")
    assert set(linked(url)) == {"a", "second"}


def test_the_command_opens_a_browser_at_a_name_and_cleans_up(folder, shop):
    (folder / "tmp").mkdir()
    browser = f"{sys.executable} -c 'import sys; print(sys.argv[1])' %s"
    environment = {**os.environ, "TMPDIR": str(folder / "tmp"), "BROWSER": browser}
    with process("-m", "lineage_db", "ui", shop.path, "orders.sku", "--port", "0", env=environment) as ui:
        printed, url = ui.stdout.readline(), ui.stdout.readline().strip()
        assert url in printed
        orders = linked(url)["orders"]
        sku = next(column["id"] for column in orders["columns"] if column["name"] == "sku")
        assert urlsplit(url).hostname == "127.0.0.1"
        assert urlsplit(url).fragment == f"focus={orders['id']}&select={orders['id']}&column={sku}"
        assert fetch(url, Host="localhost:9000")[0] == 200
        for host in ("rebound.example", "localhost.example:80", ""):
            assert fetch(url, "data/about", Host=host)[0] == 403
        assert list((folder / "tmp").iterdir())
        ui.terminate()
        assert ui.wait(60) == 0
    assert list((folder / "tmp").iterdir()) == []


def test_mistakes_get_a_plain_message(folder, shop):
    (folder / "notes.txt").write_text("not a database")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        for arguments, message in [
            (["absent.duckdb"], "there is no file"),
            (["notes.txt"], "is not a DuckDB database"),
            ([shop.path, "no_such_table"], 'named "no_such_table"'),
            ([shop.path, "--port", str(taken.getsockname()[1])], "cannot listen on port"),
        ]:
            result = CliRunner().invoke(main, ["ui", "--no-browser", *arguments], catch_exceptions=False)
            assert (result.exit_code, message in result.output) == (1, True), result.output
    assert not os.path.exists("absent.duckdb")

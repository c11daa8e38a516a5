from pathlib import Path

import duckdb
import pytest
from sqllogictest import Runner

import lineage_db
from lineage_db.errors import LineageError

pytestmark = pytest.mark.slow


def tagged(con):
    return con.lineage.tags().project("tag, parse_filename(object_name), column_name").fetchall()


def test_suite(folder, warnings):
    with lineage_db.connect("d.duckdb") as con:
        con.execute("CREATE TABLE people(email VARCHAR, name VARCHAR, id INT)")
        con.lineage.tag("people.email", "pii")
    Runner(lineage_db.connect).run_file(Path(__file__).with_name("tags.test"))
    assert warnings() == []


def test_a_tag_on_a_table_covers_later_columns_and_comes_off_again(con):
    con.execute("CREATE TABLE t(a INT)")
    con.lineage.tag("T", "it's secret")
    con.execute("ALTER TABLE t ADD COLUMN b INT")
    assert tagged(con) == [("it's secret", "shop.main.t", "a"), ("it's secret", "shop.main.t", "b")]
    with pytest.raises(LineageError, match=r"no tag .* of its own"):
        con.lineage.untag("t.a", "it's secret")
    con.lineage.untag("t", "it's secret")
    assert tagged(con) == []


def test_tables_without_lineage_and_files_can_be_tagged(folder):
    with duckdb.connect("old.duckdb") as plain:
        plain.execute("CREATE TABLE t(a INT, b INT); ATTACH 'side.duckdb'; CREATE TABLE side.u(c INT)")
    (folder / "in.csv").write_text("x\n1\n")
    with lineage_db.connect("old.duckdb") as con:
        con.execute("ATTACH 'side.duckdb'; CREATE TABLE loaded AS FROM 'in.csv'")
        for name in ("t.b", "side.u.c", Path("in.csv")):
            con.lineage.tag(name, "pii")
        assert [row[1:] for row in tagged(con)] == [
            ("in.csv", "x"),
            ("old.main.t", "b"),
            ("side.main.u", "c"),
            ("old.main.loaded", "x"),
        ]


def test_refusals_name_their_cause(con):
    con.execute("CREATE TEMP TABLE scratch(a INT)")
    for name, tag, message in [
        ("src.z", "pii", 'is named "src.z"'),
        ("src.a", " ", "must be some text"),
        ("scratch.a", "pii", "temporary"),
    ]:
        with pytest.raises(LineageError, match=message):
            con.lineage.tag(name, tag)
    con.close()
    with (
        lineage_db.connect("shop.duckdb", read_only=True) as reader,
        pytest.raises(LineageError, match="read-only"),
    ):
        reader.lineage.tag("src.a", "pii")


def test_a_tag_on_a_field_reaches_only_what_that_field_reaches():
    with lineage_db.connect() as con:
        con.execute(
            """CREATE TABLE users (name TEXT, card STRUCT(number TEXT, brand TEXT));
            CREATE TABLE boxed AS
            SELECT {n: card.number, h: md5(card.number), b: card.brand, name: name} AS box FROM users;
            CREATE TABLE opened AS SELECT box.* FROM boxed"""
        )
        con.lineage.tag("users.card.number", "pci")
        con.lineage.tag("users.name", "pii")
        ask = "SELECT column_name, masked FROM lineage_tags(?)"
        reached = {"card.number": False, "box.n": False, "box.h": True, "n": False, "h": True}
        assert dict(con.execute(ask, ["pci"]).fetchall()) == reached
        assert dict(con.execute(ask, ["pii"]).fetchall()).keys() == {"name", "box", "n", "h", "b"}

        con.execute("ALTER TABLE users RENAME card.number TO pan")
        con.execute("CREATE TABLE later AS SELECT card.pan AS p, card.brand AS q FROM users")
        del reached["card.number"]
        assert dict(con.execute(ask, ["pci"]).fetchall()) == {**reached, "card.pan": False, "p": False}

        with pytest.raises(lineage_db.LineageError, match="no field is named"):
            con.lineage.tag("users.card.number", "pci")
        con.lineage.untag("users.card.PAN", "pci")
        assert con.execute("SELECT DISTINCT tag FROM lineage_tags()").fetchall() == [("pii",)]

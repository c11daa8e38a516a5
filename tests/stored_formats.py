"""The histories that `history/formats/make_stores.py` wrote, and what each must still hold."""

import tarfile

from support import ROOT, gaps, up

from lineage_db.history.tables import FORMAT_VERSION

FORMATS = range(1, FORMAT_VERSION + 1)
CHAIN = ["raw.cents>staged.usd", "staged.usd>mart.revenue"]


def unpack(version):
    """Into the working directory."""
    with tarfile.open(ROOT / "tests" / "history" / "formats" / f"format_{version}.tar.xz") as archive:
        archive.extractall(filter="data")


def assert_whole(con, *, carries_on=True):
    assert up(con, "mart.revenue", "COLUMN") == CHAIN
    tagged = con.execute("SELECT tag, object_name.split('.')[-1], column_name FROM lineage_tags()").fetchall()
    assert sorted(tagged) == [
        ("legacy", "old_filled", "a"),
        ("legacy", "old_read", "a"),
        ("pii", "mart", "who"),
        ("pii", "raw", "email"),
        ("pii", "staged", "email"),
    ]
    assert gaps(con) == [("UNKNOWN_ORIGIN", name) for name in ("old_filled", "old_idle", "old_read")]
    if carries_on:
        count = "SELECT count(*) FROM system_history.lineage_unresolved"
        [(before,)] = con.execute(count).fetchall()
        con.execute("INSERT INTO old_filled SELECT a FROM old_read; CREATE TABLE next AS FROM mart")
        assert up(con, "next.revenue", "COLUMN") == ["mart.revenue>next.revenue", *CHAIN]
        assert con.execute(count).fetchall() == [(before + 1,)], "a statement run again keeps its edge's key"

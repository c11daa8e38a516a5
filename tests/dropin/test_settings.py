"""DuckDB's settings, which also hold for our own queries, do not change the lineage."""

import pytest
from support import gaps, up


@pytest.mark.parametrize(
    "settings",
    [
        "errors_as_json = true",
        "default_collation = 'nocase', default_order = 'desc', default_null_order = 'nulls_first'",
        "integer_division = true, preserve_identifier_case = false, preserve_insertion_order = false",
        "python_enable_replacements = false, enable_external_access = false, lock_configuration = true",
    ],
)
def test_a_script_is_recorded(con, settings, warnings):
    for setting in settings.split(", "):
        con.execute(f"SET {setting}")
    con.execute("CREATE VIEW v AS SELECT a / 2 AS x FROM src; CREATE TABLE t AS SELECT sum(x) AS y FROM v")
    assert (up(con, "t.y", "COLUMN"), gaps(con), warnings()) == (["src.a>v.x", "v.x>t.y"], [], [])


@pytest.mark.parametrize(
    ("setting", "path"),
    [
        ("file_search_path = 'nowhere,landing'", "f.csv"),
        ("file_search_path = 'landing'", "*.csv"),
        ("home_directory = 'landing'", "~/f.csv"),
    ],
)
def test_a_file_is_named_where_duckdb_found_it(con, folder, setting, path):
    (folder / "landing").mkdir()
    con.execute(f"COPY src TO 'landing/f.csv'; SET {setting}; CREATE TABLE t AS FROM '{path}'")
    assert {f"landing/{path.removeprefix('~/')}>t", "src>landing/f.csv"} <= set(up(con, "t"))

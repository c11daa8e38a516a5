"""Answers as people see them on a terminal."""

import os
import pty
import subprocess
import sys
import termios

import pytest
from click.testing import CliRunner

import lineage_db
from lineage_db.cli import main

COLUMNS = [f"measure_{number}" for number in range(12)]


@pytest.fixture(scope="module")
def database(tmp_path_factory):
    path = tmp_path_factory.mktemp("terminal") / "d.duckdb"
    with lineage_db.connect(path, record_reads=True) as con:
        con.execute(f"CREATE TABLE raw(day INT, {' INT, '.join(COLUMNS)} INT)")
        con.execute(
            'CREATE TABLE recent AS FROM raw WHERE day > 3; CREATE VIEW "最近の売上の一覧表" AS FROM recent'
        )
        with con.lineage.job("test.shop.all_measures_are_positive"):
            con.execute(f"SELECT day FROM recent WHERE {' + '.join(COLUMNS * 9)} > 0").fetchall()
    return str(path)


def impact(database, width, *options):
    result = CliRunner().invoke(main, ["impact", database, "raw.day", *options], env={"COLUMNS": width})
    assert result.exit_code == 0
    return result.stdout


@pytest.mark.parametrize("width", [30, 80, 120])
def test_objects_are_grouped_lines_fit_and_a_reader_is_called_by_its_job(database, width):
    text = impact(database, str(width))
    assert max(len(line) + sum(char > "あ" for char in line) for line in text.splitlines()) <= width
    assert ("test.shop.all_measures_are_positive" in text or width == 30) and "SELECT" not in text
    if width == 120:
        assert all(column in text for column in COLUMNS)
        assert [line.split()[2] for line in text.splitlines() if " TABLE " in line] == ["recent"]
        assert len(text.splitlines()) < 16


def test_programs_get_every_row_in_full(database):
    assert len(impact(database, None).splitlines()) == 1 + 2 * 14 + 1
    assert impact(database, "40", "--csv") == impact(database, None, "--csv")
    assert "test.shop.all_measures_are_positive: SELECT day" in impact(database, "40", "--json")


def test_the_width_is_the_terminals(database):
    reader, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 72))
    environment = {name: value for name, value in os.environ.items() if name != "COLUMNS"}
    command = [sys.executable, "-m", "lineage_db", "impact", database, "raw.day", "--depth", "1"]
    subprocess.run(command, stdout=terminal, env={**environment, "NO_COLOR": "1"}, check=True)
    lines = os.read(reader, 65536).decode().splitlines()
    os.close(reader), os.close(terminal)
    assert lines[0].split()[:3] == ["hops", "kind", "object"] and max(map(len, lines)) <= 72

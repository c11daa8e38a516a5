"""Helpers for all tests."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import duckdb
import pytest

ROOT = Path(__file__).parent.parent
IS_DUCKDB_2 = int(duckdb.__version__.partition(".")[0]) >= 2
only_duckdb_2 = pytest.mark.skipif(not IS_DUCKDB_2, reason="DuckDB 1.5 has no such feature")


def missing(reason):
    """Skip for want of a browser, a server or an extra, but never in CI."""
    if os.environ.get("CI"):
        pytest.fail(reason)
    pytest.skip(reason)


def shared(name):
    """A folder of other projects' published files, which may lie beside the repository."""
    if not (folder := ROOT.parent / "shared" / name).is_dir():
        pytest.skip(f"there is no {folder}")
    return folder


def installed_tool(name):
    """A folder that `.ci/tools` fills."""
    if not (folder := ROOT / ".tools" / name).is_dir():
        missing(f"{name} is not installed: run .ci/tools")
    return folder


def edges(con, call, *parameters):
    """A macro's rows as sorted "source>target", without catalog, `main` or the working directory."""

    def end(name, column):
        name = (
            name.removeprefix(os.getcwd() + "/")
            if "/" in name
            else name.split(".", 1)[-1].removeprefix("main.")
        )
        return f"{name}.{column}" if column else name

    sql = f"SELECT source_object_name, source_column_name, target_object_name, target_column_name FROM {call}"
    return sorted(f"{end(*row[:2])}>{end(*row[2:])}" for row in con.execute(sql, parameters).fetchall())


def up(con, name, domain="TABLE"):
    return edges(con, "get_lineage(?, ?, 'UPSTREAM')", name, domain)


def down(con, name, domain="TABLE"):
    return edges(con, "get_lineage(?, ?, 'DOWNSTREAM')", name, domain)


def gaps(con):
    """Sorted (code, bare object name)."""
    sql = "SELECT DISTINCT code, object_name.split('.')[-1] FROM system_history.lineage_gaps ORDER BY ALL"
    return con.execute(sql).fetchall()


def python(code, *arguments):
    return subprocess.run(
        [sys.executable, "-c", code, *arguments], capture_output=True, text=True, timeout=120
    )


def copy_examples(folder):
    """The shop pipeline reads its data by paths relative to the repository's root."""
    shutil.copytree(ROOT / "examples", folder / "examples", ignore=shutil.ignore_patterns("target", "logs"))

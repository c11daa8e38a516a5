"""A runner for the part of DuckDB's sqllogictest format that our suites use.

Records: `statement ok`, `statement error`, `query I... [rowsort]`, `load PATH [readonly]`, `restart`, and
`require duckdb_2`. A word after the header names a second cursor. `__TEST_DIR__` is the working directory.
"""

import os
import re

import duckdb
import pytest
from support import IS_DUCKDB_2


class Runner:
    def __init__(self, connect):
        self._connect = connect
        self._opened = (":memory:", False)
        self._cursors = {}

    def run_file(self, path):
        text = path.read_text(encoding="utf-8").replace("__TEST_DIR__", os.getcwd())
        try:
            for block in re.finditer(r"(?:^.+\n?)+", text, re.MULTILINE):
                lines = [line for line in block[0].splitlines() if not line.startswith("#")]
                if lines:
                    self._record(lines, f"{path.name}:{text.count(chr(10), 0, block.start()) + 1}")
        finally:
            self._close()

    def _record(self, lines, where):
        kind, *words = lines[0].split()
        sql, _, expected = "\n".join([*lines[1:], ""]).partition("----\n")
        if kind == "require" and words == ["duckdb_2"]:
            if not IS_DUCKDB_2:
                pytest.skip("needs DuckDB 2.0")
        elif kind in ("load", "restart"):
            self._close()
            self._opened = (words[0], "readonly" in words) if words else self._opened
        elif kind == "statement" and words[0] == "ok":
            self._execute(words[1:], sql, where)
        elif kind == "statement" and words[0] == "error":
            with pytest.raises(duckdb.Error) as caught:
                self._execute(words[1:], sql, where)
            assert expected.strip() in str(caught.value).partition("\nLINE ")[0], where
        elif kind == "query":
            rows, width = self._execute([word for word in words[1:] if word != "rowsort"], sql, where)
            assert width == len(words[0]), f"{where}: {width} columns"
            got, want = ["\t".join(map(_text, row)) for row in rows], expected.splitlines()
            if "rowsort" in words:
                got, want = sorted(got), sorted(want)
            assert got == want, f"{where}\n" + "\n".join(got)
        else:
            raise ValueError(f"{where}: unknown record {lines[0]!r}")

    def _execute(self, names, sql, where):
        if not self._cursors:
            self._cursors[""] = self._connect(self._opened[0], read_only=self._opened[1])
        name = names[0] if names else ""
        if name not in self._cursors:
            self._cursors[name] = self._cursors[""].cursor()
        try:
            result = self._cursors[name].execute(sql)
            return result.fetchall(), len(result.description or ())
        except duckdb.Error as error:
            error.add_note(where)
            raise

    def _close(self):
        if self._cursors:
            self._cursors[""].close()
        self._cursors = {}


def _text(value):
    if isinstance(value, bool):
        return str(value).lower()
    return "NULL" if value is None else str(value) or "(empty)"

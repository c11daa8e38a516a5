"""polars, as far as which datasets it reads and writes. The columns between them are reported as not traced.

The rules that follow polars at run time look at its live objects, so a scan cannot use them.
"""

from __future__ import annotations

import re
from typing import Any

from lineage_db.scanner.flow.frames import Frame
from lineage_db.scanner.libraries.connections import dialect_of, sql_text
from lineage_db.scanner.libraries.context import ScanContext
from lineage_db.scanner.libraries.data import RowSet, combine, data_in
from lineage_db.scanner.libraries.pandas.frame import DataFrame
from lineage_db.scanner.python.values import DECLINED, Arguments, Symbol, as_list, text

_READS_FILES = re.compile(r"(?:read|scan)_(?!database|clipboard|\w+_(?:schema|metadata))\w+")
_WRITES_A_FILE = re.compile(r"(?:write|sink)_(?!database|clipboard)\w+")


class PolarsFrame(RowSet):
    """A DataFrame or a LazyFrame, or whatever a method makes of one."""

    def __init__(self, scan: ScanContext, frame: Frame) -> None:
        rows = frame.reading(Frame(from_code=True)).opaque("the columns of polars are not traced", scan.at)
        super().__init__(scan, rows)

    def item(self, key: Any) -> Any:
        return self

    def invoke(self, name: str, call: Arguments) -> Any:
        scan, target = self.scan, call.get(0, "file", "path", "target", "table_name", "workbook")
        if name == "write_database" or (_WRITES_A_FILE.fullmatch(name) and target is not None):
            dataset = scan.table(target) if name == "write_database" else scan.file(target)
            return scan.storage.write(dataset, self.frame, scan.at)
        if name == "pipe":
            return scan.machine.call(call.get(0), Arguments([self, *call.args[1:]], call.kwargs))
        rows = combine(scan, [self, call.values()]).rows
        return DataFrame(scan, self.frame) if name == "to_pandas" else self.like(rows)


def call(scan: ScanContext, function: Symbol, call: Arguments) -> Any:
    if function.root != "polars":
        return DECLINED
    if function.name.startswith(("read_", "scan_")):
        scan.report("W_OPAQUE_CALL", f"what becomes of the columns that {function.path} reads is not traced")
    if function.name.startswith("read_database"):
        dialect = dialect_of(call.get(1, "connection", "uri"))
        return PolarsFrame(
            scan, scan.session.query(text(sql_text(call.get(0, "query"))), scan.request(dialect))
        )
    if _READS_FILES.fullmatch(function.name):
        rows = Frame()
        for path in as_list(call.get(0, "source")):
            rows = rows.reading(scan.storage.read(scan.file(path)))
        return PolarsFrame(scan, rows)
    makes_a_frame = function.name in ("DataFrame", "LazyFrame", "concat") or function.name.startswith("from_")
    if makes_a_frame or any(isinstance(each, RowSet) for each in data_in(call.values())):
        return PolarsFrame(scan, combine(scan, call.values()).rows)
    return DECLINED

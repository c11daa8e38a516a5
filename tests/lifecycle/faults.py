"""Makes one chosen call of ours to DuckDB or the file system go wrong."""

import builtins
import gc
import os
import sys
from contextlib import ExitStack, contextmanager, suppress
from unittest import mock

import duckdb

import lineage_db
from lineage_db.engine import compat
from lineage_db.wrapper import trampoline

PACKAGE = os.path.dirname(lineage_db.__file__)
FILE_CALLS = [(os, name) for name in ("open", "write", "close", "replace", "remove")] + [(builtins, "open")]
#: For each kind of call, what can go wrong at it.
FAULTS = {
    "duckdb": ("interrupt", "ctrl-c", "ctrl-c after", "io error", "collector"),
    "statement": ("ctrl-c", "ctrl-c after"),
    "file": ("os error", "ctrl-c", "ctrl-c after", "collector"),
}
EXECUTE = compat.PLAIN["execute"]


class Injector:
    """`calls` lists the kind and the place of each call. The one numbered `at` gets the fault."""

    def __init__(self, at=None, fault=None):
        self.at, self.fault = at, fault
        self.calls = []
        self.has_fired = False
        self.users_connection = None

    @contextmanager
    def installed(self):
        methods = {
            name: self._guard("duckdb", method)
            for name, method in compat.PLAIN.items()
            if callable(method)
            and not name.startswith("__")
            and name != "_catalog_version"  # it is a counter
        }
        with ExitStack() as stack:
            stack.enter_context(mock.patch.dict(compat.PLAIN, methods))
            stack.enter_context(
                mock.patch.object(trampoline, "call", self._guard("statement", trampoline.call))
            )
            for module, name in FILE_CALLS:
                stack.enter_context(
                    mock.patch.object(module, name, self._guard("file", getattr(module, name)))
                )
            yield self

    def _guard(self, kind, function):
        def guarded(*args, **kwargs):
            caller = sys._getframe(1)
            if not caller.f_code.co_filename.startswith(PACKAGE):
                return function(*args, **kwargs)
            self.calls.append((kind, _place(caller)))
            if len(self.calls) - 1 != self.at:
                return function(*args, **kwargs)
            self.has_fired = True
            self._before(args)
            try:
                return function(*args, **kwargs)
            finally:
                if self.fault == "ctrl-c after":
                    raise KeyboardInterrupt

        return guarded

    def _before(self, args):
        if self.fault == "collector":
            gc.collect()
        elif self.fault == "ctrl-c":
            raise KeyboardInterrupt
        elif self.fault == "os error":
            raise PermissionError(13, "Access is denied")
        elif self.fault in ("interrupt", "io error"):
            if args and isinstance(args[0], duckdb.DuckDBPyConnection):
                _abort_transaction(args[0])
            raise (duckdb.InterruptException if self.fault == "interrupt" else duckdb.IOException)("injected")


def _abort_transaction(con):
    """As a real failure on a connection does. In autocommit it changes nothing."""
    with suppress(duckdb.Error):
        if compat.in_transaction(con):
            EXECUTE(con, "SELECT error('injected')").fetchall()


def _place(frame):
    """The innermost functions of ours on the stack."""
    names = []
    while frame and len(names) < 4:
        if frame.f_code.co_filename.startswith(PACKAGE) and not frame.f_code.co_filename.endswith(
            "compat.py"
        ):
            names.append(f"{frame.f_code.co_name}:{frame.f_lineno}")
        frame = frame.f_back
    return " < ".join(names)

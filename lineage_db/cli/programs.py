"""Runs a Python program as `python` would, and records its lineage and that of its child processes."""

from __future__ import annotations

import os
import runpy
import sys
from collections.abc import Callable, Sequence
from functools import partial
from importlib.util import find_spec

from lineage_db.api import install
from lineage_db.cli.startup.lineage_db_children import record_children
from lineage_db.errors import LineageError
from lineage_db.options import Options


def run_script(path: str, arguments: Sequence[str], history: str | None) -> None:
    if not os.path.isfile(path):
        raise LineageError(f"there is no file {path}")
    _prepare(os.path.dirname(os.path.realpath(path)), [path, *arguments], history)
    _run(partial(_run_file, os.path.abspath(path)))


def run_module(name: str, arguments: Sequence[str], history: str | None) -> None:
    _prepare(os.getcwd(), [name, *arguments], history)
    try:
        spec = find_spec(name)
        if spec and spec.submodule_search_locations is not None:
            spec = find_spec(f"{name}.__main__")
    except (ImportError, ValueError) as error:
        raise LineageError(f"cannot run the module {name}: {error}") from error
    if spec is None:
        raise LineageError(f"there is no module {name} that can be run")
    _run(partial(runpy.run_module, name, run_name="__main__", alter_sys=True))


def _prepare(folder: str, argv: list[str], history: str | None) -> None:
    if history:
        # The program may change its working directory before it connects.
        os.environ["LINEAGE_DB_HISTORY"] = history if "://" in history else os.path.abspath(history)
    install()
    record_children(f"LINEAGE_DB_{option.upper()}" for option in Options.__annotations__)
    sys.path[: 0 if sys.flags.safe_path else 1] = [folder]
    sys.argv[:] = argv


def _run_file(path: str) -> None:
    """Unlike `runpy`, this leaves the program in place as `__main__`, for its threads and exit handlers."""
    module = sys.modules["__main__"] = type(sys)("__main__")
    module.__file__ = path
    with open(path, "rb") as file:
        code = compile(file.read(), path, "exec", dont_inherit=True)
    exec(code, vars(module))


def _run(program: Callable[[], object]) -> None:
    """The program's errors are its own: they get its traceback, not one of our messages."""
    try:
        program()
    except (Exception, KeyboardInterrupt) as error:
        frames = error.__traceback__
        while frames and frames.tb_frame.f_globals.get("__name__") in (__name__, runpy.__name__):
            frames = frames.tb_next
        sys.excepthook(type(error), error.with_traceback(frames), frames)
        sys.exit(130 if isinstance(error, KeyboardInterrupt) else 1)

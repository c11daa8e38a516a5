"""Python's standard library, as far as it builds paths and text. Only scanned files are read."""

from __future__ import annotations

import ast
import json
import posixpath
import re
import textwrap
import tomllib
from collections.abc import Callable, Sequence
from functools import reduce
from importlib import import_module
from itertools import pairwise
from typing import Any

from lineage_db.scanner.flow.jobs import SCRATCH
from lineage_db.scanner.libraries.context import ScanContext
from lineage_db.scanner.libraries.data import Row, data_in, frame_of
from lineage_db.scanner.placeholders import ANY_FILE
from lineage_db.scanner.python import operations
from lineage_db.scanner.python.objects import Function
from lineage_db.scanner.python.values import (
    DECLINED,
    Arguments,
    LimitError,
    Native,
    Symbol,
    SymbolicObject,
    as_list,
    substitute,
    text,
)


class _Path(SymbolicObject):
    """A path, or the file opened at it."""

    def __init__(self, scan: ScanContext, path: str, *, is_handle: bool = False) -> None:
        self._scan = scan
        self._path = path
        #: It is an open file, whose `name` is the whole path.
        self.is_handle = is_handle

    def text(self) -> str:
        return self._path

    def truth(self) -> bool:
        return True

    def at(self, *parts: Any) -> _Path:
        return _Path(self._scan, posixpath.join(self._path, *map(text, parts)))

    def attribute(self, name: str) -> Any:
        base = posixpath.basename(self._path)
        if name == "parent":
            return _Path(self._scan, posixpath.dirname(self._path.rstrip("/")))
        if name == "parents":
            return [
                _Path(self._scan, self._path.rsplit("/", up)[0]) for up in range(1, self._path.count("/") + 1)
            ]
        stem, suffix = posixpath.splitext(base)
        return {"name": self._path if self.is_handle else base, "stem": stem, "suffix": suffix}.get(
            name, Symbol(name)
        )

    def operate(self, operator: type[ast.AST], other: Any, reflected: bool) -> Any:
        if operator is not ast.Div:
            return DECLINED
        return _Path(self._scan, text(other)).at(self) if reflected else self.at(other)

    def invoke(self, name: str, call: Arguments) -> Any:
        if name in ("resolve", "absolute", "expanduser", "open"):
            return self
        if name in ("read", "read_text", "read_bytes"):
            return self.content()
        if name in ("write", "write_text", "write_bytes", "writerow", "writerows") and data_in(call.args):
            return self.save([call.get(0)] if name == "writerow" else call.get(0))
        if name in ("glob", "rglob", "iterdir"):
            pattern = ("**/" if name == "rglob" else "") + text(call.get(0, default="*"))
            return [_Path(self._scan, file) for file in _glob(self._scan, self.at(pattern).text())]
        if name == "with_suffix":
            return _Path(self._scan, posixpath.splitext(self._path)[0] + text(call.get(0)))
        if name == "with_name":
            return self.attribute("parent").at(call.get(0))
        return self.at(*call.args) if name == "joinpath" else self._path if name == "as_posix" else DECLINED

    def save(self, data: Any) -> Any:
        scan = self._scan
        frame = frame_of(scan, data)
        return DECLINED if frame is None else scan.storage.write(scan.file(self), frame, scan.at)

    def content(self) -> Any:
        file = self._scan.repository.find(self._path, [posixpath.dirname(self._scan.at.file)])
        content = self._scan.source(file) if file else None
        return Symbol("content", Symbol(posixpath.basename(self._path))) if content is None else content


class _ArgumentParser(SymbolicObject):
    """An argparse parser and its result: the values that a task passes, or else the defaults."""

    def __init__(self, scan: ScanContext) -> None:
        self._given = [part for each in scan.arguments or () for part in _split_option(each)]
        self._known = scan.arguments is not None
        self._values: dict[str, Any] = {}
        self._position = 0

    def attribute(self, name: str) -> Any:
        return self._values.get(name, Symbol(name))

    def invoke(self, name: str, call: Arguments) -> Any:
        if name == "add_argument":
            self._add([text(flag) for flag in call.args], call.kwargs)
        return (self, []) if name == "parse_known_args" else self

    def _add(self, flags: list[str], options: dict[str, Any]) -> None:
        name = options.get("dest") or max(flags, key=len).lstrip("-").replace("-", "_")
        given = self._given
        if not flags[0].startswith("-"):
            plain = [
                v for before, v in zip(["", *given], given, strict=False) if "-" not in (before[:1], v[:1])
            ]
            values, self._position = plain[self._position :], self._position + 1
        else:
            values = [value for flag, value in pairwise(given) if flag in flags]
        if "action" not in options and (values or options.get("default") is not None):
            self._values[name] = values[0] if values else options["default"]


def call(scan: ScanContext, function: Symbol, call: Arguments) -> Any:
    model = _FUNCTIONS.get(function.name) and (_FUNCTIONS[function.name].get(function.path))
    try:
        return model(scan, call) if model else DECLINED
    except operations.FAILURES:
        return DECLINED


def item(scan: ScanContext, container: Symbol, key: Any) -> Any:
    if container.name == "environ":
        return Symbol(text(key))
    if container.name == "argv" and scan.arguments and isinstance(key, int | slice):
        return operations.item(scan.machine, [scan.at.file, *scan.arguments], key)
    return DECLINED


def _split_option(argument: Any) -> list[str]:
    word = text(argument)
    return word.split("=", 1) if word.startswith("--") else [word]


def _glob(scan: ScanContext, pattern: str) -> list[Any]:
    files = scan.repository.glob(pattern, posixpath.dirname(scan.at.file))
    return [scan.repository.absolute(file) for file in files] or [pattern.replace("*", ANY_FILE)]


def _listdir(scan: ScanContext, call: Arguments) -> Any:
    files = scan.repository.glob(text(call.get(0)) + "/*", posixpath.dirname(scan.at.file))
    return [posixpath.basename(file) for file in files] or DECLINED


def _load(parse: Callable[[str], Any]) -> Callable[[ScanContext, Arguments], Any]:
    def model(scan: ScanContext, call: Arguments) -> Any:
        content = call.get(0)
        content = content.content() if isinstance(content, _Path) else content
        return parse(content) if isinstance(content, str) else DECLINED

    return model


def _yaml(content: str) -> Any:
    try:
        yaml = import_module("yaml")
    except ImportError:
        return DECLINED
    try:
        return yaml.safe_load(content)
    except yaml.YAMLError:
        return DECLINED


def _partial(scan: ScanContext, call: Arguments) -> Any:
    function, *args = call.args
    result = Native(
        lambda later: scan.machine.call(function, Arguments([*args, *later.args], call.kwargs | later.kwargs))
    )
    result.label = getattr(function, "label", "partial")
    return result


def _wraps(scan: ScanContext, call: Arguments) -> Any:
    def keep_name(later: Arguments) -> Any:
        if isinstance(wrapper := later.get(0), Function):
            wrapper.label = getattr(call.get(0), "label", wrapper.label)
        return wrapper

    return Native(keep_name)


def _click_option(scan: ScanContext, call: Arguments) -> Any:
    """A command's option counts with its default."""
    flags = [text(flag) for flag in call.args]
    name = next((flag for flag in flags if flag.isidentifier()), max(flags, key=len))

    def decorate(later: Arguments) -> Any:
        if isinstance(command := later.get(0), Function) and isinstance(call.kwargs.get("default"), str):
            command.defaults[name.lstrip("-").replace("-", "_")] = call.kwargs["default"]
        return command

    return Native(decorate)


def _reduce(scan: ScanContext, call: Arguments) -> Any:
    members = [*call.args[2:], *operations.elements(call.args[1])]
    return reduce(lambda one, other: scan.machine.call(call.args[0], Arguments([one, other])), members)


def _template(scan: ScanContext, call: Arguments) -> Any:
    def substitute_names(later: Arguments) -> str:
        values = dict(*later.args, **later.kwargs)
        return re.sub(r"\$\{?(\w+)\}?", lambda m: text(values.get(m[1], Symbol(m[1]))), text(call.get(0)))

    template = Symbol("template")
    template.memory = dict.fromkeys(("substitute", "safe_substitute"), Native(substitute_names))
    return template


def _on_text(function: Callable[..., Any]) -> Callable[[ScanContext, Arguments], Any]:
    return lambda _, call: DECLINED if data_in(call.args) else function(*map(text, call.args))


def _csv_rows(scan: ScanContext, call: Arguments) -> Any:
    return [Row(scan, scan.storage.read(scan.file(call.get(0))))]


def _product(rows: list[tuple[Any, ...]], more: Sequence[Any]) -> list[tuple[Any, ...]]:
    if len(rows) * len(more) > operations.MAX_LENGTH:
        raise LimitError(f"a value grows longer than {operations.MAX_LENGTH:,}")
    return [(*row, each) for row in rows for each in more]


def _temporary(scan: ScanContext, call: Arguments) -> Any:
    return _Path(scan, f"{SCRATCH}{scan.machine.steps}", is_handle=True)


def _path(scan: ScanContext, call: Arguments) -> Any:
    return DECLINED if data_in(call.args) else _Path(scan, "").at(*call.args)


_BY_PATH: dict[str, Callable[[ScanContext, Arguments], Any]] = {
    "argparse.ArgumentParser": lambda scan, _: _ArgumentParser(scan),
    "click.option": _click_option,
    "contextlib.closing": lambda _, call: call.get(0),
    "copy.copy": lambda _, call: substitute(call.get(0), lambda value: value, 1),
    "copy.deepcopy": lambda _, call: substitute(call.get(0), lambda value: value),
    "csv.DictReader": _csv_rows,
    "csv.DictWriter": lambda _, call: call.get(0),
    "csv.reader": _csv_rows,
    "csv.writer": lambda _, call: call.get(0),
    "dataclasses.field": lambda _, call: call.kwargs.get("default", DECLINED),
    "functools.partial": _partial,
    "functools.reduce": _reduce,
    "functools.wraps": _wraps,
    "glob.iglob": lambda scan, call: _glob(scan, text(call.get(0))),
    "glob.glob": lambda scan, call: _glob(scan, text(call.get(0))),
    "itertools.chain": lambda _, call: [each for member in call.args for each in as_list(member)],
    "itertools.product": lambda _, call: reduce(
        _product,
        map(operations.elements, call.args),
        list[tuple[Any, ...]]([()]),
    ),
    "json.dump": lambda _, call: call.args[1].save(call.args[0]),
    "json.load": _load(json.loads),
    "json.loads": _load(json.loads),
    "open": lambda scan, call: _Path(scan, text(call.get(0, "file")), is_handle=True),
    "os.environ.get": lambda _, call: Symbol(text(call.get(0))),
    "os.fspath": _on_text(str),
    "os.getenv": lambda _, call: Symbol(text(call.get(0))),
    "os.listdir": _listdir,
    "os.path.abspath": _on_text(posixpath.normpath),
    "os.path.basename": _on_text(posixpath.basename),
    "os.path.dirname": _on_text(posixpath.dirname),
    "os.path.join": _on_text(posixpath.join),
    "os.path.normpath": _on_text(posixpath.normpath),
    "os.path.realpath": _on_text(posixpath.normpath),
    "os.path.splitext": _on_text(posixpath.splitext),
    "airflow.io.path.ObjectStoragePath": _path,
    "airflow.sdk.ObjectStoragePath": _path,
    "pathlib.Path": _path,
    "pathlib.PurePath": _path,
    "string.Template": _template,
    "tempfile.NamedTemporaryFile": _temporary,
    "tempfile.TemporaryDirectory": _temporary,
    "tempfile.mkdtemp": _temporary,
    "textwrap.dedent": _on_text(textwrap.dedent),
    "tomllib.load": _load(tomllib.loads),
    "yaml.load": _load(_yaml),
    "yaml.safe_load": _load(_yaml),
}
_FUNCTIONS: dict[str, dict[str, Callable[[ScanContext, Arguments], Any]]] = {}
for _name, _model in _BY_PATH.items():
    _FUNCTIONS.setdefault(_name.rpartition(".")[2], {})[_name] = _model

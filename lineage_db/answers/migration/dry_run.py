"""The dry run of SQL on the empty copy. A statement that could write outside the copy is not run."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from itertools import pairwise
from typing import NamedTuple, cast

import duckdb

from lineage_db.answers.migration.shapes import first_line, key_of
from lineage_db.capture.access import session_of
from lineage_db.catalog import Catalog
from lineage_db.engine import compat
from lineage_db.engine.decorators import DryRunCatalog
from lineage_db.history.events import Wrote
from lineage_db.model import ObjectKind, QueryLineage, Relation
from lineage_db.planner import plan
from lineage_db.text.files import read_sql
from lineage_db.text.names import fold, quote
from lineage_db.text.statements import Statement, Verb, classify
from lineage_db.text.tokens import tokenize

_DEFINES = re.compile(
    r"(CREATE|DROP|ALTER)_(TABLE|VIEW|SCHEMA|TYPE|SEQUENCE|INDEX|UNIQUE|MACRO|FUNCTION|TRIGGER)|USE|LOAD|COMMENT"
)
_SETS_NAMES = re.compile(r"(RE)?SET( SESSION| LOCAL)? (VARIABLE|SCHEMA|SEARCH_PATH)\b")
_CHANGES_NOTHING = ("CHECKPOINT", "FORCE", "VACUUM", "ANALYZE", "INSTALL")
_RUN = (Verb.BEGIN, Verb.COMMIT, Verb.ROLLBACK, Verb.DETACH)


class Remark(NamedTuple):
    """What there is to say of one statement."""

    #: Where the statement is: `file:line`.
    at: str
    message: str


class DryRun:
    """One run of statements on the empty copy, and what they changed there.

    Objects are known by `key_of`, and columns by their folded names.
    """

    def __init__(self, con: compat.Connection, *, is_duckdb: bool = True) -> None:
        """`con` is open on the empty copy. `is_duckdb` is false if the original is, say, a DuckLake."""
        self._con = con
        self._is_duckdb = is_duckdb
        self._writes_files = False
        #: The bare, folded names of what skipped statements would have made or changed.
        self._skipped: set[str] = set()
        #: The statements that have run in the open transaction, its BEGIN first.
        self._uncommitted: list[str] = []
        self._session = session_of(con)
        #: Where an object, or a column of it, was last created, dropped, renamed or altered.
        self.touched: dict[tuple[str, str | None], str] = {}
        #: Where an object was last filled from others.
        self.written: dict[str, str] = {}
        #: The names that objects and columns were renamed to.
        self.renamed: dict[tuple[str, str | None], str] = {}
        #: For what the migration fills from other objects: the objects and columns that it reads.
        self.inputs: dict[str, set[tuple[str, str | None]]] = {}
        #: Tables whose columns depend on rows, which the copy lacks.
        self.unpredictable: set[str] = set()
        self.remarks: list[Remark] = []
        self.failure: Remark | None = None

    def run(self, statements: Iterable[tuple[str, str]]) -> None:
        """Each is a place and a text. It stops at the first that fails, as the migration would."""
        at = ""
        for at, text in statements:
            statement, remarked = classify(text), len(self.remarks)
            try:
                self._step(at, statement, text)
            except duckdb.InterruptException:
                raise
            except duckdb.Error as error:
                del self.remarks[remarked:]  # the gaps of a statement that does not bind say nothing
                reason = self._why_not_checked(statement, error)
                if reason is None:
                    self.failure = Remark(at, first_line(error))
                    return
                self._skip(at, statement, reason)
        if self._session.transaction is not None:
            self.remarks.append(Remark(at, "the transaction is left open; it is checked as if committed"))
            self._con.commit()

    def _why_not_checked(self, statement: Statement, error: duckdb.Error) -> str | None:
        """For an error that only the copy has. None if the statement would really fail."""
        if "read-only" in str(error):
            return "a change to another database was not checked"
        if isinstance(error, duckdb.ParserException):
            return None
        # A local file that is missing here is missing for the migration too, unless that writes it first.
        is_missing = (
            "No files found" in str(error) and "://" not in first_line(error) and not self._writes_files
        )
        if (is_environmental(error) and not is_missing) or (
            not self._is_duckdb and "not supported" in str(error)
        ):
            return f"the statement was not checked: {first_line(error)}"
        tokens = list(tokenize(statement.text))
        if waiting := self._skipped.intersection(fold(token.value) for token in tokens):
            return f"the statement was not checked, for it follows an unchecked change to {min(waiting)}"
        qualifiers = {fold(a.value) for a, b in pairwise(tokens) if b.text == "."}
        if statement.kind == "USE":
            qualifiers.add(fold(tokens[1].value))
        if absent := qualifiers & detached_databases(self._con).keys():
            return f"the statement was not checked, for {min(absent)} is not attached: begin with its ATTACH"
        return None

    def _skip(self, at: str, statement: Statement, reason: str) -> None:
        self.remarks.append(Remark(at, reason))
        if statement.verb is not Verb.WRITE:
            self._skipped.update(fold(name[-1]) for name in statement.names)
            self._skipped.update(map(fold, statement.details if statement.verb is Verb.RENAME else ()))
        if self._session.transaction is not None and compat.is_aborted(self._con):
            # The error took the transaction's earlier work with it, so that is done again.
            done, self._uncommitted = self._uncommitted, []
            self._con.rollback()
            for text in done:
                self._execute(text)

    def _execute(self, text: str) -> None:
        self._con.execute(text)
        self._uncommitted = [] if self._session.transaction is None else [*self._uncommitted, text]

    def _step(self, at: str, statement: Statement, text: str) -> None:
        words = [token.keyword or "?" for token in tokenize(statement.text)]
        if statement.verb is Verb.READ or statement.kind in _CHANGES_NOTHING:
            _parse(text)
            return
        if statement.verb is Verb.WRITE:
            # Binding finds the mistakes. Running could write a file, or trip a constraint for want of rows.
            compat.run(self._con, f"EXPLAIN {statement.text}")
            self._session.note_actions(statement.kind, [Wrote(self._plan(at, statement))])
        elif (
            statement.verb in _RUN
            or _DEFINES.fullmatch(statement.kind)
            or _SETS_NAMES.match(" ".join(words[:3]))
        ):
            self._note(at, statement, words)
            self._execute(text)
        elif statement.kind == "ATTACH" and (alias := _alias_of_a_new_file(statement.text)):
            self._con.execute(f"ATTACH IF NOT EXISTS ':memory:' AS {quote(alias)}")
            self.remarks.append(Remark(at, f"{alias} is a new database; tags are not followed into it"))
        elif statement.kind == "ATTACH" and (attach := _without_writing(statement.text)):
            self._execute(attach)
        else:
            _parse(text)
            self.remarks.append(Remark(at, f"{statement.kind.replace('_', ' ')} was not checked"))

    def _note(self, at: str, statement: Statement, words: list[str]) -> None:
        if statement.verb not in (Verb.CREATE, Verb.DROP, Verb.RENAME, Verb.RENAME_COLUMN, Verb.ALTER):
            return
        catalog = self._session.catalog(self._con)
        if statement.verb is Verb.CREATE:
            created = catalog.place(statement.name, ObjectKind.TABLE, statement.temporary)
            if not (statement.conditional and catalog.locate(created.parts)):
                self._plan(at, statement)
                self.inputs.setdefault(_key(created), set())
                if {"PIVOT", "PIVOT_WIDER"} & set(words) and "IN" not in words:
                    self.unpredictable.add(_key(created))
                    self.remarks.append(
                        Remark(at, "the columns of a PIVOT depend on rows, and were not checked")
                    )
            return
        for relation in filter(None, map(catalog.locate, statement.names)):
            key = _key(relation)
            column = (
                fold(statement.details[0])
                if statement.details and statement.verb is not Verb.RENAME
                else None
            )
            self.touched[key, column] = at
            if statement.verb in (Verb.RENAME, Verb.RENAME_COLUMN):
                self.renamed[key, column] = statement.details[-1]
            if statement.verb is Verb.RENAME and key in self.inputs:
                new_key = key_of((*relation.parts[:-1], statement.details[0]))
                self.inputs[new_key], self.touched[new_key, None] = self.inputs.pop(key), at

    def _plan(self, at: str, statement: Statement) -> QueryLineage:
        lineage = plan(statement.text, cast(Catalog, DryRunCatalog(self._session.catalog(self._con)))).lineage
        for target in lineage.targets:
            key = _key(target.relation)
            self._writes_files |= target.relation.kind == ObjectKind.STAGE
            if target.replaces:
                self.inputs[key], self.touched[key, None] = set(), at
            for source in target.sources:
                used = (*(edge.source for edge in source.columns), *(step.column for step in source.steering))
                names = (None, *(fold(column.name) for column in used))
                self.inputs.setdefault(key, set()).update((_key(source.relation), name) for name in names)
                self.written[key] = at
        self.remarks += dict.fromkeys(Remark(at, f"{gap.code}: {gap.message}") for gap in lineage.gaps)
        return lineage


def is_environmental(error: duckdb.Error) -> bool:
    """Whether an error comes of a file, a server or an extension that cannot be reached from here."""
    kinds = (duckdb.IOException, duckdb.PermissionException)
    return isinstance(error, kinds) or bool(re.search(r"\bextension\b", first_line(error), re.IGNORECASE))


def detached_databases(con: compat.Connection) -> dict[str, str | None]:
    """The history's databases that are not attached: by folded alias, the path if it is a DuckDB file."""
    with compat.cursor(con) as side:
        return {fold(alias): path for alias, path in compat.run(side, read_sql("answers/sql/detached"))}


def _parse(text: str) -> None:
    """A statement that is not run must still be SQL, or a mistyped DROP would pass."""
    with duckdb.connect(config={"enable_external_access": False}) as con:
        try:
            con.extract_statements(text)
        except duckdb.ParserException:
            raise
        except duckdb.Error:
            pass  # a PRAGMA is expanded here, without the objects that it names


def _key(relation: Relation) -> str:
    return fold(relation.name) if relation.kind == ObjectKind.STAGE else key_of(relation.parts)


def _alias_of_a_new_file(attach: str) -> str | None:
    """Of an ATTACH that would create its file, which a check must not."""
    tokens = list(tokenize(attach))
    path = next((token.value for token in tokens if token.kind == "string"), ":")
    words = [token.keyword for token in tokens]
    if ":" in path or os.path.exists(os.path.expanduser(path)) or {"READ_ONLY", "TYPE"} & set(words):
        return None
    return tokens[words.index("AS") + 1].value if "AS" in words[:-1] else os.path.basename(path).split(".")[0]


def _without_writing(attach: str) -> str | None:
    """An ATTACH that cannot write, or None if it asks for a mode of its own."""
    tokens = [token for token in tokenize(attach) if token.text != ";"]
    words = [token.keyword for token in tokens]
    modes = [i for i, word in enumerate(words) if word.replace("_", "") in ("READONLY", "READWRITE")]
    if any(token.kind == "string" and token.value == ":memory:" for token in tokens[:5]):
        return attach
    if modes:
        is_plain = all("ONLY" in words[i] and words[i + 1 : i + 2] in ([","], [")"]) for i in modes)
        return attach if is_plain else None
    if words[-1] == ")":
        return f"{attach[: tokens[-1].start]}, READ_ONLY)"
    return f"{attach[: tokens[-1].end]} (READ_ONLY)"

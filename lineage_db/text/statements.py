"""Tells what kind of statement a text is, from its first words. Queries themselves are the planner's."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from enum import IntEnum, auto
from typing import NamedTuple

from lineage_db.text.literals import shaped, value_of
from lineage_db.text.tokens import Token, tokenize


class Verb(IntEnum):
    READ = auto()
    WRITE = auto()
    CREATE = auto()
    DROP = auto()
    DROP_SCHEMA = auto()
    RENAME = auto()
    RENAME_COLUMN = auto()
    ALTER = auto()
    #: CREATE or DROP of a macro or a trigger.
    ROUTINE = auto()
    BEGIN = auto()
    COMMIT = auto()
    ROLLBACK = auto()
    PREPARE = auto()
    EXECUTE = auto()
    ATTACH = auto()
    DETACH = auto()
    #: CHECKPOINT and EXPORT DATABASE, which must not run beside a flush.
    CHECKPOINT = auto()
    EXPORT = auto()
    IMPORT = auto()
    COPY_DATABASE = auto()
    #: May make or drop tables that its text does not name.
    CALL = auto()
    #: May change what names mean, and no more: USE, SET, CREATE SCHEMA...
    OTHER = auto()
    #: Of a kind that we do not know. It may have written anything.
    UNKNOWN = auto()


@dataclass(eq=False, slots=True)
class Statement:
    """One statement, as far as its first words tell. It is never changed, since equal texts share one."""

    verb: Verb
    #: Without a leading EXPLAIN ANALYZE.
    text: str
    #: INSERT, CREATE_TABLE, DROP_VIEW...
    kind: str = ""
    names: tuple[tuple[str, ...], ...] = ()
    #: What else the verb needs: new names, a prepared statement's text, options.
    details: tuple[str, ...] = ()
    temporary: bool = False
    #: IF NOT EXISTS.
    conditional: bool = False
    #: It has a query or an expression that may read something.
    may_read: bool = True
    #: A SELECT with DML in a CTE: it commits only once its rows are read.
    streams: bool = False
    #: Python passes it row after row, as `executemany` and an appender do.
    takes_rows: bool = False
    #: What stands before `text` in the statement as it was sent, such as EXPLAIN ANALYZE.
    prefix: str = ""
    #: The statement as it was sent.
    sent: str = field(init=False)
    #: The first of `names`.
    name: tuple[str, ...] = field(init=False)
    is_read: bool = field(init=False)

    def __post_init__(self) -> None:
        self.sent = self.prefix + self.text
        self.name = self.names[0] if self.names else ()
        self.is_read = self.verb is Verb.READ

    def follows_from_shape(self) -> bool:
        """Whether it is a write that would be read alike with other literals. A name may be a string."""
        values = set(map(value_of, shaped(self.text).literals))
        return self.verb is Verb.WRITE and not self.streams and values.isdisjoint(self.name)

    def with_text(self, text: str) -> Statement:
        """For a text of the same shape, where `follows_from_shape`."""
        return Statement(self.verb, text, self.kind, self.names, may_read=self.may_read)


#: The first words of a write to a table, and of a query.
DML_WORDS = ("INSERT", "UPDATE", "DELETE", "MERGE")
QUERY_WORDS = ("SELECT", "FROM", "VALUES", "TABLE", "PIVOT", "UNPIVOT", "PIVOT_WIDER", "PIVOT_LONGER")
_MENTIONS_DML = re.compile("insert|update|delete|merge", re.IGNORECASE)
_VALUES_READ = re.compile(r"\b(?:select|from|conflict)\b|[\w$\"]\s*\(", re.IGNORECASE)
_END = Token("symbol", "", 0)


class _Words:
    """Tokens, read only as far as they are needed."""

    def __init__(self, text: str) -> None:
        self.text = text
        self._tokens = tokenize(text)
        self.next = next(self._tokens, _END)

    def take(self) -> Token:
        token, self.next = self.next, next(self._tokens, _END)
        return token

    def skip(self, *keywords: str) -> bool:
        """Take the next token if it is one of `keywords`."""
        return self.next.keyword in keywords and bool(self.take())

    def skip_condition(self) -> bool:
        if self.next.keyword != "IF" or not re.match(
            r"(?i)\s+(NOT|EXISTS)\b", self.text[self.next.end :][:99]
        ):
            return False
        self.take()
        self.skip("NOT")
        return self.skip("EXISTS")

    def skip_brackets(self) -> list[str]:
        """The keywords between a pair of brackets."""
        inside, depth = [], int(self.skip("("))
        while depth and self.next is not _END:
            inside.append(self.take().keyword)
            depth += {"(": 1, ")": -1}.get(inside[-1], 0)
        return inside

    def name(self) -> tuple[str, ...]:
        parts = [self.take().value]
        while self.skip("."):
            parts.append(self.take().value)
        return tuple(parts)

    def rest(self) -> str:
        return "" if self.next is _END else self.text[self.next.start :]


class Head(NamedTuple):
    """The words of a CREATE or of a write, up to the name of its target."""

    #: What a CREATE makes, such as TABLE. Empty for a write.
    object_kind: str
    #: Such as REPLACE, TEMP and RECURSIVE.
    modifiers: set[str]
    #: IF NOT EXISTS.
    conditional: bool
    name: tuple[str, ...]

    @property
    def is_temporary(self) -> bool:
        return bool(self.modifiers & {"TEMP", "TEMPORARY"})


def read_head(text: str) -> tuple[Head, str]:
    """The head of a CREATE, INSERT, UPDATE, DELETE, MERGE or TRUNCATE, and the text after it."""
    words = _Words(text)
    return _head(words, words.take().keyword), words.rest()


def _head(words: _Words, verb: str) -> Head:
    if verb == "CREATE":
        return Head(*_object_kind(words), words.skip_condition(), words.name())
    modifiers = {words.take().keyword} if words.skip("OR") else set()
    words.skip("FROM", "INTO", "TABLE")
    words.skip("ONLY")
    return Head("", modifiers, False, words.name())


def names_in_from(query: str) -> set[tuple[str, ...]]:
    """The dotted names that stand where a table could. Some are columns or functions."""
    words, names = _Words(query), set()
    while words.next is not _END:
        if words.take().keyword in ("FROM", "JOIN", ",", "(") and words.next.kind in ("word", "quoted"):
            names.add(words.name())
    return names


def classify(text: str) -> Statement:
    words = _Words(text)
    first = words.take().keyword
    if first in _READERS:
        return _READERS[first](words, first)
    return Statement(_VERBS.get(first, Verb.UNKNOWN), text, first)


def _with(words: _Words, _: str) -> Statement:
    nested = None
    depth, previous = 0, ""
    while words.next is not _END and (depth or previous or _MENTIONS_DML.search(words.text)):
        keyword = words.take().keyword or "?"
        if keyword in DML_WORDS and previous in ("(", ")") and words.next.kind != "symbol":
            if depth == 0:
                return Statement(Verb.WRITE, words.text, keyword)
            nested = nested or (keyword if previous == "(" else None)
        if depth == 0 and previous == ")" and keyword in QUERY_WORDS:
            break
        depth += {"(": 1, ")": -1}.get(keyword, 0)
        previous = keyword
    return (
        Statement(Verb.WRITE, words.text, nested, streams=True)
        if nested
        else Statement(Verb.READ, words.text)
    )


def _bracketed(words: _Words, _: str) -> Statement:
    while words.skip("("):
        pass
    return _with(words, "WITH") if words.skip("WITH") else Statement(Verb.READ, words.text, "(")


def _insert(words: _Words, kind: str) -> Statement:
    name = _head(words, kind).name
    listed = words.skip_brackets()
    is_literal = not {"SELECT", "FROM"} & set(listed) and words.skip("VALUES")
    may_read = not is_literal or bool(_VALUES_READ.search(shaped(words.rest()).shape))
    return Statement(Verb.WRITE, words.text, kind, (name,), may_read=may_read)


def _write(words: _Words, kind: str) -> Statement:
    if re.fullmatch(r"(?is)EXTENSIONS\s*(?:\(.*\))?[\s;]*", words.rest()) and kind == "UPDATE":
        return Statement(Verb.OTHER, words.text, "UPDATE_EXTENSIONS")
    name = _head(words, kind).name
    return Statement(Verb.WRITE, words.text, kind, (name,), may_read=words.next.text not in ("", ";"))


def _copy(words: _Words, kind: str) -> Statement:
    if not (words.skip("FROM") and words.skip("DATABASE")):
        return Statement(Verb.WRITE, words.text, kind)
    source = words.name()
    words.skip("TO")
    names = (words.name(), source)
    return Statement(Verb.COPY_DATABASE, words.text, "COPY_DATABASE", names, tuple(words.skip_brackets()))


def _object_kind(words: _Words) -> tuple[str, set[str]]:
    """What a CREATE, DROP or ALTER is about, and the words before that, such as TEMP and SECURE."""
    modifiers: list[str] = []
    while words.next.kind == "word" and len(modifiers) < _MAX_MODIFIERS:
        keyword = words.take().keyword
        if keyword in ("TABLE", "VIEW") or keyword in _DEFINED:
            return keyword, set(modifiers)
        modifiers.append(keyword)
    return next((word for word in modifiers if word not in ("OR", "REPLACE")), ""), set()


def _create(words: _Words, first: str) -> Statement:
    head = _head(words, first)
    what = head.object_kind
    verb = {"TABLE": Verb.CREATE, "VIEW": Verb.CREATE}.get(what) or _DEFINED.get(what, Verb.UNKNOWN)
    if verb in (Verb.OTHER, Verb.UNKNOWN):
        return Statement(verb, words.text, f"CREATE_{what}")
    return Statement(
        verb,
        words.text,
        f"CREATE_{what}",
        (head.name,),
        temporary=head.is_temporary,
        conditional=head.conditional,
        may_read="AS" in words.skip_brackets() or words.next.text not in ("", ";"),
    )


def _drop(words: _Words, _: str) -> Statement:
    what, _modifiers = _object_kind(words)
    verb = {"TABLE": Verb.DROP, "VIEW": Verb.DROP, "SCHEMA": Verb.DROP_SCHEMA}.get(what)
    if _DEFINED.get(what) is Verb.ROUTINE:
        words.skip("TABLE")
    words.skip_condition()
    names = [words.name()]
    while words.skip(","):
        names.append(words.name())
    return Statement(verb or _DEFINED.get(what, Verb.UNKNOWN), words.text, f"DROP_{what}", tuple(names))


def _alter(words: _Words, _: str) -> Statement:
    what, _modifiers = _object_kind(words)
    words.skip_condition()
    statement = Statement(Verb.ALTER, words.text, f"ALTER_{what}", (words.name(),), may_read=False)
    if what not in ("TABLE", "VIEW"):
        verb = {"DATABASE": Verb.ATTACH, "SCHEMA": Verb.CALL}.get(what)
        return replace(statement, verb=verb or (Verb.OTHER if what in _DEFINED else Verb.UNKNOWN))
    action = words.take().keyword
    if action == "RENAME" and words.skip("TO"):
        return replace(statement, verb=Verb.RENAME, details=(words.take().value,))
    words.skip("COLUMN")
    words.skip_condition()
    column = words.name()
    if len(column) > 1:  # a field of a struct
        return statement
    if action == "RENAME" and words.skip("TO"):
        return replace(statement, verb=Verb.RENAME_COLUMN, details=(column[0], words.take().value))
    while action == "ALTER" and words.next is not _END:
        if words.take().keyword == "USING":
            return replace(statement, details=(column[0], words.rest()), may_read=True)
    return replace(statement, details=column) if action == "DROP" else statement


def _explain(words: _Words, kind: str) -> Statement:
    runs = words.skip("ANALYZE", "ANALYSE")
    words.skip("VERBOSE")
    rest = words.rest()
    options = words.skip_brackets()
    if options and options[0] not in (*QUERY_WORDS, "WITH", "("):
        runs, rest = runs or bool({"ANALYZE", "ANALYSE"} & set(options)), words.rest()
    inner = classify(rest) if runs else None
    if inner is None or inner.verb is Verb.READ:
        return Statement(Verb.READ, words.text, kind)
    return replace(inner, streams=False, prefix=words.text[: len(words.text) - len(inner.text)])


def _prepare(words: _Words, kind: str) -> Statement:
    name = words.name()
    words.skip_brackets()
    words.skip("AS")
    return Statement(Verb.PREPARE, words.text, kind, (name,), (words.rest(),))


def _execute(words: _Words, kind: str) -> Statement:
    return Statement(Verb.EXECUTE, words.text, kind, (words.name(),), (words.rest(),))


def arguments_of(execute: Statement) -> dict[str, str | None] | list[str | None]:
    """The arguments of EXECUTE. Only plain strings are kept, as they may name a file or a table."""
    items: list[list[Token]] = [[]]
    depth = 0
    for token in tokenize(execute.details[0]):
        depth -= token.text in (")", "]", "}")
        if depth == 1 and token.text == ",":
            items.append([])
        elif depth:
            items[-1].append(token)
        depth += token.text in ("(", "[", "{")
    named = {item[0].value: item[3:] for item in items if "".join(t.text for t in item[1:3]) in (":=", "=>")}

    def value(tokens: list[Token]) -> str | None:
        return tokens[0].value if len(tokens) == 1 and tokens[0].kind == "string" else None

    return {name: value(tokens) for name, tokens in named.items()} or [value(item) for item in items if item]


def _detach(words: _Words, kind: str) -> Statement:
    words.skip("DATABASE")
    words.skip_condition()
    return Statement(Verb.DETACH, words.text, kind, (words.name(),))


def _call(words: _Words, kind: str) -> Statement:
    function = words.name()[-1].upper()
    verb = {"CHECKPOINT": Verb.CHECKPOINT, "IMPORT_DATABASE": Verb.IMPORT}.get(function)
    if function in ("COPY_DATABASE", "CREATE_FTS_INDEX", "DROP_FTS_INDEX"):
        verb = Verb.CALL
    return Statement(verb or (Verb.CALL if kind == "CALL" else Verb.OTHER), words.text, kind)


_MAX_MODIFIERS = 5
#: What else can be created and dropped.
_DEFINED = {
    **dict.fromkeys(("MACRO", "FUNCTION", "TRIGGER"), Verb.ROUTINE),
    **dict.fromkeys(("SCHEMA", "SEQUENCE", "TYPE", "INDEX", "SECRET", "DATABASE"), Verb.OTHER),
}
_WRITE_NOTHING = "SET RESET USE LOAD INSTALL FORCE VACUUM ANALYZE ANALYSE COMMENT DEALLOCATE ;"
_VERBS = {
    **dict.fromkeys(_WRITE_NOTHING.split(), Verb.OTHER),
    **dict.fromkeys((*QUERY_WORDS, "SHOW", "DESCRIBE", "DESC", "SUMMARIZE", ""), Verb.READ),
    **dict.fromkeys(("BEGIN", "START"), Verb.BEGIN),
    **dict.fromkeys(("COMMIT", "END"), Verb.COMMIT),
    **dict.fromkeys(("ROLLBACK", "ABORT"), Verb.ROLLBACK),
    "ATTACH": Verb.ATTACH,
    "CHECKPOINT": Verb.CHECKPOINT,
    "EXPORT": Verb.EXPORT,
    "IMPORT": Verb.IMPORT,
}
_READERS: dict[str, Callable[[_Words, str], Statement]] = {
    **dict.fromkeys(("UPDATE", "DELETE", "MERGE", "TRUNCATE"), _write),
    **dict.fromkeys(("CALL", "PRAGMA"), _call),
    "WITH": _with,
    "(": _bracketed,
    "INSERT": _insert,
    "COPY": _copy,
    "CREATE": _create,
    "DROP": _drop,
    "ALTER": _alter,
    "EXPLAIN": _explain,
    "PREPARE": _prepare,
    "EXECUTE": _execute,
    "DETACH": _detach,
}

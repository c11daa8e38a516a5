"""Column names and types that hold literals.

DuckDB names an expression with no alias by its text, literals included, and a PIVOT's columns by its values.
Such a name is stored as its redacted text, "#" and a short digest of the real name. The digest keeps
`(a || 'x')` and `(a || 'y')` apart, and leads from the real name to the stored one.

The type of an ENUM lists its values. A value that may not be stored becomes `'***'`.
"""

from __future__ import annotations

from collections.abc import Collection

from lineage_db.text.names import fold
from lineage_db.text.redact import HIDDEN, blank_literals, scrub
from lineage_db.text.tokens import tokenize

_DIGITS = 8


def may_hold_literal(name: str) -> bool:
    """True of redacted names too."""
    return "'" in name or "(" in name or "[" in name or "#" in name


def stored_name(name: str, known: Collection[str] = (), *, blank: bool = False) -> str:
    """A column's name without its secrets, or with `blank` without any literal."""
    if not may_hold_literal(name) or is_redacted(name):
        return name
    text = scrub(name, known) if "'" in name else name
    if blank and _is_generated(name):
        text = blank_literals(name)
    return name if text == name else text + column_key(name)


def hidden_name(name: str) -> str:
    """What is stored of a name that is itself a secret."""
    return HIDDEN + column_key(name)


def stored_type(type_: str, column: str, known: Collection[str] = (), *, blank: bool = False) -> str:
    """A column's type without its secrets, or with `blank` without any string."""
    if "'" not in type_:
        return type_
    strings = [token.value for token in tokenize(type_) if token.kind == "string"]
    return scrub(type_, strings if blank else known, name=column)


def is_hidden_form(hidden: str, type_: str) -> bool:
    """Whether a stored type is another with some of its strings taken out."""
    if HIDDEN not in hidden:
        return False
    ours, theirs = ([token.value for token in tokenize(text)] for text in (hidden, type_))
    return len(ours) == len(theirs) and all(a in (b, HIDDEN) for a, b in zip(ours, theirs, strict=True))


def column_key(name: str) -> str:
    """Equal for a column's real name, in any case, and for its redacted forms."""
    if is_redacted(name):
        return name[-_DIGITS - 1 :]
    from hashlib import md5  # DuckDB has it too, so the macros can find a column by its real name

    return "#" + md5(fold(name).encode("utf-8", "replace"), usedforsecurity=False).hexdigest()[:_DIGITS]


def is_redacted(name: str) -> bool:
    _, mark, digest = name.rpartition("#")
    return bool(mark) and len(digest) == _DIGITS and not digest.strip("0123456789abcdef")


def _is_generated(name: str) -> bool:
    """`(a + 41)` and `round(a, 2)` are; `Revenue (2024)` is a heading."""
    from lineage_db.text.redact.literals import holds_string

    before = name.partition("(")[0]
    is_call = "(" in name and (" " not in before or before.startswith("CASE "))
    return is_call or holds_string(name)

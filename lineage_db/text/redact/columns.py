"""Column names that hold literals. DuckDB names an expression with no alias by its text, literals included.

Such a name is stored as its redacted text, "#" and a short digest of the real name. The digest keeps
`(a || 'x')` and `(a || 'y')` apart, and leads from the real name to the stored one.
"""

from __future__ import annotations

from collections.abc import Collection

from lineage_db.text.names import fold
from lineage_db.text.redact import blank_literals, scrub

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


def column_key(name: str) -> str:
    """Equal for a column's real name, in any case, and for its redacted forms."""
    if not may_hold_literal(name):
        return fold(name)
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

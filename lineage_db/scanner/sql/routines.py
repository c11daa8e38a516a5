"""Calls of stored routines, and SQL that a script runs from a string."""

from __future__ import annotations

import re

from lineage_db.scanner.sql.terms import BRACKETS, STRING, VARIABLE, Span
from lineage_db.scanner.sql.variables import Variables
from lineage_db.text.names import fold

_DYNAMIC = """{ { EXECUTE | EXEC } IMMEDIATE | PREPARE _ FROM | <unsure: EXECUTE | EXEC > } <text...>
    [ { INTO | USING } ... ]"""
_CALL = "{ { CALL | EXEC | EXECUTE } [ @ = ] [ TASK ] <name> ... | <bare> [ () ] }"
_HARMLESS = re.compile(
    r"dbms_(?:output|stats|lock|application_info|mview)\..*|raise_application_error"
    r"|.*\bsp_(?:\w+extendedproperty|help\w*|configure|updatestats|refreshview|addrolemember|spaceused|send_dbmail)"
)


def dynamic_sql(statement: Span, variables: Variables) -> tuple[str, ...] | None:
    """The texts that a statement may run as SQL; None if it is no such statement."""
    call = statement.match("[ EXEC | EXECUTE ] [ @ = ] <name> [ @ = ] <text> [ , ... ]")
    if call and fold(str(call["name"])).endswith("sp_executesql"):
        return variables.texts(call["text"])
    found = statement.match(_DYNAMIC)
    if found is None:
        return None
    text = found["text"]
    is_text = text.head in (STRING, BRACKETS, "FORMAT") or "||" in text.keys
    is_variable = len(text) == 1 and (text.head == VARIABLE or variables.get(str(text)) is not None)
    # What else follows EXECUTE is the name of a routine.
    return variables.texts(text) if is_text or is_variable or not found["unsure"] else None


def called(statement: Span, is_in_block: bool) -> str | None:
    """The name of the routine that a statement calls. In a block, PL/SQL needs no keyword for that."""
    found = statement.match(_CALL)
    name = found and (found["name"] or (found["bare"] if is_in_block else None))
    if not name or name.head in (BRACKETS, "RETURN", "SELECT", "VALUES"):
        return None
    return None if name.parts[-1].upper() == "SP_RENAME" else ".".join(name.parts)


def is_harmless(routine: str) -> bool:
    """Whether it is one of the engine's own routines that move no rows."""
    return _HARMLESS.fullmatch(fold(routine)) is not None

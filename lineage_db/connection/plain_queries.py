"""Recognises the commonest statement at a glance, with no lexer."""

from __future__ import annotations

import re

_ONE_QUERY = re.compile(r"\s*+(?:select|from)[\s(*][^;]*+;?\s*+", re.IGNORECASE | re.ASCII)


def is_plain_query(sql: str) -> bool:
    """True only for a single SELECT that names no macro or view of ours. False says nothing."""
    if not _ONE_QUERY.fullmatch(sql):
        return False
    lowered = sql.lower()
    return "lineage" not in lowered and "system_history" not in lowered

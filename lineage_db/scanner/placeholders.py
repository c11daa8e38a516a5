"""Stand-ins for text that is known only at run time. SQL reads one as part of an identifier."""

from __future__ import annotations

import re

PATTERN = re.compile(r"⟦(\w*)⟧")


def placeholder(label: str) -> str:
    return "⟦" + re.sub(r"\W+", "_", label).strip("_") + "⟧"


def has_placeholder(text: str) -> bool:
    return "⟦" in text


def is_placeholder(text: str) -> bool:
    return PATTERN.fullmatch(text) is not None


def shown(text: str) -> str:
    """Text as users see it, with `{label}` for each placeholder."""
    return PATTERN.sub(lambda match: "{" + match[1].lower() + "}", text) if "⟦" in text else text

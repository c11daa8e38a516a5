"""The words of a text, for a quick look at whether it mentions a name."""

from __future__ import annotations

import string

_SEPARATORS = str.maketrans(dict.fromkeys(set(string.punctuation) - {"_", "$"}, " "))


def words_in(text: str) -> set[str]:
    """Several times faster than a regular expression, which matters for whole files."""
    return set(text.translate(_SEPARATORS).split())

"""Tells whether two versions of a statement's logic differ only in how they qualify columns.

It compares the stored texts, so it also holds for the versions that an earlier release wrote. In doubt, they
differ. All texts are spelled as `logic.py` spells them: folded, with one space between tokens.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

_TOKEN = re.compile(r"'(?:[^']|'')*'|\S+")
_USING = re.compile(r"\busing \(([^)]*)\)")
#: As in `ASOF LEFT JOIN`.
_MOST_WORDS_BEFORE_JOIN = 3


class _Word(NamedTuple):
    text: str
    #: The table or alias that it is qualified with, or that it declares.
    table: str | None = None


class Aliases:
    """The renaming of aliases between two versions, as far as it has shown itself."""

    def __init__(
        self, old: Sequence[str], new: Sequence[str], tables: Collection[str], columns: Collection[str]
    ) -> None:
        """`old` and `new` are all the texts of each. `tables` and `columns` name their sources."""
        self._tables, self._columns = tables, columns
        self._old, self._new = ({w.table for text in side for w in self._words(text)} for side in (old, new))
        #: Such a key may mean one thing with a table's name, and another without.
        self._keys = {key for text in (*old, *new) for keys in _USING.findall(text) for key in keys.split()}
        self._renamed: dict[str, str] = {}
        self._before: dict[str, str] = {}

    def are_same(self, old: str, new: str) -> bool:
        return self._match(self._words(old), self._words(new))

    def are_same_conditions(self, old: Iterable[str], new: Iterable[str]) -> bool:
        """In any order, and with the keys of a GROUP BY in any order."""
        ours, theirs = (
            sorted({_with_sorted_keys(self._words(text)) for text in side}, key=_order) for side in (old, new)
        )
        return len(ours) == len(theirs) and all(map(self._match, ours, theirs))

    def _match(self, old: Sequence[_Word], new: Sequence[_Word]) -> bool:
        if [word.text for word in old] != [word.text for word in new]:
            return False
        for (text, before), (_, after) in zip(old, new, strict=True):
            if before == after:
                continue
            if before and after:
                if not self._is_renamed(before, after):
                    return False
            elif text in self._keys or _is_ambiguous(text, old) or _is_ambiguous(text, new):
                return False
        return True

    def _is_renamed(self, old: str, new: str) -> bool:
        """Not so for two aliases that changed places, or for one table in the place of another."""
        if old in self._new or new in self._old or (old in self._tables and new in self._tables):
            return False
        return self._renamed.setdefault(old, new) == new and self._before.setdefault(new, old) == old

    def _words(self, text: str) -> list[_Word]:
        tokens, words, at = [*_TOKEN.findall(text), "", "", ""], list[_Word](), 0
        while token := tokens[at]:
            before, second, third = tokens[at - 1], tokens[at + 1], tokens[at + 2]
            is_name = token.isidentifier() and before != "."
            if is_name and second == "." and token not in self._columns and tokens[at + 3] != "(":
                word, length = _Word(third, token), 3
            elif is_name and second == "as" and before in ("from", "join") and third.isidentifier():
                word, length = _Word(token, third), 3
            elif token == "join" and at <= _MOST_WORDS_BEFORE_JOIN and second not in ("on", "using", ""):
                word, length = _Word(token, second), 2
            else:
                word, length = _Word(token), 1
            words.append(word)
            at += length
        return words


def _is_ambiguous(text: str, words: Sequence[_Word]) -> bool:
    return len({word.table for word in words if word.text == text and word.table}) > 1


def _order(words: Sequence[_Word]) -> tuple[list[str], list[str]]:
    return [word.text for word in words], [word.table or "" for word in words]


def _with_sorted_keys(words: list[_Word]) -> tuple[_Word, ...]:
    if [word.text for word in words[:2]] != ["group", "by"]:
        return tuple(words)
    keys: list[list[_Word]] = [[]]
    depth = 0
    for word in words[2:]:
        depth += (word.text in ("(", "[", "{")) - (word.text in (")", "]", "}"))
        if depth == 0 and word.text in (",", ";"):
            keys.append([])
        else:
            keys[-1].append(word)
    return (*words[:2], *(word for key in sorted(keys, key=_order) for word in (*key, _Word(","))))

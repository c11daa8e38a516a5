"""A cursor over SQL tokens, which lexes only as far as it is asked to look."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from lineage_db.planner.gaps import GapCode, UntraceableError
from lineage_db.text.tokens import Token, tokenize

OPENING = frozenset("([{")
CLOSING = frozenset(")]}")


class TokenReader:
    """A position in one statement's tokens."""

    def __init__(self, text: str, tokens: Iterator[Token] | None = None) -> None:
        self.text = text
        self.position = 0
        self._tokens = tokens or tokenize(text)
        self._seen: list[Token] = []

    def peek(self, ahead: int = 0) -> Token | None:
        """The token so many ahead, or behind; None outside the statement."""
        wanted = self.position + ahead
        while wanted >= len(self._seen):
            token = next(self._tokens, None)
            if token is None or token.keyword == ";":
                self._tokens = iter(())
                return None
            self._seen.append(token)
        return self._seen[wanted] if wanted >= 0 else None

    def keyword(self, ahead: int = 0) -> str:
        token = self.peek(ahead)
        return token.keyword if token else ""

    def take(self) -> Token:
        token = self.peek()
        if token is None:
            raise self.unexpected()
        self.position += 1
        return token

    def at(self, *words: str) -> bool:
        return self.keyword() == words[0] and all(
            self.keyword(ahead) == word for ahead, word in enumerate(words[1:], 1)
        )

    def accept(self, *words: str) -> bool:
        """Move past these keywords, if they all come next."""
        found = self.at(*words)
        self.position += len(words) * found
        return found

    def expect(self, *words: str) -> None:
        if not self.accept(*words):
            raise self.unexpected()

    def at_name(self) -> bool:
        token = self.peek()
        return token is not None and token.kind in ("word", "quoted", "string")

    def name(self) -> str:
        return self.take().value

    def dotted_name(self) -> tuple[str, ...]:
        parts = [self.name()]
        while self.accept("."):
            parts.append(self.name())
        return tuple(parts)

    def until(self, *words: str, stop: Callable[[], bool] | None = None) -> str:
        """The text up to one of some keywords outside brackets and CASE, or up to the enclosing bracket."""
        first = self.position
        depth = cases = 0
        while token := self.peek():
            keyword = token.keyword
            if keyword in OPENING:
                depth += 1
            elif keyword in CLOSING:
                if not depth:
                    break
                depth -= 1
            elif keyword and not depth and self.keyword(-1) != ".":
                if not cases and keyword in words and (stop is None or stop()):
                    break
                cases = max(0, cases + (keyword == "CASE") - (keyword == "END"))
            self.position += 1
        return self.since(first)

    def since(self, first: int) -> str:
        """The text of the tokens from an earlier position up to here."""
        if first == self.position:
            return ""
        return self.text[self._seen[first].start : self._seen[self.position - 1].end]

    def bracketed(self) -> str:
        self.expect("(")
        text = self.until()
        self.expect(")")
        return text

    def listed(self) -> list[str]:
        """The texts of `(a, b, ...)`."""
        self.expect("(")
        items = [self.until(",")]
        while self.accept(","):
            items.append(self.until(","))
        self.expect(")")
        return list(filter(None, items))

    def rest(self) -> str:
        """All the remaining text, which is not lexed."""
        token = self.peek()
        text = self.text[token.start :] if token else ""
        self._tokens = iter(())
        del self._seen[self.position :]
        return text

    def unexpected(self) -> UntraceableError:
        return UntraceableError(GapCode.UNPARSED_SQL, "the statement could not be parsed")
